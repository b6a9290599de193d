"""What the matcher is trained on. The labels are the evaluation's own, so its scores come out calibrated."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ait_osd.models.propose_match.parts import Crops
from .descriptors import MIN_OVERLAP
from .features import ProposalFeatures

if TYPE_CHECKING:
    from .matcher import LearnedMatcher


@dataclass
class Episode:
    """One image's N proposals, searched with Q queries.

    Attributes:
        boxes: (N, 4), in fractions of the image.
        embeddings: (N, D).
        queries: The packed examples of each query. The first of them is always a right one.
        labels: (Q,) the class that each query asks for.
        overlap: (Q, N) each proposal's highest IoU with an object of that class.
        owner: (Q, N) which object that is.
        counted: (Q, N), False for proposals in crowds and on difficult objects.
    """

    boxes: Tensor
    embeddings: Tensor
    queries: list[list[Tensor]]
    labels: Tensor
    overlap: Tensor
    owner: Tensor
    counted: Tensor
    crops: Crops | None = None


def matcher_losses(matcher: "LearnedMatcher", episode: Episode) -> dict[str, Tensor]:
    device = matcher.vocabulary.names.device
    queries = list(map(matcher.unpack, episode.queries))
    overlap, owner, counted, labels = (
        values.to(device) for values in (episode.overlap, episode.owner, episode.counted, episode.labels)
    )
    boxes, embeddings = (values.to(device, torch.float32) for values in (episode.boxes, episode.embeddings))
    crops = episode.crops and Crops(*(values.to(device) for values in episode.crops))
    proposals = ProposalFeatures(boxes, embeddings, matcher.vocabulary, crops)
    output = matcher(proposals, queries)
    on_object = (5 * (overlap - MIN_OVERLAP) + 0.5).clamp(0, 1)
    loss_screen = _mean_of_sums(output.coarse_logits, on_object * overlap, counted)

    # A proposal that NMS keeps is right if it is the first on its object. The others learn to rank by IoU.
    fit, iou, whose = (values.gather(1, output.shortlist) for values in (on_object, overlap, owner))
    kept = matcher.nms(output)
    claims = kept & (iou >= MIN_OVERLAP)
    earlier = (output.logits[:, :, None] > output.logits[:, None]) & (whose[:, :, None] == whose[:, None])
    duplicate = (earlier & claims[:, :, None]).any(1)
    truth = fit * torch.where(kept, ~duplicate, iou.square())
    loss_match = _mean_of_sums(output.logits, truth, output.listed & counted.gather(1, output.shortlist))

    # For negative examples: a proposal on an object belongs with an example of its class rather than of another.
    affinities = matcher.affinities(proposals, torch.stack([examples.descriptors[0] for examples in queries]))
    belongs = overlap >= MIN_OVERLAP
    contests = belongs[:, None] & ~belongs[None] & (labels[:, None] != labels)[..., None]
    losses = torch.nn.functional.softplus(affinities[None] - affinities[:, None])
    loss_affinity = (losses * contests).sum() / contests.sum().clamp(min=1)
    return {"loss_screen": loss_screen, "loss_match": loss_match, "loss_affinity": loss_affinity}


def _mean_of_sums(logits: Tensor, truth: Tensor, counted: Tensor) -> Tensor:
    """Binary cross-entropy, summed for each query. A crowded image weighs more than a sparse one, but not in full.

    All of an image's queries share the weight: one that depended on the answer would lower the scores in crowds.
    """
    sums = (binary_cross_entropy_with_logits(logits, truth, reduction="none") * counted).sum(1)
    return sums.mean() / (truth.sum(1).max() / 8).clamp(min=1)
