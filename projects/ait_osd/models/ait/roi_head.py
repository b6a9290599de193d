"""The second stage: relates each proposal to the query, scores the pair and refines the box."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import torch
from mmdet.structures import DetDataSample
from mmengine import ConfigDict
from mmengine.model import BaseModule, normal_init
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from torchvision.ops import roi_align

from ait_osd.models.utils import full_precision, in_chunks
from ait_osd.registry import MODELS, TASK_UTILS

BackboneFeatures = tuple[Tensor, Tensor]
"""The backbone's features of target and query, before the neck has mixed them."""


class SamplingResult(NamedTuple):
    """The R RoIs that a pair is trained on."""

    rois: Tensor  # (R, 4)
    objects: Tensor  # (R,) True on an object of any seen class
    matches: Tensor  # (R,) True on one of the query's class
    overlaps: Tensor  # (R,) the IoU with the nearest object
    bbox_targets: Tensor  # (R, 4) the deltas that lead to an RoI's object


@MODELS.register_module()
class SiameseRoIHead(BaseModule):
    """RoIAlign, `relation`, optional `channel_attention`, then one `shared_head` (res5) for proposals and query."""

    def __init__(
        self,
        relation: dict,
        shared_head: dict | None,
        bbox_coder: dict,
        loss_cls: dict,
        loss_bbox: dict,
        train_cfg: ConfigDict,
        loss_rank: dict | None = None,
        channel_attention: dict | None = None,
        embed_dims: int = 2048,
        roi_size: int = 7,
        stride: int = 16,
    ) -> None:
        super().__init__()
        self.roi_size, self.stride, self.train_cfg = roi_size, stride, train_cfg
        self.relation = MODELS.build(relation)
        self.proposal_attention = MODELS.build(channel_attention) if channel_attention else nn.Identity()
        self.query_attention = MODELS.build(channel_attention) if channel_attention else nn.Identity()
        self.shared_head = MODELS.build(shared_head) if shared_head else nn.Identity()
        # The classifier's first layer over [proposal; query], in two halves so that the query's runs once.
        self.fc_proposal = _linear(embed_dims, 8, std=0.01)
        self.fc_query = _linear(embed_dims, 8, std=0.01, bias=False)
        self.fc_cls = _linear(8, 2, std=0.01)
        self.fc_reg = _linear(embed_dims, 4, std=0.001)
        self.bbox_coder = TASK_UTILS.build(bbox_coder)
        self.assigner = TASK_UTILS.build(train_cfg.assigner)
        self.loss_cls = MODELS.build(loss_cls)
        self.loss_bbox = MODELS.build(loss_bbox)
        self.loss_rank = MODELS.build(loss_rank) if loss_rank else None

    def forward(self, target: Tensor, query: Tensor, rois: Tensor) -> tuple[Tensor, Tensor]:
        """Give `rois` (B, R, 4) their logits (B, R, 2), where index 1 is a match, and box deltas (B, R, 4)."""
        logits, embeddings = self.classify(*self.translate(target, query, rois))
        with full_precision(embeddings):
            return logits, self.fc_reg(embeddings)

    def classify(self, proposals: Tensor, query: Tensor) -> tuple[Tensor, Tensor]:
        """From what `translate` returns to the logits (B, R, 2) and the proposals' embeddings (B, R, D)."""
        p = in_chunks(partial(self._embed, self.proposal_attention), proposals).unflatten(0, (len(query), -1))
        q = self._embed(self.query_attention, query)[:, None]
        with full_precision(p):
            return self.fc_cls(self.fc_proposal(p) + self.fc_query(q)), p

    def score(self, target: Tensor, query: Tensor, rois: Tensor, unmixed: BackboneFeatures) -> tuple[Tensor, Tensor]:
        """Scores (B, R) and box deltas (B, R, 4)."""
        logits, deltas = self(target, query, rois)
        return logits.softmax(-1)[..., 1], deltas

    def loss(
        self,
        target: Tensor,
        query: Tensor,
        proposals: Sequence[Tensor],
        samples: Sequence[DetDataSample],
        unmixed: BackboneFeatures,
    ) -> dict[str, Tensor]:
        """The class, box and ranking losses of a batch of pairs."""
        sampled = self.sample_batch(proposals, samples)
        labels, bbox_targets = sampled.matches.long(), sampled.bbox_targets
        logits, deltas = self(target, query, sampled.rois)
        losses = {
            "loss_cls": self.loss_cls(logits.flatten(0, 1), labels.flatten()),
            "loss_bbox": self.loss_bbox(
                deltas, bbox_targets, labels[..., None].expand_as(bbox_targets), avg_factor=labels.numel()
            ),
        }
        return losses | ({"loss_rank": self.loss_rank(logits.softmax(-1)[..., 1], labels)} if self.loss_rank else {})

    def predict(
        self, target: Tensor, query: Tensor, proposals: list[Tensor], unmixed: BackboneFeatures
    ) -> list[InstanceData]:
        """Each pair's refined `bboxes` and their `scores`, unclipped and before NMS."""
        rois = pad_sequence(proposals, batch_first=True)
        if not rois.numel():
            return [InstanceData(bboxes=boxes, scores=boxes[:, 0]) for boxes in proposals]
        scores, deltas = self.score(target, query, rois, unmixed)
        boxes = self.bbox_coder.decode(rois.flatten(0, 1), deltas.flatten(0, 1)).view_as(rois)
        return [InstanceData(bboxes=boxes[i], scores=scores[i])[: len(real)] for i, real in enumerate(proposals)]

    def sample_batch(self, proposals: Sequence[Tensor], samples: Sequence[DetDataSample]) -> SamplingResult:
        return SamplingResult(*map(torch.stack, zip(*map(self.sample, proposals, samples), strict=True)))

    def sample(self, proposals: Tensor, sample: DetDataSample) -> SamplingResult:
        """Draw one pair's RoIs.

        Objects of every seen class share the foreground quota. Those of another class than the query's are no
        matches, which makes them hard negatives.
        """
        truth = sample.gt_instances
        boxes = torch.cat([truth.bboxes, proposals])
        assigned = self.assigner.assign(InstanceData(priors=boxes), truth, sample.get("ignored_instances"))
        objects, background = (assigned.gt_inds > 0).nonzero()[:, 0], (assigned.gt_inds == 0).nonzero()[:, 0]

        count = self.train_cfg.num_rois
        objects = objects[torch.randperm(len(objects))[: round(count * self.train_cfg.object_fraction)]]
        rest = next((kind for kind in (background, objects) if len(kind)), torch.arange(len(boxes)).to(objects))
        sampled = torch.cat([objects, rest[torch.randint(len(rest), (count - len(objects),))]])

        rois, gt_inds = boxes[sampled], assigned.gt_inds[sampled] - 1
        bbox_targets, is_fg = torch.zeros_like(rois), gt_inds >= 0
        bbox_targets[is_fg] = self.bbox_coder.encode(rois[is_fg], truth.bboxes[gt_inds[is_fg]])
        return SamplingResult(
            rois, is_fg, assigned.labels[sampled] == sample.query_label, assigned.max_overlaps[sampled], bbox_targets
        )

    def translate(self, target: Tensor, query: Tensor, rois: Tensor) -> tuple[Tensor, Tensor]:
        """The features of the proposals (B * R, C, h, w) and of the query, as the `relation` leaves them."""
        return self.relation(target, query, partial(self.pool, rois=rois))

    def pool(self, features: Tensor, rois: Tensor) -> Tensor:
        with full_precision(features):
            pooled = roi_align(features.float(), list(rois), self.roi_size, 1 / self.stride, aligned=True)
        return pooled.to(features.dtype, memory_format=torch.channels_last).unflatten(0, rois.shape[:2])

    def _embed(self, attention: nn.Module, features: Tensor) -> Tensor:
        return self.shared_head(attention(features)).mean((2, 3)).float()


def _linear(in_features: int, out_features: int, std: float, bias: bool = True) -> nn.Linear:
    layer = nn.Linear(in_features, out_features, bias)
    normal_init(layer, std=std)
    return layer
