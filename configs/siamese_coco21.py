# The paper's Siamese network, on crops of its 21 classes. COCO's other 59 are held out.
_base_ = ["_base_/models/siamese_r50.py", "_base_/models/detr_r50.py", "_base_/runtime.py"]

model = _base_.siamese

_coco = dict(type="NamedCocoDataset", data_root="data/coco")
_train = dict(_coco, ann_file="annotations/instances_train2017.json", data_prefix=dict(img="train2017"))
_val = dict(_coco, ann_file="annotations/instances_val2017.json", data_prefix=dict(img="val2017"))
_crops = dict(split=dict(seen=_base_.detr.classes), query_pool=dict(min_side=16, min_area=32 * 32))
_in_order = dict(batch_size=16, num_workers=2, sampler=dict(type="DefaultSampler", shuffle=False, round_up=False))

train_dataloader = dict(
    batch_size=32,
    num_workers=2,
    sampler=dict(type="InfiniteSampler"),
    dataset=dict(
        _crops,
        type="Triplets",
        source=_train,
        part=(0.0, 0.85),
        pipeline=[dict(type="AugmentCrop", degrees=15, horizontal_flip=0.5, vertical_flip=0.5)],
    ),
)
# The rest of the training images choose the checkpoint and the threshold.
val_dataloader = dict(_in_order, dataset=dict(_crops, type="Crops", source=_train, part=(0.85, 1.0), per_class=20))
test_dataloader = dict(_in_order, dataset=dict(_crops, type="Crops", source=_val, per_class=40))
val_evaluator = test_evaluator = dict(type="PairAccuracyMetric", threshold=0.7)

# 80 passes over the paper's 210 images are 525 batches.
train_cfg = dict(type="QuickResumeLoop", max_iters=525, val_interval=75)
val_cfg, test_cfg = dict(type="ValLoop"), dict(type="TestLoop")
optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="Adam", lr=1e-4),
    paramwise_cfg=dict(custom_keys={"backbone": dict(lr_mult=0.1)}),
)
auto_scale_lr = dict(enable=False, base_batch_size=32)
default_hooks = dict(logger=dict(interval=25), checkpoint=dict(by_epoch=False, interval=75, save_best="seen_auc"))
log_processor = dict(by_epoch=False, window_size=25)
