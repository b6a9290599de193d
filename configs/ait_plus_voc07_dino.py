# AIT+ on a frozen DINOv2 at a shorter side of 420, on VOC and COCO without the four unseen classes. It needs a GPU.
_base_ = ["ait_plus_voc07_tiny_dino.py", "_base_/datasets/voc07_and_coco.py"]

_scale = (700, 420)
_iterations = 2000

model = dict(
    rpn_head=dict(feat_channels=256, anchor_generator=dict(scales=[2.5, 4.5, 8, 14, 24])),
    train_cfg=dict(rpn_proposal=dict(nms_pre=2000, max_per_img=300), rcnn=dict(num_rois=64)),
    test_cfg=dict(scale=_scale, rpn=dict(nms_pre=1500, max_per_img=100)),
)

_load, _annotate, _resize, *_rest = _base_.train_dataloader.dataset.pipeline
_jitter = dict(_resize, type="RandomResize", scale=_scale, ratio_range=(0.7, 1.3))
train_dataloader = dict(
    batch_size=16,
    num_workers=2,
    dataset=dict(
        source=[_base_.train_dataloader.dataset.source, _base_.coco_as_voc],
        strict=True,
        query_pool=dict(min_side=16, min_area=32 * 32),
        pipeline=[_load, _annotate, _jitter, dict(type="RandomCrop", crop_size=(576, 576)), *_rest],
    ),
)
train_cfg = dict(max_iters=_iterations, val_interval=_iterations)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.01, by_epoch=False, end=50),
    dict(type="CosineAnnealingLR", eta_min_ratio=0.01, by_epoch=False, begin=50, end=_iterations),
]
auto_scale_lr = dict(base_batch_size=16)
default_hooks = dict(checkpoint=dict(interval=500, save_best=None))
