"""The margin ranking loss: AIT's equations 10 and 11, averaged as in the authors' code."""

import torch
from torch import Tensor, nn

from ait_osd.registry import MODELS


@MODELS.register_module()
class MarginRankingLoss(nn.Module):
    """Keeps scores with one label within `same_margin` of each other, and others `different_margin` apart.

    `proposal_hinge` adds equation 10's own term, which the authors' code lacks: a match is to score above
    `different_margin`, and any other proposal below `same_margin`.
    """

    def __init__(
        self,
        same_margin: float = 0.3,
        different_margin: float = 0.7,
        loss_weight: float = 3.0,
        proposal_hinge: bool = False,
    ) -> None:
        super().__init__()
        self.same_margin = same_margin
        self.different_margin = different_margin
        self.loss_weight = loss_weight
        self.proposal_hinge = proposal_hinge

    def forward(self, scores: Tensor, labels: Tensor) -> Tensor:
        """Average over all R x R ordered pairs of each image, and over its proposals. Both inputs are (B, R)."""
        distance = (scores[:, :, None] - scores[:, None]).abs()
        same = labels[:, :, None] == labels[:, None]
        loss = torch.where(same, distance - self.same_margin, self.different_margin - distance).relu().mean()
        if self.proposal_hinge:
            loss = (
                loss + torch.where(labels > 0, self.different_margin - scores, scores - self.same_margin).relu().mean()
            )
        return self.loss_weight * loss
