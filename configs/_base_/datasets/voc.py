_base_ = "pairs.py"

_voc07 = dict(type="NamedVOCDataset", data_root="data/VOCdevkit/VOC2007", data_prefix=dict(sub_data_root=""))
_voc12 = dict(_voc07, data_root="data/VOCdevkit/VOC2012")
_trainval = [dict(_voc07, ann_file="ImageSets/Main/trainval.txt"), dict(_voc12, ann_file="ImageSets/Main/trainval.txt")]
_test = dict(_voc07, ann_file="ImageSets/Main/test.txt")
_split = dict(unseen=["aeroplane", "cat", "cow", "sheep"])

train_dataloader = dict(dataset=dict(source=_trainval, split=_split))
# The benchmark has no validation set. This only watches a part of the test set: it chooses no checkpoint.
val_dataloader = dict(dataset=dict(source=_test, split=_split, indices=500))
test_dataloader = dict(dataset=dict(source=_test, split=_split))
val_evaluator = test_evaluator = dict(type="OneShotMetric", rule="voc")
