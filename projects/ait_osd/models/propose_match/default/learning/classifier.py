"""One name's classifier and box regressor, as labelled images have taught them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad
from torchvision.ops import box_iou, nms

from ait_osd.models.propose_match.default.descriptors import MIN_OVERLAP
from .ridge import Ridge, kernel
from .vectors import candidates, example_vectors, proposal_vectors

NMS_IOU = 0.3
_PRIOR_IN_NMS = 0.02  # enough to decide between two boxes that fit about equally
_LOWEST_LOGIT = -8
_LARGEST_SHIFT = 0.4
_NOISE = 0.2


class Prior(NamedTuple):
    """What the matcher says of N proposals."""

    logits: Tensor  # from each proposal alone
    scores: Tensor  # from all of them together, before NMS

    def take(self, rows: Tensor) -> Prior:
        return Prior(self.logits[rows], self.scores[rows])


@dataclass(frozen=True)
class Classifier:
    """Saved queries hold these fields by name.

    Attributes:
        mean: (D,) the mean descriptors of the labelled images' proposals.
        examples: (E, D) those of the query's examples that are from these images.
        anchors: (A, V) the vectors of some labelled objects.
        samples: (M, V) the vectors that the regression was fitted to.
        fits: (M,) how well each of those fits an object, from 0 to 1.
        weights: (M, 5) for a proposal's fit, and for the four shifts that `move` its box onto the object.
        shifts: (4,) those that every box gets.
        calibration: From `evidence` to a logit.
    """

    mean: Tensor
    examples: Tensor
    anchors: Tensor
    samples: Tensor
    fits: Tensor
    weights: Tensor
    shifts: Tensor
    calibration: Tensor

    def __call__(self, boxes: Tensor, objectness: Tensor, embeddings: Tensor, prior: Prior) -> tuple[Tensor, Tensor]:
        """Each proposal's probability, which is 0 for a duplicate, and its box. Boxes are fractions of the window."""
        vectors = proposal_vectors(boxes, objectness, embeddings, self.mean)
        rows = candidates(vectors, self.anchors, prior.scores)
        outputs = kernel(vectors[rows], self.samples) @ self.weights
        moved = move(boxes[rows], outputs[:, 1:] + self.shifts)
        kept, features = evidence(moved, outputs[:, 0], prior.take(rows))
        scores = torch.zeros_like(objectness).index_copy_(0, rows[kept], (features @ self.calibration).sigmoid())
        return scores, boxes.index_copy(0, rows, moved)

    def with_examples(self, examples: Tensor, fits: Tensor) -> Classifier:
        """Fitted again with those of the packed `examples` that are new to it, whose `fits` are 1 or 0."""
        is_new = (examples[:, None] != self.examples).any(2).all(1)
        vectors, fits = example_vectors(examples[is_new], self.mean, self.anchors), fits[is_new]
        anchors, samples = torch.cat([self.anchors, vectors[fits > 0]]), torch.cat([self.samples, vectors])
        fits, weights = torch.cat([self.fits, fits]), pad(self.weights, (0, 0, 0, len(vectors)))
        weights[:, :1] = fit_ridge(kernel(samples, samples), fits).weights
        return replace(self, anchors=anchors, samples=samples, fits=fits, weights=weights)


def fit_ridge(gram: Tensor, fits: Tensor) -> Ridge:
    """Objects are few, so each counts three times as much as other samples."""
    return Ridge(gram, fits[:, None], _NOISE / (1 + 2 * fits))


def evidence(boxes: Tensor, fits: Tensor, prior: Prior) -> tuple[Tensor, Tensor]:
    """The indices of the boxes that NMS keeps, best first, and (K, 4) what their scores are made from.

    That is a box's fit, the matcher's logit for it, the matcher's best score on the same object, and 1.
    """
    kept = nms(boxes, fits + _PRIOR_IN_NMS * prior.logits, NMS_IOU)
    scores = ((box_iou(boxes[kept], boxes) > MIN_OVERLAP) * prior.scores).amax(1)
    logits = prior.logits[kept].clamp(min=_LOWEST_LOGIT)
    return kept, torch.column_stack([fits[kept], logits, scores, torch.ones_like(scores)])


def move(boxes: Tensor, shifts: Tensor) -> Tensor:
    """Shift each edge by a share of the box's own width or height."""
    return (boxes + shifts.clamp(-_LARGEST_SHIFT, _LARGEST_SHIFT) * sides(boxes)).clamp(0, 1)


def sides(boxes: Tensor) -> Tensor:
    """(N, 4): width, height, width, height."""
    return (boxes[:, 2:] - boxes[:, :2]).repeat(1, 2)
