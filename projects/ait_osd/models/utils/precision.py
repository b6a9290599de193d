"""The number and memory formats that are fast, and where they must stay out."""

import os
import platform
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib.util import find_spec

import torch
from torch import Tensor, nn

from ait_osd.errors import InputError


def reduced_precision_is_fast(device: torch.device | str) -> bool:
    """True on a GPU, and on a CPU with native bf16. Other CPUs emulate it, more slowly than fp32."""
    return fast_dtype(torch.device(device)) != torch.float32


def int8_is_fast(device: torch.device) -> bool:
    """Whether frozen networks run in ONNX Runtime: on an x86 CPU, unless AIT_OSD_INT8 decides. It must be installed."""
    choice = os.environ.get("AIT_OSD_INT8") or str(int(platform.machine().lower() in ("x86_64", "amd64")))
    if choice not in ("0", "1"):
        raise InputError(f"AIT_OSD_INT8 takes 0 or 1, not {choice!r}.")
    return device.type == "cpu" and choice == "1" and has_onnx_runtime()


@cache
def has_onnx_runtime() -> bool:
    """It has no build for Python 3.15."""
    return find_spec("onnxruntime") is not None


def use_channels_last(model: nn.Module) -> None:
    """Store the convolutions' weights channels-last. mmengine's `BaseModel.to` takes devices only."""
    nn.Module.to(model, memory_format=torch.channels_last)


def full_precision(like: Tensor) -> torch.autocast:
    """Turn autocast off on `like`'s device. In bf16, a coordinate near 600 is only good to 4 pixels."""
    return torch.autocast(like.device.type, enabled=False)


def fast_precision(device: torch.device, enabled: bool) -> AbstractContextManager:
    """Autocast to the device's `fast_dtype`."""
    dtype = fast_dtype(device)
    return torch.autocast(device.type, dtype) if enabled and dtype != torch.float32 else nullcontext()


def fast_dtype(device: torch.device) -> torch.dtype:
    """The fastest format for PyTorch to run a frozen network in on `device`."""
    if device.type != "cpu":
        return torch.float16
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return torch.bfloat16 if native else torch.float32
