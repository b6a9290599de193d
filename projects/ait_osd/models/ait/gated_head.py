"""AIT+'s second stage, whose score has two factors where AIT's has one.

    score = P(the box is on an object) x P(that object is of the query's kind)

Trained on one label for both, a head learns the first, which is the easier, and ignores its query.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from mmdet.structures import DetDataSample
from mmengine.dist import all_reduce
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cosine_similarity, normalize, pad

from ait_osd.models.utils import full_precision, in_chunks
from ait_osd.registry import MODELS
from .roi_head import BackboneFeatures, SiameseRoIHead


@MODELS.register_module()
class GatedRoIHead(SiameseRoIHead):
    """Every seen object trains the first factor and the box, whatever the query. Only objects train the second.

    The second factor's logit is AIT's plus `sharpness` x (cosine - `midpoint`), where the cosine is that between the
    embeddings of proposal and query before they have been mixed. `shared_head` is frozen, and so should the backbone
    be: fitted to a few classes, they tell others apart less well.
    """

    centre: Tensor

    def __init__(
        self, channels: int = 1024, width: int = 256, sharpness: float = 20, midpoint: float = 0.15, **options: Any
    ) -> None:
        super().__init__(**options)
        self.sharpness, self.midpoint = sharpness, midpoint
        self.shared_head.requires_grad_(False)
        # The embedding is a mean over the grid, which hides where in its box an object lies.
        self.layout = nn.Sequential(nn.Flatten(), nn.Linear(channels * self.roi_size**2, width), nn.ReLU())
        embed_dims = self.fc_reg.in_features
        self.fc_object, self.fc_reg = nn.Linear(embed_dims + width, 1), nn.Linear(embed_dims + width, 4)
        for layer in (self.fc_object, self.fc_reg):
            nn.init.normal_(layer.weight, std=0.001)
        self.register_buffer("centre", torch.zeros(embed_dims))

    def forward(  # type: ignore[override]
        self, target: Tensor, query: Tensor, rois: Tensor, unmixed: BackboneFeatures
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The logits of the first factor (B, R) and of the second (B, R, 2), and box deltas (B, R, 4)."""
        proposals, query = self.translate(target, query, rois)
        logits, embeddings = self.classify(proposals, query)
        layout = self.layout(proposals.permute(0, 2, 3, 1)).unflatten(0, rois.shape[:2])
        margin = self.sharpness * (self.cosines(*unmixed, rois) - self.midpoint)
        with full_precision(embeddings):
            features = torch.cat([embeddings, layout.float()], -1)
            return self.fc_object(features)[..., 0], logits + pad(margin[..., None], (1, 0)), self.fc_reg(features)

    @torch.no_grad()
    def cosines(self, target: Tensor, query: Tensor, rois: Tensor) -> Tensor:
        """(B, R), around the running mean of the queries."""
        embed = partial(self._embed, nn.Identity())
        pooled = self.pool(target.expand(len(rois), -1, -1, -1), rois).flatten(0, 1)
        p, q = normalize(in_chunks(embed, pooled)).unflatten(0, rois.shape[:2]), normalize(embed(query))
        if self.training:
            all_reduce(mean := q.mean(0), "mean")
            self.centre.lerp_(mean, 0.01)
        with full_precision(p):
            return cosine_similarity(p - self.centre, (q - self.centre)[:, None], dim=-1)

    def score(self, target: Tensor, query: Tensor, rois: Tensor, unmixed: BackboneFeatures) -> tuple[Tensor, Tensor]:
        objectness, logits, deltas = self(target, query, rois, unmixed)
        return objectness.sigmoid() * logits.softmax(-1)[..., 1], deltas

    def loss(
        self,
        target: Tensor,
        query: Tensor,
        proposals: Sequence[Tensor],
        samples: Sequence[DetDataSample],
        unmixed: BackboneFeatures,
    ) -> dict[str, Tensor]:
        sampled = self.sample(proposals, samples)
        objectness, logits, deltas = self(target, query, sampled.rois, unmixed)
        objects, count = sampled.objects.float(), sampled.objects.sum().clamp(min=1)
        quality = (2 * sampled.overlaps - 0.5).clamp(0, 1)  # so that the best-placed box of an object survives NMS
        return {
            "loss_object": binary_cross_entropy_with_logits(objectness, quality),
            "loss_cls": self.loss_cls(logits.flatten(0, 1), sampled.matches.long().flatten(), objects.flatten(), count),
            "loss_bbox": self.loss_bbox(
                deltas, sampled.bbox_targets, objects[..., None].expand_as(deltas), objects.numel()
            ),
        }
