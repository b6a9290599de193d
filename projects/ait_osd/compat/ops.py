"""A stand-in for `mmcv._ext`: NMS and RoIAlign from torchvision, with the signatures of mmcv's kernels."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

import torch
import torchvision
from torch import Tensor


def install() -> None:
    """Serve the functions below as `mmcv._ext`."""
    module = ModuleType("mmcv._ext")
    module.__spec__ = ModuleSpec(module.__name__, None)
    vars(module).update(
        nms=_nms, roi_align_forward=_roi_align_forward, roi_align_backward=_roi_align_backward, __getattr__=_missing_op
    )
    sys.modules[module.__name__] = module


def _missing_op(name: str) -> Callable[..., NoReturn]:
    if name.startswith("__"):
        raise AttributeError(name)

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(f"The op {name!r} is not in mmcv-lite. Install a compiled mmcv 2.1 to use it.")

    return refuse


def _nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
    boxes = boxes.float()
    if offset:
        boxes = boxes + boxes.new_tensor([0, 0, offset, offset])
    return torchvision.ops.nms(boxes, scores.float(), iou_threshold)


def _roi_align_forward(features: Tensor, rois: Tensor, output: Tensor, *argmax: Tensor, **options: Any) -> None:
    if options["pool_mode"] != 1:
        _missing_op("roi_align with max pooling")()
    output.copy_(
        torchvision.ops.roi_align(
            features.float(),
            rois.float(),
            (options["aligned_height"], options["aligned_width"]),
            options["spatial_scale"],
            options["sampling_ratio"],
            options["aligned"],
        )
    )


def _roi_align_backward(
    grad_output: Tensor, rois: Tensor, argmax_y: Tensor, argmax_x: Tensor, grad_input: Tensor, **options: Any
) -> None:
    grad_input.copy_(
        torch.ops.torchvision._roi_align_backward(
            grad_output.float(),
            rois.float(),
            options["spatial_scale"],
            options["aligned_height"],
            options["aligned_width"],
            *grad_input.shape,
            options["sampling_ratio"],
            options["aligned"],
        )
    )
