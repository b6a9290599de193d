"""The proposals of labelled windows, each with the object that it lies on, and those that are chosen to learn from."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from ait_osd.models.base import LabelledWindow
from ait_osd.models.propose_match.default.descriptors import MIN_OVERLAP
from ait_osd.structures.boxes import box_overlaps
from .ridge import kernel
from .vectors import proposal_vectors

NO_FIT, FULL_FIT = 0.35, 0.75  # the IoUs between which a proposal's fit rises from 0 to 1
_POSITIVES, _HARD, _RANDOM = 400, 350, 100


class Samples(NamedTuple):
    """One row for each proposal, on the CPU. Boxes are fractions of their window."""

    window: Tensor
    proposal: Tensor  # its index in that window
    fold: Tensor  # that of the nearest object
    vectors: Tensor
    boxes: Tensor
    iou: Tensor  # with the object that it overlaps most
    owner: Tensor  # that object's index in its window
    truth: Tensor  # and its box

    @classmethod
    def of(cls, index: int, window: LabelledWindow, mean: Tensor) -> Samples:
        """Without the proposals that lie on an ignored object alone."""
        found = window.target.proposals
        vectors = proposal_vectors(found.relative_boxes, found.objectness, window.target.embeddings, mean).cpu()
        boxes, objects = found.relative_boxes.cpu(), window.boxes / torch.tensor(found.size * 2)
        overlaps, covered, _ = box_overlaps(boxes[:, None], objects)
        iou, owner = pad(overlaps * ~window.ignored, (0, 1)).max(1)  # the padding stands in where there is no object
        fold = torch.full_like(owner, window.fold)
        if len(objects):
            fold = window.folds[torch.cdist(boxes[:, :2] + boxes[:, 2:], objects[:, :2] + objects[:, 2:]).argmin(1)]
        truth = pad(objects * ~window.ignored[:, None], (0, 0, 0, 1))[owner]
        rows = cls(torch.full_like(owner, index), torch.arange(len(boxes)), fold, vectors, boxes, iou, owner, truth)
        is_ignored = (((covered > 0.5) | (overlaps > NO_FIT)) & window.ignored).any(1)
        return rows.take((iou >= MIN_OVERLAP) | ~is_ignored)

    @classmethod
    def cat(cls, parts: Iterable[Samples]) -> Samples:
        return cls(*map(torch.cat, zip(*parts, strict=True)))

    @property
    def fits(self) -> Tensor:
        return ((self.iou - NO_FIT) / (FULL_FIT - NO_FIT)).clamp(0, 1)

    def take(self, rows: Tensor) -> Samples:
        return Samples(*(values[rows] for values in self))

    def choose(self, anchors: Tensor, draw: torch.Generator) -> Samples:
        """A bounded number: proposals on objects, the others that are most like the `anchors`, and some at random."""
        shuffled = torch.randperm(len(self.iou), generator=draw)
        positives, negatives = shuffled[self.iou[shuffled] > NO_FIT], shuffled[self.iou[shuffled] <= NO_FIT]
        easy, rest = negatives[:_RANDOM], negatives[_RANDOM:]
        hard = rest[kernel(self.vectors[rest], anchors).amax(1).argsort(descending=True)[:_HARD]]
        return self.take(torch.cat([positives[:_POSITIVES], hard, easy]))
