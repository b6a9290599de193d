# A class-agnostic DETR, from ImageNet weights, on the seen classes of a COCO split: it has no label of the unseen.
_base_ = [
    "_base_/models/detr_r50.py",
    "_base_/datasets/coco_split1.py",
    "_base_/datasets/detr_pipelines.py",
    "_base_/schedules/detr_adamw.py",
    "_base_/runtime.py",
]

model = dict(_base_.detr, classes=None, pretrained=None, pretrained_backbone="timm/resnet50.tv_in1k")

train_dataloader = dict(dataset=dict(pipeline=_base_.boxes_pipeline, query_pool=None))
_test = _base_.test_dataloader.dataset
_images = dict(type="SplitDataset", source=_test.source, split=_test.split, pipeline=_base_.test_pipeline)
val_dataloader = test_dataloader = dict(dataset=dict(_images, _delete_=True))
val_evaluator = test_evaluator = dict(_delete_=True, type="ProposalRecallMetric")

val_cfg, test_cfg = dict(type="ValLoop"), dict(type="TestLoop")
param_scheduler = [dict(type="MultiStepLR", milestones=[100], gamma=0.1)]
default_hooks = dict(visualization=dict(type="DetVisualizationHook"))
