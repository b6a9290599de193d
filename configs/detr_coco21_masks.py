# The mask head on frozen boxes, by DETR's own recipe. The boxes are the hub's, unless `load_from` gives others.
_base_ = "detr_coco21.py"

model = dict(mask_head=dict(type="DETRMaskHead"), frozen_boxes=True)
train_dataloader = dict(dataset=dict(pipeline=_base_.masks_pipeline))
val_evaluator = test_evaluator = dict(metric=["bbox", "segm"])

train_cfg = dict(max_epochs=25)
optim_wrapper = dict(optimizer=dict(lr=1e-4), paramwise_cfg=None)
param_scheduler = [dict(type="MultiStepLR", milestones=[15], gamma=0.1)]
