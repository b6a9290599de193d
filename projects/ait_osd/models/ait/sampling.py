"""MMDetection's max-IoU assignment and random sampling, for a whole batch at once.

The stock ones take an image at a time, and wait for the GPU some twenty times in each. Nothing here waits.
"""

from collections.abc import Sequence

import torch
from mmdet.models.task_modules import MaxIoUAssigner
from mmdet.structures.bbox import bbox_overlaps
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from ait_osd.errors import InputError

IGNORED, BACKGROUND = -1, 0
"""As in MMDetection's `gt_inds`, where a positive value is an object's index plus one."""


def padded_boxes(boxes: Sequence[Tensor]) -> Tensor:
    """(B, N, 4), filled up with empty boxes, of which each row has at least one."""
    return pad(pad_sequence(list(boxes), batch_first=True), (0, 0, 0, 1))


def is_real(boxes: Tensor) -> Tensor:
    """False for a box without an area."""
    return (boxes[..., 2:] > boxes[..., :2]).all(-1)


def assign(
    assigner: MaxIoUAssigner, priors: Tensor, usable: Tensor, objects: Tensor, crowds: Tensor
) -> tuple[Tensor, Tensor]:
    """The `gt_inds` (B, N) of `priors` (B, N, 4), and each one's best IoU. `objects` and `crowds` are padded."""
    if type(assigner) is not MaxIoUAssigner or not assigner.gt_max_assign_all:
        raise InputError("AIT and CoAE assign boxes by a MaxIoUAssigner with gt_max_assign_all=True.")
    if assigner.ignore_iof_thr > 0:
        pair, crowd_dim = ((priors, crowds), 2) if assigner.ignore_wrt_candidates else ((crowds, priors), 1)
        usable = usable & (bbox_overlaps(*pair, mode="iof").amax(crowd_dim) <= assigner.ignore_iof_thr)
    overlaps = bbox_overlaps(objects, priors).where(usable[:, None], -1)
    best, nearest = overlaps.max(1)

    low, high = assigner.neg_iou_thr if isinstance(assigner.neg_iou_thr, tuple) else (0, assigner.neg_iou_thr)
    gt_inds = torch.where((best >= low) & (best < high), BACKGROUND, IGNORED)
    gt_inds = torch.where(best >= assigner.pos_iou_thr, nearest + 1, gt_inds)
    if assigner.match_low_quality:  # each object also takes its best priors, and a later object wins
        top = overlaps.amax(2, keepdim=True)
        taken = (overlaps == top) & (top >= assigner.min_pos_iou) & is_real(objects)[..., None]
        last = (taken * torch.arange(1, objects.shape[1] + 1, device=priors.device)[:, None]).amax(1)
        gt_inds = torch.where(last > 0, last, gt_inds)
    return gt_inds, best


def shuffled_first(candidates: Tensor, count: int) -> Tensor:
    """(B, count) indices: those where `candidates` (B, N) is True come first, in random order."""
    keys = torch.rand(candidates.shape, device=candidates.device) + candidates
    return pad(keys.topk(min(count, keys.shape[1])).indices, (0, max(count - keys.shape[1], 0)))


def choose(candidates: Tensor, limits: Tensor | int, most: int) -> Tensor:
    """Keep up to `limits` (B, 1) of each row's `candidates` (B, N), at random. No limit is above `most`."""
    order = shuffled_first(candidates, min(most, candidates.shape[1]))
    early = torch.arange(order.shape[1], device=order.device) < limits
    return candidates & torch.zeros_like(candidates).scatter(1, order, early.expand_as(order))


def draw(candidates: Tensor, count: int) -> Tensor:
    """(B, count) indices of `candidates` (B, N), with replacement."""
    running = candidates.cumsum(1)
    ranks = (torch.rand(len(running), count, device=running.device) * running[:, -1:]).long()
    return torch.searchsorted(running, ranks, right=True).clamp(max=running.shape[1] - 1)
