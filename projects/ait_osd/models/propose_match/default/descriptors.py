"""What the default model knows of an object, be it a proposal or an example. None of it depends on the matcher."""

from typing import NamedTuple

import torch
from torch import Tensor

from ait_osd.structures.boxes import box_overlaps

COLOUR_LEVELS = 4
OWL_WIDTH = 512
_STARTS = 1, 2, 3, 4, 5, 5 + COLOUR_LEVELS**3, 5 + COLOUR_LEVELS**3 + OWL_WIDTH
_IOU_WEIGHT = 10  # a tenth of IoU counts as much as one logit of objectness
MIN_OVERLAP = 0.5
"""A proposal stands for a box from this IoU on."""


class Descriptors(NamedTuple):
    """Each field is (..., its width). Packed side by side they make an embedding."""

    shift: Tensor  # as in `OwlBoxes`
    scale: Tensor
    aspect: Tensor  # log(width / height)
    size: Tensor  # log(sqrt(width x height)), in pixels
    in_scene: Tensor  # 1 if it was seen among its surroundings, 0 for a bare crop
    colour: Tensor  # a histogram
    owl: Tensor
    dino: Tensor

    def pack(self) -> Tensor:
        return torch.cat(self, -1)

    @classmethod
    def unpack(cls, packed: Tensor) -> Descriptors:
        return cls(*packed.tensor_split(_STARTS, -1))


def descriptor_width(dino_width: int) -> int:
    return _STARTS[-1] + dino_width


def proposal_weights(boxes: Tensor, proposals: Tensor, objectness_logits: Tensor) -> tuple[Tensor, Tensor]:
    """(M, N): the weight of each of N `proposals` in describing each of M `boxes`, and their IoU.

    The proposals are (N, 4), or (M, N, 4) if each box has its own.
    """
    iou, _, _ = box_overlaps(boxes.to(proposals)[:, None], proposals)
    return (_IOU_WEIGHT * iou + objectness_logits).softmax(1), iou
