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
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from ait_osd.models.utils import full_precision, in_chunks
from ait_osd.registry import MODELS, TASK_UTILS
from .pooling import pool_rois
from .sampling import BACKGROUND, assign, draw, is_real, padded_boxes, shuffled_first
from .transformer import Pool

BackboneFeatures = tuple[Tensor, Tensor]
"""The backbone's features of target and query, before the neck has mixed them."""


class SamplingResult(NamedTuple):
    """The R RoIs that each of B pairs is trained on."""

    rois: Tensor  # (B, R, 4)
    objects: Tensor  # (B, R) True on an object of any seen class
    matches: Tensor  # (B, R) True on one of the query's class
    overlaps: Tensor  # (B, R) the IoU with the nearest object
    bbox_targets: Tensor  # (B, R, 4) the deltas that lead to an RoI's object


@MODELS.register_module()
class SiameseRoIHead(BaseModule):
    """RoIAlign, `relation`, `channel_attention`, then one `shared_head` (res5) for proposals and query.

    Each of the three may be None. The classifier has a hidden layer of `hidden_width`. As in the authors' code, it has
    no activation unless `hidden_relu` is set, which makes it the paper's two-layer MLP.
    """

    def __init__(
        self,
        relation: dict | None,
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
        hidden_width: int = 8,
        hidden_relu: bool = False,
    ) -> None:
        super().__init__()
        self.roi_size, self.stride, self.train_cfg = roi_size, stride, train_cfg
        self.relation = MODELS.build(relation) if relation else None
        self.proposal_attention = MODELS.build(channel_attention) if channel_attention else nn.Identity()
        self.query_attention = MODELS.build(channel_attention) if channel_attention else nn.Identity()
        self.shared_head = MODELS.build(shared_head) if shared_head else nn.Identity()
        # The classifier's first layer over [proposal; query], in two halves so that the query's runs once.
        self.fc_proposal = _linear(embed_dims, hidden_width, std=0.01)
        self.fc_query = _linear(embed_dims, hidden_width, std=0.01, bias=False)
        self.activation = nn.ReLU() if hidden_relu else nn.Identity()
        self.fc_cls = _linear(hidden_width, 2, std=0.01)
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
            return self.fc_cls(self.activation(self.fc_proposal(p) + self.fc_query(q))), p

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
        sampled = self.sample(proposals, samples)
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

    def sample(self, proposals: Sequence[Tensor], samples: Sequence[DetDataSample]) -> SamplingResult:
        """Draw each pair's RoIs from its objects and its proposals.

        Objects of every seen class share the foreground quota. Those of another class than the query's are no
        matches, which makes them hard negatives. The rest are background, drawn with replacement.
        """
        truth = padded_boxes([sample.gt_instances.bboxes for sample in samples])
        ignored = (sample.get("ignored_instances") for sample in samples)
        crowds = padded_boxes([each.bboxes if each else truth[0, :0] for each in ignored])
        boxes = torch.cat([truth, padded_boxes(proposals)], 1)
        gt_inds, overlaps = assign(self.assigner, boxes, is_real(boxes), truth, crowds)

        count, objects, rest = self.train_cfg.num_rois, gt_inds > 0, is_real(boxes)
        for better in (objects, gt_inds == BACKGROUND):  # an image may lack either
            rest = better.where(better.any(1, keepdim=True), rest)
        quota = objects.sum(1, keepdim=True).clamp(max=round(count * self.train_cfg.object_fraction))
        in_quota = torch.arange(count, device=boxes.device) < quota
        sampled = shuffled_first(objects, count).where(in_quota, draw(rest, count))

        rois, gt_inds = boxes.take_along_dim(sampled[..., None], 1), gt_inds.gather(1, sampled).clamp(min=BACKGROUND)
        asked = pad_sequence([sample.gt_instances.labels == sample.query_label for sample in samples], batch_first=True)
        targets = self.bbox_coder.encode(rois, pad(truth, (0, 0, 1, 0)).take_along_dim(gt_inds[..., None], 1))
        objects, matches = gt_inds > 0, pad(asked, (1, 0)).gather(1, gt_inds)
        return SamplingResult(rois, objects, matches, overlaps.gather(1, sampled), targets.where(objects[..., None], 0))

    def translate(self, target: Tensor, query: Tensor, rois: Tensor) -> tuple[Tensor, Tensor]:
        """The features of the proposals (B * R, C, h, w) and of the query, as the `relation` leaves them."""
        return self.relate(target, query, partial(self.pool, rois=rois))

    def relate(self, target: Tensor, query: Tensor, pool: Pool) -> tuple[Tensor, Tensor]:
        return self.relation(target, query, pool) if self.relation else (pool(target).flatten(0, 1), query)

    def pool(self, features: Tensor, rois: Tensor) -> Tensor:
        return pool_rois(features, rois, self.roi_size, self.stride)

    def _embed(self, attention: nn.Module, features: Tensor) -> Tensor:
        return self.shared_head(attention(features)).mean((2, 3)).float()


def _linear(in_features: int, out_features: int, std: float, bias: bool = True) -> nn.Linear:
    layer = nn.Linear(in_features, out_features, bias)
    normal_init(layer, std=std)
    return layer
