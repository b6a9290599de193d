"""What the matcher is trained on. The labels are the evaluation's own, so its scores come out calibrated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from ait_osd.models.propose_match.parts import Crops
from .descriptors import MIN_OVERLAP
from .features import ProposalFeatures

if TYPE_CHECKING:
    from .matcher import LearnedMatcher

_USUAL_OBJECTS = 8  # an image with more weighs no more in the loss


@dataclass
class Episode:
    """One image's N proposals, searched with Q queries.

    Attributes:
        boxes: (N, 4), in fractions of the image.
        embeddings: (N, D).
        examples: Those of all the queries, packed. A query's first is always a right one.
        counts: How many each query has.
        labels: (Q,) the class that each query asks for.
        overlap: (Q, N) each proposal's highest IoU with an object of that class.
        owner: (Q, N) which object that is.
        counted: (Q, N), False for proposals in crowds and on difficult objects.
    """

    boxes: Tensor
    embeddings: Tensor
    examples: Tensor
    counts: list[int]
    labels: Tensor
    overlap: Tensor
    owner: Tensor
    counted: Tensor
    crops: Crops | None = None

    def to(self, device: torch.device) -> Episode:
        moved = {name: value.to(device) for name, value in vars(self).items() if isinstance(value, Tensor)}
        crops = self.crops and Crops(*(values.to(device) for values in self.crops))
        return Episode(**moved, counts=self.counts, crops=crops)


class Batch(NamedTuple):
    """All Q queries of B episodes with N proposals each, as inputs that do not depend on the matcher's weights."""

    relations: Tensor  # (B, N, N, NUM_RELATIONS)
    image: Tensor  # (Q,) the index of each query's episode
    features: Tensor  # (Q, N, NUM_FEATURES)
    affinity_features: Tensor  # of each query's first example
    labels: Tensor
    overlap: Tensor
    owner: Tensor
    counted: Tensor

    @classmethod
    @torch.no_grad()
    def of(cls, matcher: LearnedMatcher, episodes: Sequence[Episode]) -> Batch:
        parts = []
        for index, one in enumerate([episode.to(matcher.vocabulary.names.device) for episode in episodes]):
            proposals = ProposalFeatures(one.boxes.float(), one.embeddings.float(), matcher.vocabulary, one.crops)
            examples = matcher.unpack(one.examples)
            firsts = torch.stack([own[0] for own in examples.descriptors.split(one.counts)])
            inputs = proposals.pair_features(examples, one.counts), proposals.affinity_features(firsts)
            truth = one.labels, one.overlap, one.owner, one.counted
            parts.append((proposals.relations(slice(None))[None], torch.full_like(one.labels, index), *inputs, *truth))
        return cls(*map(torch.cat, zip(*parts, strict=True)))

    def relations_in(self, shortlist: Tensor) -> Tensor:
        return self.relations[self.image[:, None, None], shortlist[:, :, None], shortlist[:, None]]


def matcher_losses(matcher: LearnedMatcher, batch: Batch) -> dict[str, Tensor]:
    output, same_image = matcher(batch.features, batch.relations_in), batch.image[:, None] == batch.image
    on_object = (5 * (batch.overlap - MIN_OVERLAP) + 0.5).clamp(0, 1)
    loss_screen = _mean_of_sums(output.coarse_logits, on_object * batch.overlap, batch.counted, same_image)

    # A proposal that NMS keeps is right if it is the first on its object. The others learn to rank by IoU.
    columns = on_object, batch.overlap, batch.owner, batch.counted
    fit, iou, whose, counted = (values.gather(1, output.shortlist) for values in columns)
    kept = matcher.nms(output)
    claims = kept & (iou >= MIN_OVERLAP)
    earlier = (output.logits[:, :, None] > output.logits[:, None]) & (whose[:, :, None] == whose[:, None])
    duplicate = (earlier & claims[:, :, None]).any(1)
    truth = fit * torch.where(kept, ~duplicate, iou.square())
    loss_match = _mean_of_sums(output.logits, truth, output.listed & counted, same_image)

    # For negative examples: a proposal on an object belongs with an example of its class rather than of another.
    affinities, belongs = matcher.affinity(batch.affinity_features)[..., 0], batch.overlap >= MIN_OVERLAP
    contests = belongs[:, None] & ~belongs[None] & (same_image & (batch.labels[:, None] != batch.labels))[..., None]
    weights = contests / (same_image * contests.sum((1, 2))).sum(1).clamp(min=1)[:, None, None]
    loss_affinity = (softplus(affinities[None] - affinities[:, None]) * weights).sum() / len(batch.relations)
    return {"loss_screen": loss_screen, "loss_match": loss_match, "loss_affinity": loss_affinity}


def _mean_of_sums(logits: Tensor, truth: Tensor, counted: Tensor, same_image: Tensor) -> Tensor:
    """Binary cross-entropy, summed for each query. A crowded image weighs more than a sparse one, but not in full.

    All of an image's queries share the weight: one that depended on the answer would lower the scores in crowds.
    """
    sums = (binary_cross_entropy_with_logits(logits, truth, reduction="none") * counted).sum(1)
    crowding, shares = ((same_image * truth.sum(1)).amax(1) / _USUAL_OBJECTS).clamp(min=1), 1 / same_image.sum(1)
    return (shares * sums / crowding).sum() / shares.sum()
