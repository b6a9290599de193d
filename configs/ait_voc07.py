# AIT at full size on three lists cut from VOC 2007 trainval: see docs/data.md.
_base_ = "ait_voc.py"

_voc07 = _base_.test_dataloader.dataset.source
train_dataloader = dict(dataset=dict(source=dict(_voc07, ann_file="ImageSets/Main/osd_train.txt", _delete_=True)))
val_dataloader = dict(dataset=dict(source=dict(ann_file="ImageSets/Main/osd_tune.txt"), indices=None))
test_dataloader = dict(dataset=dict(source=dict(ann_file="ImageSets/Main/osd_val.txt"), wrong_query=True))
default_hooks = dict(checkpoint=dict(save_best="seen_mAP"))
