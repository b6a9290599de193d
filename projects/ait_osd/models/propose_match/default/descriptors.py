"""What the default model knows of an object, be it a proposal or an example. None of it depends on the matcher."""

from typing import NamedTuple

import torch
from torch import Tensor
from torchvision.ops import box_iou

COLOUR_LEVELS = 4
OWL_WIDTH = 512
MIN_OVERLAP = 0.5
"""A proposal stands for a box from this IoU on."""


class Descriptors(NamedTuple):
    """Each field is (..., its width). Packed side by side they make an embedding, or an encoded example."""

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
    def unpack(cls, packed: Tensor) -> "Descriptors":
        return cls(*packed.tensor_split([1, 2, 3, 4, 5, 5 + COLOUR_LEVELS**3, 5 + COLOUR_LEVELS**3 + OWL_WIDTH], -1))


def shares_of(box: Tensor, boxes: Tensor, objectness_logits: Tensor) -> tuple[Tensor, Tensor]:
    """How much each of N proposals has to say about `box`, summing to 1, and the IoU of each with it."""
    overlap = box_iou(box[None].to(boxes), boxes)[0]
    return (10 * overlap + objectness_logits).softmax(0), overlap


def example_in_scene(box: Tensor, boxes: Tensor, objectness: Tensor, embeddings: Tensor) -> Tensor | None:
    """Describe what is in `box` by the proposals of its own picture. None if no proposal stands for it."""
    shares, overlap = shares_of(box, boxes, objectness.logit(1e-6))
    if overlap.max() < MIN_OVERLAP:
        return None
    shares = shares * (overlap >= MIN_OVERLAP)
    return shares / shares.sum() @ embeddings
