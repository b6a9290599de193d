"""Boxes as (x0, y0, x1, y1) along the last axis. These functions take arrays or tensors, and broadcast."""

from collections.abc import Sequence
from typing import Any

from ait_osd.errors import InputError

Box = tuple[float, float, float, float]


def box_areas(boxes: Any) -> Any:
    return (boxes[..., 2:] - boxes[..., :2]).prod(-1)


def box_overlaps(first: Any, second: Any) -> tuple[Any, Any, Any]:
    """Their IoU, the share of the first that the second covers, and the share of the second that the first covers."""
    sides = first[..., 2:].clip(max=second[..., 2:]) - first[..., :2].clip(min=second[..., :2])
    common, (one, other) = sides.clip(min=0).prod(-1), (box_areas(boxes).clip(min=1e-9) for boxes in (first, second))
    return common / (one + other - common), common / one, common / other


def check_box(box: Sequence[float], size: Sequence[int], where: object) -> None:
    """Raise unless `box` is (x0, y0, x1, y1), at least a pixel wide and high, and inside (width, height)."""
    if len(box) != 4 or not (box[2] - box[0] >= 1 and box[3] - box[1] >= 1):
        raise InputError(f"The box {tuple(box)} in {where} is empty or reversed. Give two corners: X0,Y0,X1,Y1.")
    if min(box) < 0 or box[2] > size[0] or box[3] > size[1]:
        raise InputError(
            f"The box {tuple(box)} reaches outside {where}, which is {size[0]}x{size[1]} pixels as a person sees it. "
            "Give two corners inside it: X0,Y0,X1,Y1."
        )
