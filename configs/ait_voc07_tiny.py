# AIT on a ResNet-18 at a shorter side of 256: it learns on 2 CPU cores.
_base_ = "ait_voc07.py"

_scale = (427, 256)
_iterations = 4000

model = dict(
    pretrained="timm/resnet18.a1_in1k",
    query_size=96,
    backbone=dict(depth=18, frozen_stages=1),
    neck=dict(channels=256, width=128, num_heads=2, dropout=0.0),
    rpn_head=dict(
        in_channels=256,
        feat_channels=128,
        anchor_generator=dict(scales=[2, 3.5, 6, 9, 14]),
        # In so short a run the RoI head hardly learns to refine a box, so the RPN has to place it.
        loss_cls=dict(loss_weight=3.0),
        loss_bbox=dict(loss_weight=6.0),
    ),
    roi_head=dict(
        relation=dict(channels=256, width=128, num_heads=2, hidden_width=256, dropout=0.0),
        channel_attention=dict(channels=256),
        shared_head=dict(depth=18),
        embed_dims=512,
    ),
    train_cfg=dict(
        rpn=dict(allowed_border=-1, assigner=dict(pos_iou_thr=0.6)),
        rpn_proposal=dict(nms_pre=1500, max_per_img=600),
        rcnn=dict(num_rois=32),
    ),
    test_cfg=dict(scale=_scale, rpn=dict(nms_pre=600, max_per_img=50)),
)

_pipeline = _base_.train_dataloader.dataset.pipeline
_pipeline[2].scale = _scale
train_dataloader = dict(
    num_workers=0, persistent_workers=False, sampler=dict(type="InfiniteSampler"), dataset=dict(pipeline=_pipeline)
)
val_dataloader = test_dataloader = dict(num_workers=0)

train_cfg = dict(_delete_=True, type="QuickResumeLoop", max_iters=_iterations, val_interval=1000)
optim_wrapper = dict(
    type="MixedPrecisionOptimWrapper",
    optimizer=dict(_delete_=True, type="AdamW", lr=2.5e-4, weight_decay=1e-4, fused=True),
    paramwise_cfg=dict(custom_keys={"backbone": dict(lr_mult=0.2), "shared_head": dict(lr_mult=0.2)}),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.01, by_epoch=False, end=100),
    dict(type="CosineAnnealingLR", eta_min_ratio=0.01, by_epoch=False, begin=100, end=_iterations),
]
auto_scale_lr = dict(base_batch_size=4)  # 2 processes of 2 pairs
default_hooks = dict(checkpoint=dict(by_epoch=False, interval=100))
log_processor = dict(by_epoch=False)
