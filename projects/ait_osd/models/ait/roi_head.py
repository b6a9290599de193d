"""The second stage: relates each proposal to the query, scores the pair and refines the box."""

from collections.abc import Sequence
from functools import partial

import torch
from mmdet.structures import DetDataSample
from mmengine import ConfigDict
from mmengine.model import BaseModule
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from torchvision.ops import roi_align

from ait_osd.models.precision import full_precision
from ait_osd.models.shortcuts import in_pieces
from ait_osd.registry import MODELS, TASK_UTILS


@MODELS.register_module()
class SiameseRoIHead(BaseModule):
    """RoIAlign, `relation`, optional `channel_attention`, then one `shared_head` (res5) for proposals and query."""

    def __init__(
        self,
        relation: dict,
        shared_head: dict,
        bbox_coder: dict,
        loss_cls: dict,
        loss_bbox: dict,
        loss_rank: dict,
        train_cfg: ConfigDict,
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
        self.shared_head = MODELS.build(shared_head)
        # The classifier's first layer over [proposal; query], in two halves so that the query's runs once.
        self.fc_proposal = _linear(embed_dims, 8, std=0.01)
        self.fc_query = _linear(embed_dims, 8, std=0.01, bias=False)
        self.fc_cls = _linear(8, 2, std=0.01)
        self.fc_reg = _linear(embed_dims, 4, std=0.001)
        self.bbox_coder = TASK_UTILS.build(bbox_coder)
        self.assigner = TASK_UTILS.build(train_cfg.assigner)
        self.loss_cls = MODELS.build(loss_cls)
        self.loss_bbox = MODELS.build(loss_bbox)
        self.loss_rank = MODELS.build(loss_rank)

    def forward(self, target: Tensor, query: Tensor, rois: Tensor) -> tuple[Tensor, Tensor]:
        """Give `rois` (B, R, 4) their logits (B, R, 2), where index 1 is a match, and box deltas (B, R, 4)."""
        proposals, query = self.translate(target, query, rois)
        p = in_pieces(partial(self._embed, self.proposal_attention), proposals).unflatten(0, rois.shape[:2])
        q = self._embed(self.query_attention, query)[:, None]
        with full_precision(p):
            return self.fc_cls(self.fc_proposal(p) + self.fc_query(q)), self.fc_reg(p)

    def loss(
        self, target: Tensor, query: Tensor, proposals: Sequence[Tensor], samples: Sequence[DetDataSample]
    ) -> dict[str, Tensor]:
        """The class, box and ranking losses of a batch of pairs."""
        rois, labels, goals = map(torch.stack, zip(*map(self.sample, proposals, samples), strict=True))
        logits, deltas = self(target, query, rois)
        return {
            "loss_cls": self.loss_cls(logits.flatten(0, 1), labels.flatten()),
            "loss_bbox": self.loss_bbox(deltas, goals, labels[..., None].expand_as(goals), avg_factor=labels.numel()),
            "loss_rank": self.loss_rank(logits.softmax(-1)[..., 1], labels),
        }

    def predict(self, target: Tensor, query: Tensor, proposals: list[Tensor]) -> list[InstanceData]:
        """Each pair's refined `bboxes` and their `scores`, unclipped and before NMS."""
        rois = pad_sequence(proposals, batch_first=True)
        if not rois.numel():
            return [InstanceData(bboxes=boxes, scores=boxes[:, 0]) for boxes in proposals]
        logits, deltas = self(target, query, rois)
        boxes = self.bbox_coder.decode(rois.flatten(0, 1), deltas.flatten(0, 1)).view_as(rois)
        scores = logits.softmax(-1)[..., 1]
        return [InstanceData(bboxes=boxes[i], scores=scores[i])[: len(real)] for i, real in enumerate(proposals)]

    def sample(self, proposals: Tensor, sample: DetDataSample) -> tuple[Tensor, Tensor, Tensor]:
        """Draw one pair's RoIs (R, 4), with their labels (R,) and box targets (R, 4).

        Objects of every seen class share the foreground quota. Those of another class than the query's get the
        label 0, which makes them hard negatives.
        """
        truth = sample.gt_instances
        boxes = torch.cat([truth.bboxes, proposals])
        assigned = self.assigner.assign(InstanceData(priors=boxes), truth, sample.get("ignored_instances"))
        objects, background = (assigned.gt_inds > 0).nonzero()[:, 0], (assigned.gt_inds == 0).nonzero()[:, 0]

        count = self.train_cfg.num_rois
        objects = objects[torch.randperm(len(objects))[: round(count * self.train_cfg.object_fraction)]]
        rest = next((kind for kind in (background, objects) if len(kind)), torch.arange(len(boxes)).to(objects))
        drawn = torch.cat([objects, rest[torch.randint(len(rest), (count - len(objects),))]])

        rois, matches = boxes[drawn], assigned.labels[drawn] == sample.query_label
        goals = torch.zeros_like(rois)
        goals[matches] = self.bbox_coder.encode(rois[matches], truth.bboxes[assigned.gt_inds[drawn][matches] - 1])
        return rois, matches.long(), goals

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
    nn.init.normal_(layer.weight, std=std)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer
