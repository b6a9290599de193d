# A practical recipe: a small margin, every violating triplet in the batch, a projection, and only res5 trained.
_base_ = "siamese_coco21.py"

_iterations = 150

model = dict(backbone=dict(frozen_stages=3), projection=128, loss=dict(margin=0.5, mining=True))
train_dataloader = dict(batch_size=16, dataset=dict(pipeline=[dict(type="AugmentCrop", degrees=0, vertical_flip=0.0)]))

train_cfg = dict(max_iters=_iterations, val_interval=75)
optim_wrapper = dict(
    type="MixedPrecisionOptimWrapper",
    optimizer=dict(lr=1e-3),
    paramwise_cfg=dict(custom_keys={"backbone": dict(lr_mult=0.03)}),
)
param_scheduler = [dict(type="CosineAnnealingLR", eta_min_ratio=0.01, by_epoch=False, end=_iterations)]
auto_scale_lr = dict(base_batch_size=16)
