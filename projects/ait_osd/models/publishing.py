"""Weights for other people, at half the size: checkpoints for a hub, and the trained tensors in this package."""

from os import PathLike
from pathlib import Path
from typing import Any

from safetensors.torch import save
from torch import Tensor, nn

from ait_osd.errors import InputError
from ait_osd.io.files import PUBLISHED, atomic
from .checkpoint import FORMAT_VERSION, load_trained, read_checkpoint, write_checkpoint
from .utils import load_weights, read_tensors

SHIPPED = Path(__file__).with_name("weights")
_TRAINING_ONLY = {"pretrained", "pretrained_backbone", "init_cfg"}  # and they may be paths of the author's


def publish(checkpoint: str | PathLike, folder: Path) -> Path:
    """Write the weights and the model's config into `folder`, without the optimiser, the log or the data's paths."""
    content = read_checkpoint(checkpoint)
    weights = _halved(content["state_dict"])
    config = {"model": _without_training_keys(content["config"]["model"])}
    path = folder / PUBLISHED
    write_checkpoint({"format_version": FORMAT_VERSION, "config": config, "state_dict": weights, "meta": {}}, path)
    return path


def ship(checkpoint: str | PathLike, path: Path, part: str = "") -> None:
    """Write one `part` of a checkpoint's model in fp16, as `load_shipped` reads it from `SHIPPED`."""
    if path.exists() or path.suffix != ".safetensors":
        raise InputError(f"Cannot write {path}. Give the name of a new .safetensors file.")
    parts = dict(load_trained(checkpoint).named_modules())
    if part not in parts:
        raise InputError(f"The model in {checkpoint} has no part {part!r}.")
    with atomic(path, replace=False) as partial:
        partial.write_bytes(save({key: value.contiguous() for key, value in _halved(parts[part].state_dict()).items()}))


def load_shipped(module: nn.Module, name: str) -> None:
    """Load all of `module` from the weights of this name, or from a file that `ship` wrote."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.safetensors"))}
    if name not in shipped and not Path(name).is_file():
        raise InputError(f"There are no weights {name!r}. Give a file, or one of: {', '.join(shipped)}.")
    load_weights(module, read_tensors(shipped.get(name, name)), name)


def _halved(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Vectors stay as they are: they are few, and BatchNorm's variances need the range of fp32."""
    return {key: each.half() if each.is_floating_point() and each.dim() > 1 else each for key, each in weights.items()}


def _without_training_keys(config: Any) -> Any:
    if not isinstance(config, dict):
        return config
    return {key: _without_training_keys(value) for key, value in config.items() if key not in _TRAINING_ONLY}
