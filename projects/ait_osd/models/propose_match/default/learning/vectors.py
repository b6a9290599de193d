"""The space in which the learner compares objects. The two embeddings have unit length, and the rest counts less."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ait_osd.models.propose_match.default.descriptors import Descriptors
from ait_osd.structures.boxes import box_areas
from .ridge import kernel

_COLOUR, _LOG_ASPECT, _LOG_SIZE, _OBJECTNESS_LOGIT = 0.5, 0.15, 0.15, 0.05
CANDIDATES = 128


def appearance(embeddings: Tensor, mean: Tensor) -> Tensor:
    """Of proposals or examples. Taking the `mean` away leaves what sets an object apart within its kind of picture."""
    centred, aspect = Descriptors.unpack(embeddings - mean), _LOG_ASPECT * Descriptors.unpack(embeddings).aspect
    return torch.cat([normalize(centred.owl), normalize(centred.dino), _COLOUR * colours(embeddings), aspect], 1)


def colours(embeddings: Tensor) -> Tensor:
    """The distance between two of these is Hellinger's, between the histograms."""
    return normalize(Descriptors.unpack(embeddings).colour.sqrt())


def proposal_vectors(boxes: Tensor, objectness: Tensor, embeddings: Tensor, mean: Tensor) -> Tensor:
    """Their appearance, their size in the window, of which `boxes` are fractions, and their objectness."""
    size = _LOG_SIZE * box_areas(boxes).clamp(min=1e-8).log() / 2
    return torch.column_stack([appearance(embeddings, mean), size, _OBJECTNESS_LOGIT * objectness.logit(1e-6)])


def example_vectors(examples: Tensor, mean: Tensor, anchors: Tensor) -> Tensor:
    """A loose example has no window, so it gets the `anchors`' usual size and objectness."""
    vectors = appearance(examples, mean)
    return torch.cat([vectors, anchors[:, vectors.shape[1] :].mean(0).expand(len(vectors), -1)], 1)


def candidates(vectors: Tensor, anchors: Tensor, bonus: Tensor) -> Tensor:
    """The indices of the proposals that are worth the regression's time: those most like an anchor, or with a bonus."""
    return (kernel(vectors, anchors).amax(1) + bonus).topk(min(CANDIDATES, len(vectors))).indices
