"""Checkpoints for other people: the model alone, at half the size."""

from os import PathLike
from pathlib import Path
from typing import Any

from ait_osd.io.files import PUBLISHED
from .checkpoint import FORMAT_VERSION, read_checkpoint, write_checkpoint

_TRAINING_ONLY = {"pretrained", "pretrained_backbone", "init_cfg"}  # and they may be paths of the author's


def publish(checkpoint: str | PathLike, folder: Path) -> Path:
    """Write the weights and the model's config into `folder`, without the optimiser, the log or the data's paths."""
    content = read_checkpoint(checkpoint)
    # Vectors are few, and BatchNorm's variances need the range of fp32.
    weights = {
        key: value.half() if value.is_floating_point() and value.dim() > 1 else value
        for key, value in content["state_dict"].items()
    }
    config = {"model": _without_training_keys(content["config"]["model"])}
    path = folder / PUBLISHED
    write_checkpoint({"format_version": FORMAT_VERSION, "config": config, "state_dict": weights, "meta": {}}, path)
    return path


def _without_training_keys(config: Any) -> Any:
    if not isinstance(config, dict):
        return config
    return {key: _without_training_keys(value) for key, value in config.items() if key not in _TRAINING_ONLY}
