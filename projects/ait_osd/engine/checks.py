"""Checks for what is easily pasted from an MMDetection config, and would train a worse model without an error."""

import logging
from collections.abc import Iterator
from typing import Any

from mmcv.transforms import LoadImageFromFile
from mmengine import Config
from mmengine.logging import print_log
from mmengine.optim import LinearLR
from torch import nn

from ait_osd.errors import InputError
from ait_osd.registry import TRANSFORMS


def check_channel_order(config: Config, model: nn.Module) -> None:
    """Queries, and all images at inference, reach our models as RGB. So must the images that a pipeline loads."""
    if not (hasattr(model, "encode_target") or hasattr(model, "propose")):
        return
    swaps = getattr(model.data_preprocessor, "_channel_conversion", False)
    for loader in ("train_dataloader", "val_dataloader", "test_dataloader"):
        for name in _types_in(config.get(loader)):
            if name == "LoadRGBImage" and swaps:
                raise InputError(
                    f"{loader} loads RGB, which the model's data_preprocessor turns into BGR, while queries stay RGB. "
                    "Remove its bgr_to_rgb or rgb_to_bgr."
                )
            if _loads_bgr(name) and not swaps:
                raise InputError(f"{name} in {loader} gives BGR, but this model takes RGB. Use LoadRGBImage instead.")


def check_warm_up(schedulers: Any, steps: int) -> None:
    """Warn if the rate is still rising for most of the run."""
    for scheduler in schedulers if isinstance(schedulers, list) else ():
        rises = isinstance(scheduler, LinearLR) and scheduler.start_factor < scheduler.end_factor
        if rises and not scheduler.by_epoch and scheduler.end > steps / 2:
            print_log(
                f"The warm-up takes {scheduler.end} steps, and the whole run {steps}, so it will learn little. "
                "Lower the `end` of LinearLR in param_scheduler, or train for longer.",
                "current",
                logging.WARNING,
            )


def _types_in(node: Any) -> Iterator[Any]:
    """Every `type` in a part of a config, however its data sets and transforms are nested."""
    if isinstance(node, dict):
        yield node.get("type")
        node = list(node.values())
    for child in node if isinstance(node, list | tuple) else ():
        yield from _types_in(child)


def _loads_bgr(name: Any) -> bool:
    kind = TRANSFORMS.get(name) if isinstance(name, str) else name
    return isinstance(kind, type) and issubclass(kind, LoadImageFromFile)
