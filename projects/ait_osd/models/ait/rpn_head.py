"""MMDetection's RPN head on one feature map, with its targets and proposals computed for the whole batch at once."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import torch
from mmdet.models import RPNHead
from mmdet.models.task_modules import RandomSampler
from mmengine import ConfigDict
from mmengine.structures import InstanceData
from torch import Tensor
from torchvision.ops import nms

from ait_osd.errors import InputError
from ait_osd.registry import MODELS
from .sampling import BACKGROUND, assign, choose, padded_boxes


@MODELS.register_module()
class BatchedRPNHead(RPNHead):
    """The weights, settings and results are `RPNHead`'s. That one also takes other samplers and kinds of NMS."""

    def loss_by_feat(
        self,
        cls_scores: list[Tensor],
        bbox_preds: list[Tensor],
        batch_gt_instances: Sequence[InstanceData],
        batch_img_metas: Sequence[dict],
        batch_gt_instances_ignore: Sequence[InstanceData | None],
    ) -> dict[str, Tensor]:
        if type(self.sampler) is not RandomSampler or self.sampler.neg_pos_ub >= 0 or self.train_cfg.pos_weight > 0:
            raise InputError('For this sampler or pos_weight, set model.rpn_head.type="RPNHead".')
        anchors = self._anchors(cls_scores)
        objects = padded_boxes([each.bboxes for each in batch_gt_instances])
        crowds = padded_boxes([each.bboxes if each else objects[0, :0] for each in batch_gt_instances_ignore])
        usable = self._usable(anchors, cls_scores[0].shape[2:], batch_img_metas)
        gt_inds, _ = assign(self.assigner, anchors, usable, objects, crowds)

        total = self.sampler.num
        positive = choose(gt_inds > 0, int(total * self.sampler.pos_fraction), total)
        sampled = positive | choose(gt_inds == BACKGROUND, total - positive.sum(1, keepdim=True), total)
        boxes = objects.take_along_dim((gt_inds - 1).clamp(min=0)[..., None], 1).where(positive[..., None], anchors)
        loss_cls, loss_bbox = self.loss_by_feat_single(
            *cls_scores,
            *bbox_preds,
            anchors,
            labels=(~positive).long(),
            label_weights=sampled.float(),
            bbox_targets=boxes if self.reg_decoded_bbox else self.bbox_coder.encode(anchors, boxes),
            bbox_weights=positive[..., None].expand_as(boxes).float(),
            avg_factor=sampled.sum().clamp(min=1),
        )
        return {"loss_rpn_cls": loss_cls, "loss_rpn_bbox": loss_bbox}

    def predict_by_feat(
        self, cls_scores: list[Tensor], bbox_preds: list[Tensor], batch_img_metas: Sequence[dict], cfg: ConfigDict
    ) -> list[InstanceData]:
        if cfg.nms.get("type", "nms") != "nms":
            raise InputError(f'For {cfg.nms.type}, set model.rpn_head.type="RPNHead".')
        anchors = self._anchors(cls_scores)
        logits, deltas = (each.permute(0, 2, 3, 1).reshape(*anchors.shape[:2], -1) for each in cls_scores + bbox_preds)
        scores = (logits.sigmoid() if self.use_sigmoid_cls else logits.softmax(-1))[..., 0]
        scores, order = (each[:, : cfg.nms_pre if cfg.nms_pre > 0 else None] for each in scores.sort(descending=True))
        anchors, deltas = (each.take_along_dim(order[..., None], 1).flatten(0, 1) for each in (anchors, deltas))
        boxes = self.bbox_coder.decode(anchors, deltas).unflatten(0, order.shape)
        boxes = boxes.clamp(min=0).minimum(_sizes(batch_img_metas, "img_shape", boxes).repeat(1, 1, 2))

        # A box that is too small goes last, where it suppresses no other.
        scores = scores.where((boxes[..., 2:] - boxes[..., :2] > cfg.min_bbox_size).all(-1), -1)
        kept = [each[: cfg.max_per_img] for each in _nms_of_each(boxes, scores, cfg.nms.iou_threshold)]
        ranked = [row[indices] for row, indices in zip(scores, kept, strict=True)]
        counts = torch.stack([(row >= 0).sum() for row in ranked]).tolist()
        return [InstanceData(bboxes=boxes[i, kept[i][:n]], scores=ranked[i][:n]) for i, n in enumerate(counts)]

    def _anchors(self, cls_scores: list[Tensor]) -> Tensor:
        """(B, H * W * A, 4)."""
        [level], generator = cls_scores, self.prior_generator
        generator.base_anchors = [each.to(level.device) for each in generator.base_anchors]  # or each call would copy
        return generator.grid_priors([level.shape[2:]], device=level.device)[0].expand(len(level), -1, -1)

    def _usable(self, anchors: Tensor, grid: Sequence[int], metas: Sequence[dict]) -> Tensor:
        """(B, H * W * A): the anchors whose cell is not in the batch's padding, within `allowed_border`."""
        (stride_x, stride_y), padded = self.prior_generator.strides[0], _sizes(metas, "pad_shape", anchors)
        rows, columns = (torch.arange(count, device=anchors.device) for count in grid)
        cells = (stride_y * rows[:, None] < padded[..., 1:]) & (stride_x * columns < padded[..., :1])
        usable = cells.flatten(1).repeat_interleave(self.num_base_priors, 1)
        if (border := self.train_cfg.allowed_border) < 0:
            return usable
        inside = (anchors[..., :2] >= -border) & (anchors[..., 2:] < _sizes(metas, "img_shape", anchors) + border)
        return usable & inside.all(-1)


def _sizes(metas: Sequence[dict], key: str, like: Tensor) -> Tensor:
    """(B, 1, 2) as (width, height)."""
    return torch.tensor([[meta[key][1::-1]] for meta in metas]).to(like, non_blocking=True)


def _nms_of_each(boxes: Tensor, scores: Tensor, iou: float) -> list[Tensor]:
    """Most of an NMS occupies one of a GPU's hundred cores, so a batch's run side by side."""
    if boxes.is_cpu or len(boxes) == 1:
        return [nms(*each, iou) for each in zip(boxes, scores, strict=True)]
    with ThreadPoolExecutor(len(boxes)) as threads:
        return list(threads.map(partial(_nms_aside, torch.cuda.current_stream(boxes.device), iou), boxes, scores))


def _nms_aside(main: Any, iou: float, boxes: Tensor, scores: Tensor) -> Tensor:
    with torch.cuda.stream(stream := torch.cuda.Stream(boxes.device)):
        stream.wait_stream(main)
        kept = nms(boxes, scores, iou)
    main.wait_stream(stream)
    return kept
