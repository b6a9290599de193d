# The mask head on small images at a high learning rate: it learns from a few hundred images on 2 CPU cores.
_base_ = "detr_coco21_masks.py"

_iterations = 1200

model = dict(mask_head=dict(attention_gain=1e4, output_bias=-3.0, attention_loss_weight=0.2))

train_dataloader = dict(
    batch_size=1,
    num_workers=0,
    sampler=dict(type="InfiniteSampler"),
    dataset=dict(
        pipeline=[
            dict(type="LoadRGBImage"),
            dict(type="LoadBoxesAndMasks"),
            dict(type="RandomChoiceResize", scales=[(800, side) for side in (384, 448, 512)], keep_ratio=True),
            dict(type="RandomFlip", prob=0.5),
            dict(type="PackDetInputs"),
        ]
    ),
)
val_dataloader = val_evaluator = val_cfg = None

train_cfg = dict(_delete_=True, type="QuickResumeLoop", max_iters=_iterations)
optim_wrapper = dict(
    type="MixedPrecisionOptimWrapper",
    optimizer=dict(lr=1e-3),
    paramwise_cfg=dict(
        _delete_=True, custom_keys={"mask_head.query": dict(lr_mult=2), "mask_head.key": dict(lr_mult=2)}
    ),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.01, by_epoch=False, end=20),
    dict(type="CosineAnnealingLR", eta_min_ratio=0.01, by_epoch=False, begin=_iterations // 2, end=_iterations),
]
auto_scale_lr = dict(base_batch_size=2)  # 2 processes of 1 image
default_hooks = dict(checkpoint=dict(by_epoch=False, interval=200))
log_processor = dict(by_epoch=False)
