# Targets at random scales, and cropped.
_base_ = "base.py"

_load, _annotate, _resize, *_rest = _base_.train_dataloader.dataset.pipeline
_jitter = dict(_resize, type="RandomResize", ratio_range=(0.7, 1.5))
_crop = dict(type="RandomCrop", crop_size=(352, 352))
train_dataloader = dict(dataset=dict(pipeline=[_load, _annotate, _jitter, _crop, *_rest]))
