"""Reading weights and putting them into a module. Nothing here runs code from a file."""

import pickle
from collections.abc import Mapping
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from ait_osd.errors import InputError
from .hub import model_file


def read_tensors(path: str | PathLike) -> Any:
    """Read a safetensors file, or a PyTorch file of tensors and plain values."""
    try:
        if Path(path).suffix == ".safetensors":
            return safetensors.torch.load_file(path)
        return torch.load(path, map_location="cpu", weights_only=True)
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist.") from error
    except (pickle.UnpicklingError, safetensors.SafetensorError, OSError, RuntimeError, EOFError, LookupError) as error:
        raise InputError(
            f"Cannot load {path}: it is cut short, is no weights file, or holds Python objects, which could run code."
        ) from error


def read_weights(source: str) -> dict[str, Tensor]:
    """Read the state dict in a local file, a model folder or a hub model."""
    weights = read_tensors(source if Path(source).is_file() else model_file(source, "model.safetensors"))
    return {key.removeprefix("module."): value for key, value in weights.get("state_dict", weights).items()}


def weights_digest(module: nn.Module) -> str:
    """The same for two modules exactly if their weights are."""
    digest = sha256()
    for key, value in sorted(module.state_dict().items()):
        if value.is_floating_point():
            digest.update(key.encode())
            digest.update(value.cpu().float().contiguous().numpy().data)
    return digest.hexdigest()


def pretrained_weights(module: Any) -> list[str]:
    """The `weights_id` of each frozen network in `module`. These are not in its state dict."""
    return [str(part.weights_id) for part in module.modules() if hasattr(type(part), "weights_id")]


def migrated(module: nn.Module, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """A part whose layers have changed since a release has `migrate_weights`, from and to its own state dict."""
    weights = dict(weights)
    for name, part in module.named_modules():
        if migrate := getattr(part, "migrate_weights", None):
            prefix = f"{name}." if name else ""
            own = {key.removeprefix(prefix): value for key, value in weights.items() if key.startswith(prefix)}
            weights |= {prefix + key: value for key, value in migrate(own).items()}
    return weights


def load_weights(module: nn.Module, weights: Mapping[str, Tensor], source: str | PathLike) -> None:
    """Load all of `module` from `weights`, which may hold more. Nothing stays random unnoticed."""
    weights = migrated(module, weights)
    wanted = {key: value for key, value in module.state_dict().items() if not key.endswith("num_batches_tracked")}
    unfit = [key for key, value in wanted.items() if key not in weights or weights[key].shape != value.shape]
    if unfit:
        raise InputError(
            f"{source} does not fit this {type(module).__name__}: {len(unfit)} of {len(wanted)} tensors are missing "
            f"or differ in shape, the first being {unfit[0]}. Check that the weights and the config belong together."
        )
    module.load_state_dict({key: weights[key] for key in wanted}, strict=False)
