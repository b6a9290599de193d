# A practical recipe for few images: a projection on a stronger, frozen ResNet-50, with a small margin and every
# violating triplet in the batch.
_base_ = "siamese_coco21.py"

_iterations = 75

model = dict(
    pretrained="timm/resnet50.a1_in1k",
    backbone=dict(frozen_stages=4),
    projection=256,
    loss=dict(margin=0.5, mining=True),
)
train_dataloader = dict(batch_size=16, dataset=dict(pipeline=[dict(type="AugmentCrop", degrees=0, vertical_flip=0.0)]))
test_evaluator = dict(threshold=0.3)  # `seen_best_threshold` on the validation part

train_cfg = dict(max_iters=_iterations)
optim_wrapper = dict(type="MixedPrecisionOptimWrapper", optimizer=dict(lr=2e-3), paramwise_cfg=None)
param_scheduler = [dict(type="CosineAnnealingLR", eta_min_ratio=0.01, by_epoch=False, end=_iterations)]
auto_scale_lr = dict(base_batch_size=16)
