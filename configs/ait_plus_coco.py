_base_ = ["ait_coco.py", "_base_/ait_plus.py"]

model = _base_.plus.model
train_dataloader = _base_.plus.train_dataloader
optim_wrapper = _base_.plus.optim_wrapper
