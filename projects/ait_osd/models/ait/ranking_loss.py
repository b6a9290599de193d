"""The margin ranking loss: the pairwise term of AIT's equation 11, averaged as in the authors' code."""

import torch
from torch import Tensor, nn

from ait_osd.registry import MODELS


@MODELS.register_module()
class MarginRankingLoss(nn.Module):
    """Keeps scores with one label within `same_margin` of each other, and others `different_margin` apart."""

    def __init__(self, same_margin: float = 0.3, different_margin: float = 0.7, loss_weight: float = 3.0) -> None:
        super().__init__()
        self.same_margin = same_margin
        self.different_margin = different_margin
        self.loss_weight = loss_weight

    def forward(self, scores: Tensor, labels: Tensor) -> Tensor:
        """Average over all R x R ordered pairs of each image. `scores` and `labels` are (B, R)."""
        distance = (scores[:, :, None] - scores[:, None]).abs()
        same = labels[:, :, None] == labels[:, None]
        excess = torch.where(same, distance - self.same_margin, self.different_margin - distance)
        return self.loss_weight * excess.relu().mean()
