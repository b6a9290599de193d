_base_ = "pairs.py"

_coco = dict(type="NamedCocoDataset", data_root="data/coco")
_train = dict(_coco, ann_file="annotations/instances_train2017.json", data_prefix=dict(img="train2017"))
_val = dict(_coco, ann_file="annotations/instances_val2017.json", data_prefix=dict(img="val2017"))
# Our own rule. The published figures use a pool that a Mask R-CNN filtered: see docs/evaluation.md.
_pool = dict(min_side=16, min_area=32 * 32)

train_dataloader = dict(dataset=dict(source=_train, query_pool=_pool))
# The benchmark has no validation set. This only watches a part of the test set: it chooses no checkpoint.
val_dataloader = dict(dataset=dict(source=_val, query_pool=_pool, seed_by="id", indices=500))
test_dataloader = dict(dataset=dict(source=_val, query_pool=_pool, seed_by="id"))
val_evaluator = test_evaluator = dict(type="OneShotMetric", rule="coco")
