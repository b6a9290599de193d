# Also COCO's images that hold none of the four unseen classes.
_base_ = ["base.py", "../../_base_/datasets/voc07_and_coco.py"]

_sources = [_base_.train_dataloader.dataset.source, _base_.coco_as_voc]
train_dataloader = dict(dataset=dict(source=_sources, strict=True, query_pool=dict(min_side=16, min_area=32 * 32)))
