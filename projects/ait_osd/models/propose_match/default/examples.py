"""An encoded example: the descriptors that a proposal has too, its surroundings, and its second look."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad
from torch.nn.utils.rnn import pad_sequence

from ait_osd.structures.boxes import box_overlaps
from .descriptors import MIN_OVERLAP, Descriptors, descriptor_width, proposal_weights
from .second_look import EXAMPLE_TOKENS

NUM_NEIGHBOUR_STATISTICS = 3
_APART = 0.2  # a neighbour covers less than this of the example, and the example less of it


class Examples(NamedTuple):
    """M examples. What one lacks is zero: a bare crop has no scene, and format 1 stored the descriptors alone."""

    descriptors: Tensor  # (M, D), packed
    neighbours: Tensor  # (M, 2, 3): the mean, deviation and maximum of its OWL-ViT and DINOv2 cosines to other objects
    scene: Tensor  # (M, W), the mean DINOv2 feature of its picture
    tokens: Tensor  # (M, EXAMPLE_TOKENS, W)

    @staticmethod
    def widths(dino_width: int) -> list[int]:
        return [descriptor_width(dino_width), 2 * NUM_NEIGHBOUR_STATISTICS, dino_width, EXAMPLE_TOKENS * dino_width]

    @classmethod
    def unpack(cls, packed: Tensor, dino_width: int) -> Examples:
        widths = cls.widths(dino_width)
        descriptors, neighbours, scene, tokens = pad(packed, (0, sum(widths) - packed.shape[1])).split(widths, 1)
        return cls(descriptors, neighbours.unflatten(1, (2, -1)), scene, tokens.unflatten(1, (EXAMPLE_TOKENS, -1)))

    def take(self, rows: Tensor | slice | list[int]) -> Examples:
        return Examples(*(values[rows] for values in self))


def stacked(examples: Sequence[Tensor]) -> Tensor:
    """Packed examples as rows, with zeros for what one lacks."""
    return pad_sequence(list(examples), batch_first=True)


def example_in_scene(box: Tensor, boxes: Tensor, objectness: Tensor, embeddings: Tensor) -> Tensor | None:
    """An example up to its tokens, from the proposals of its own picture. None if no proposal stands for `box`."""
    example, iou = example_from_nearest(box, boxes, objectness, embeddings)
    return example if iou >= MIN_OVERLAP else None


def example_from_nearest(box: Tensor, boxes: Tensor, objectness: Tensor, embeddings: Tensor) -> tuple[Tensor, Tensor]:
    """The same, from the nearest proposal if none stands for `box`. Also returns the highest IoU."""
    [weights], [iou] = proposal_weights(box[None], boxes, objectness.logit(1e-6))
    weights = weights * (iou >= iou.max().clamp(max=MIN_OVERLAP))
    packed = weights / weights.sum() @ embeddings

    own, others = Descriptors.unpack(packed), Descriptors.unpack(embeddings)
    cosines = torch.stack([others.owl @ normalize(own.owl, dim=0), others.dino @ normalize(own.dino, dim=0)])
    is_apart = torch.stack(box_overlaps(box.to(boxes), boxes)).amax(0) < _APART
    weights = normalize(objectness * is_apart, p=1, dim=0)
    mean = cosines @ weights
    deviation = ((cosines - mean[:, None]).square() @ weights).sqrt()
    neighbours = torch.stack([mean, deviation, (cosines * is_apart).amax(1)], 1)
    return torch.cat([packed, neighbours.flatten(), normalize(others.dino.mean(0), dim=0)]), iou.max()


def without_scene(packed: Tensor) -> Tensor:
    """The (M, D) descriptors of bare crops, as examples up to their tokens."""
    return pad(packed, (0, 2 * NUM_NEIGHBOUR_STATISTICS + Descriptors.unpack(packed).dino.shape[1]))
