# Up to two further objects pasted into each target.
_base_ = "base.py"

_pipeline = _base_.train_dataloader.dataset.pipeline
train_dataloader = dict(dataset=dict(pipeline=[*_pipeline[:3], dict(type="PasteObjects"), *_pipeline[3:]]))
