# The paper to the letter: boxes and masks trained together, with GIoU weighted 5 and L1 2. DETR has them reversed.
_base_ = "detr_coco21.py"

_costs = _base_.model.train_cfg.assigner.match_costs
_costs[1].weight, _costs[2].weight = 2.0, 5.0
model = dict(
    mask_head=dict(type="DETRMaskHead"),
    bbox_head=dict(loss_bbox=dict(loss_weight=2.0), loss_iou=dict(loss_weight=5.0)),
    train_cfg=dict(assigner=dict(match_costs=_costs)),
)
train_dataloader = dict(dataset=dict(pipeline=_base_.masks_pipeline))
val_evaluator = test_evaluator = dict(metric=["bbox", "segm"])
