"""The triplet loss on cosine distance: max(0, d(anchor, positive) - d(anchor, negative) + margin)."""

from torch import Tensor, nn

from ait_osd.registry import MODELS


@MODELS.register_module()
class CosineTripletLoss(nn.Module):
    """At the paper's margin of 2 the hinge never clips, so the loss stays near 1 however good the embedding is.

    With `mining`, the mean is over every triplet in the batch that breaks the margin, not just over those drawn.
    """

    def __init__(self, margin: float = 2.0, mining: bool = False) -> None:
        super().__init__()
        self.margin, self.mining = margin, mining

    def forward(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        """`embeddings` (3, B, D) of unit length and `labels` (3, B) hold the anchors, positives and negatives."""
        if not self.mining:
            anchors, positives, negatives = embeddings
            return ((anchors * (negatives - positives)).sum(1) + self.margin).relu().mean()

        embeddings, labels = embeddings.flatten(0, 1), labels.flatten()
        cosines, same = embeddings @ embeddings.T, labels[:, None] == labels
        anchors, positives = same.clone().fill_diagonal_(False).nonzero(as_tuple=True)
        losses = (cosines[anchors] - cosines[anchors, positives, None] + self.margin).relu() * ~same[anchors]
        return losses.sum() / (losses > 0).sum().clamp(min=1)
