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

    A proposal that is nearer to a negative example than to every positive one scores 0.
    """

    needs_image = False

    def __init__(self, min_cosine: float = 0.7, min_objectness: float = 0.5) -> None:
        super().__init__()
        self.min_cosine, self.min_objectness = min_cosine, min_objectness

    def match(self, proposals: Proposals, embeddings: Tensor, query: Query) -> tuple[Tensor, Tensor]:
        with full_precision(embeddings):
            cosines = (embeddings @ torch.stack(query.positives + query.negatives).T).clamp(-1, 1)
        cosine, nearest = cosines.max(1)
        cosine = cosine.masked_fill(nearest >= len(query.positives), -1)
        accepted = (cosine > self.min_cosine) & (proposals.objectness > self.min_objectness)
        return proposals.objectness * (1 + cosine) / 2, accepted
