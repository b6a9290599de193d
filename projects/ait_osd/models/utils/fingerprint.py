"""A name for all that decides what a module computes, under which its results can be cached."""

import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

import torch
from torch import nn

from ait_osd import __version__
from ait_osd.io.files import checksum, digest
from .weights import weights_digest

_LIBRARIES = "torch", "torchvision", "transformers"


def fingerprint(module: nn.Module, device: torch.device) -> str:
    """Of its weights, settings and code, and the kind of device. A part adds what else counts as its `fingerprint`."""
    parts = [(code_of(type(part)), settings_of(part), getattr(part, "fingerprint", None)) for part in module.modules()]
    return digest(parts, weights_digest(module), _platform(device))


def settings_of(part: nn.Module) -> dict:
    plain = str | int | float | tuple | list
    public = {name: value for name, value in vars(part).items() if not name.startswith("_") and name != "training"}
    return {name: value for name, value in public.items() if isinstance(value, plain)}


def code_of(kind: type) -> list[tuple[str, str | None]]:
    return [(base.__name__, _source_checksum(base.__module__)) for base in kind.__mro__]


@cache
def _source_checksum(module: str) -> str | None:
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")  # a notebook has none
    return checksum(file) if file.is_file() else None


@cache
def _platform(device: torch.device) -> tuple[str, ...]:
    kind = torch.cuda.get_device_name(device) if device.type == "cuda" else torch.backends.cpu.get_cpu_capability()
    return __version__, kind, *map(version, _LIBRARIES)
