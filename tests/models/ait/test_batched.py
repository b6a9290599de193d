"""The batched assignment, sampling and RPN head against MMDetection's, which take an image at a time."""

import pytest
import torch
from mmdet.models.task_modules import MaxIoUAssigner
from mmengine.structures import InstanceData
from torch.testing import assert_close

from ait_osd import InputError
from ait_osd.models.ait.sampling import assign, choose, draw, padded_boxes
from ait_osd.registry import MODELS, load_config

METAS = [dict(img_shape=shape, pad_shape=shape) for shape in [(160, 224), (100, 210), (150, 130)]]


def instances(*counts):
    corners = (torch.rand(count, 2, 2).sort(1).values.flatten(1) * 130 for count in counts)
    return [InstanceData(bboxes=boxes, labels=torch.zeros(len(boxes), dtype=torch.long)) for boxes in corners]


def heads(**train_cfg):
    model = load_config("ait_osd::ait_voc07_tiny.py").model
    config = dict(model.rpn_head, train_cfg=model.train_cfg.rpn | train_cfg)
    return [MODELS.build(dict(config, type=kind)) for kind in ("BatchedRPNHead", "RPNHead")], model.test_cfg.rpn


def outputs():
    return [torch.randn(3, 30, 10, 14)], [torch.randn(3, 60, 10, 14)]


@pytest.mark.parametrize(
    "options",
    [dict(match_low_quality=False), dict(min_pos_iou=0.1), dict(ignore_wrt_candidates=False, neg_iou_thr=(0.1, 0.3))],
)
def test_assignment(options):
    assigner = MaxIoUAssigner(**dict(pos_iou_thr=0.5, neg_iou_thr=0.3, ignore_iof_thr=0.5) | options)
    priors, objects, crowds = instances(200, 200, 200), instances(5, 1, 3), instances(0, 2, 1)
    padded = (padded_boxes([each.bboxes for each in kind]) for kind in (objects, crowds))
    found, _ = assign(assigner, torch.stack([each.bboxes for each in priors]), torch.ones(3, 200) > 0, *padded)
    for i in range(3):
        assert_close(found[i], assigner.assign(InstanceData(priors=priors[i].bboxes), objects[i], crowds[i]).gt_inds)


def test_sampling_keeps_to_its_limits_and_reaches_every_candidate():
    candidates = (torch.arange(12) % torch.tensor([[2], [6]]) == 1).repeat(200, 1)
    chosen = choose(candidates, torch.tensor([[3], [4]]).repeat(200, 1), 4).view(200, 2, 12)
    assert chosen.sum(2).unique(dim=0).tolist() == [[3, 2]]
    assert torch.equal(chosen.any(0), candidates[:2])
    assert [row.unique().tolist() for row in draw(candidates[:2], 200)] == [[1, 3, 5, 7, 9, 11], [1, 7]]


@pytest.mark.parametrize("border", [-1, 0, 20])
def test_the_rpns_losses_where_every_anchor_is_sampled(border):
    sampler = dict(type="RandomSampler", num=9999, pos_fraction=0.5, add_gt_as_proposals=False)
    both, _ = heads(sampler=sampler, allowed_border=border)
    arguments = *outputs(), instances(4, 1, 2), METAS, instances(1, 0, 0)
    ours, stock = (head.loss_by_feat(*arguments) for head in both)
    assert_close(ours, {name: loss for name, [loss] in stock.items()})


@pytest.mark.parametrize("min_size", [0, 30, 999])
def test_the_rpns_proposals(min_size):
    (both, cfg), maps = heads(), outputs()
    cfg.min_bbox_size = min_size
    for ours, stock in zip(
        *(head.predict_by_feat(*maps, batch_img_metas=METAS, cfg=cfg) for head in both), strict=True
    ):
        assert_close((ours.bboxes, ours.scores), (stock.bboxes, stock.scores))


def test_what_it_cannot_do_is_refused_with_the_way_out():
    (ours, _), cfg = heads(sampler=dict(type="PseudoSampler"))
    cfg.nms.type = "soft_nms"
    with pytest.raises(InputError, match='"RPNHead"'):
        ours.loss_by_feat(*outputs(), instances(1, 1, 1), METAS, [None] * 3)
    with pytest.raises(InputError, match='"RPNHead"'):
        ours.predict_by_feat(*outputs(), METAS, cfg)
