# The DETR of the DETR + Siamese paper: boxes of 21 COCO classes, fine-tuned from the hub's COCO model.
# It can be tested without a checkpoint. No COCO class is unseen to these weights.
_base_ = [
    "_base_/models/detr_r50.py",
    "_base_/datasets/detr_pipelines.py",
    "_base_/schedules/detr_adamw.py",
    "_base_/runtime.py",
]

model = _base_.detr

_coco = dict(type="NamedCocoDataset", data_root="data/coco", metainfo=dict(classes=model.classes))
train_dataloader = dict(
    batch_size=2,
    num_workers=2,
    sampler=dict(type="DefaultSampler", shuffle=True),
    batch_sampler=dict(type="AspectRatioBatchSampler"),
    dataset=dict(
        _coco,
        ann_file="annotations/instances_train2017.json",
        data_prefix=dict(img="train2017"),
        filter_cfg=dict(filter_empty_gt=True),
        pipeline=_base_.boxes_pipeline,
    ),
)
val_dataloader = test_dataloader = dict(
    num_workers=2,
    sampler=dict(type="DefaultSampler", shuffle=False, round_up=False),
    dataset=dict(
        _coco,
        ann_file="annotations/instances_val2017.json",
        data_prefix=dict(img="val2017"),
        test_mode=True,
        pipeline=_base_.test_pipeline,
    ),
)
val_evaluator = test_evaluator = dict(type="NamedCocoMetric", ann_file="data/coco/annotations/instances_val2017.json")

train_cfg = dict(max_epochs=131)
val_cfg, test_cfg = dict(type="ValLoop"), dict(type="TestLoop")
optim_wrapper = dict(optimizer=dict(lr=1e-5))
default_hooks = dict(visualization=dict(type="DetVisualizationHook"))
