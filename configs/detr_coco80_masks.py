# A mask head for all 80 classes, which is told where each box is. It needs a GPU.
_base_ = ["detr_coco21_masks_quick.py", "_base_/datasets/coco_classes.py"]

_iterations = 1500

model = dict(classes=_base_.coco_classes, mask_head=dict(box_prior=True, output_bias=0.0))

_pipeline = _base_.train_dataloader.dataset.pipeline
_pipeline[2].scales = [(1024, side) for side in (512, 576, 640, 704, 768)]
_classes = dict(metainfo=dict(classes=_base_.coco_classes))
train_dataloader = dict(batch_size=4, num_workers=2, dataset=dict(_classes, pipeline=_pipeline))
test_dataloader = dict(dataset=_classes)

train_cfg = dict(max_iters=_iterations)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.01, by_epoch=False, end=20),
    dict(type="CosineAnnealingLR", eta_min_ratio=0.01, by_epoch=False, begin=_iterations // 2, end=_iterations),
]
auto_scale_lr = dict(base_batch_size=4)
default_hooks = dict(checkpoint=dict(interval=500))
