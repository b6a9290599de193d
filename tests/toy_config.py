# The tiny AIT, shrunk to the scenes of tests/scenes.py.
_base_ = "ait_osd::ait_voc07_tiny.py"

_scale = (192, 128)
model = dict(
    query_size=64,
    rpn_head=dict(anchor_generator=dict(scales=[4], ratios=[1.0])),
    backbone=dict(frozen_stages=3),
    train_cfg=dict(rcnn=dict(num_rois=16)),
    test_cfg=dict(scale=_scale, rpn=dict(max_per_img=16)),
)

_pipeline = _base_.train_dataloader.dataset.pipeline
_pipeline[2].scale = _scale
train_dataloader = dict(dataset=dict(source=dict(ann_file="ImageSets/Main/two_classes.txt"), pipeline=_pipeline))
val_dataloader = test_dataloader = dict(dataset=dict(source=dict(ann_file="ImageSets/Main/test.txt")))

train_cfg = dict(max_iters=300)
optim_wrapper = dict(type="OptimWrapper", optimizer=dict(lr=3e-4))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, by_epoch=False, end=20),
    dict(type="CosineAnnealingLR", by_epoch=False, begin=200, end=300),
]
default_hooks = dict(checkpoint=dict(interval=300))
