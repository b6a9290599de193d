# Evaluates the default model's masks, on the images that hold the class.
_base_ = "../default.py"

test_dataloader = dict(dataset=dict(absent_classes=0, query_pool=dict(per_class=2)))
test_cfg = dict(masks=True, min_score=0.1)
