"""The paper's decision rule: a proposal matches when its cosine to the query exceeds a threshold."""

import torch
from torch import Tensor, nn

from ait_osd.models.utils import full_precision
from ait_osd.registry import MODELS
from ait_osd.structures.query import Query
from .parts import Proposals


@MODELS.register_module()
class CosineMatcher(nn.Module):
    """Ranks by objectness x (1 + cosine) / 2, taking the nearest positive example. Embeddings have unit length.

    With `sharpness`, the second factor is sigmoid(sharpness x (cosine - min_cosine)), so that a sure object of another
    kind ranks below a doubtful one that matches. A proposal that is nearest to a negative example scores 0.
    """

    needs_image = False

    def __init__(self, min_cosine: float = 0.7, min_objectness: float = 0.5, sharpness: float | None = None) -> None:
        super().__init__()
        self.min_cosine, self.min_objectness, self.sharpness = min_cosine, min_objectness, sharpness

    def match(self, proposals: Proposals, embeddings: Tensor, query: Query) -> tuple[Tensor, Tensor]:
        with full_precision(embeddings):
            cosines = (embeddings @ torch.stack(query.positives + query.negatives).T).clamp(-1, 1)
        cosine, nearest = cosines.max(1)
        positive = nearest < len(query.positives)
        likeness = (self.sharpness * (cosine - self.min_cosine)).sigmoid() if self.sharpness else (1 + cosine) / 2
        accepted = positive & (cosine > self.min_cosine) & (proposals.objectness > self.min_objectness)
        return proposals.objectness * likeness * positive, accepted
