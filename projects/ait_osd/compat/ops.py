"""A stand-in for `mmcv._ext`: NMS and RoIAlign from torchvision, with the signatures of mmcv's kernels."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn
from warnings import warn

import torch
import torchvision
from torch import Tensor

_NAME = "mmcv._ext"


def install() -> None:
    """Serve the functions below as `mmcv._ext`, unless a compiled one loads."""
    try:
        module = import_module(_NAME)
    except ImportError as error:
        if not isinstance(error, ModuleNotFoundError):
            warn(f"The compiled mmcv does not load, so torchvision's ops take its place: {error}", stacklevel=1)
        module = sys.modules[_NAME] = ModuleType(_NAME)
        module.__spec__ = ModuleSpec(_NAME, None)
        vars(module).update(nms=_nms, roi_align_forward=_roi_align_forward, roi_align_backward=_roi_align_backward)
    # mmcv asks for every op as it is imported, and one compiled from another version may lack some.
    vars(module)["__getattr__"] = _missing_op


def _missing_op(name: str) -> Callable[..., NoReturn]:
    if name.startswith("__"):
        raise AttributeError(name)

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(f"The op {name!r} is not in this mmcv. Install a compiled mmcv 2.1 to use it.")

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
