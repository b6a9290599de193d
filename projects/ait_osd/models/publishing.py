"""Checkpoints for other people: the model alone, at half the size."""

from os import PathLike
from pathlib import Path
from typing import Any

import torch

from ait_osd.errors import InputError
from ait_osd.files import PUBLISHED, atomic
from ait_osd.models.checkpoint import FORMAT_VERSION, read_checkpoint

_TRAINING_ONLY = {"pretrained", "pretrained_backbone", "init_cfg"}  # and they may be paths of the author's


def publish(checkpoint: str | PathLike, folder: Path) -> Path:
    """Write the weights and the model's config into `folder`, without the optimiser, the log or the data's paths."""
    if (path := folder / PUBLISHED).exists():
        raise InputError(f"{path} exists. Choose another folder.")
    content = read_checkpoint(checkpoint)
    # Vectors are few, and BatchNorm's variances need the range of fp32.
    weights = {
        key: value.half() if value.is_floating_point() and value.dim() > 1 else value
        for key, value in content["state_dict"].items()
    }
    config = {"model": _without_training_keys(content["config"]["model"])}
    try:
        with atomic(path, replace=False) as partial, partial.open("wb") as file:
            torch.save({"format_version": FORMAT_VERSION, "config": config, "state_dict": weights, "meta": {}}, file)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    return path


def _without_training_keys(config: Any) -> Any:
    if not isinstance(config, dict):
        return config
    return {key: _without_training_keys(value) for key, value in config.items() if key not in _TRAINING_ONLY}
