# AIT+ on a ResNet-18 at a shorter side of 256: it learns on 2 CPU cores.
_base_ = ["ait_voc07_tiny.py", "_base_/ait_plus.py"]

model = _base_.plus.model
model.roi_head.channels = 256
model.train_cfg.rpn_proposal = dict(nms_pre=1000, max_per_img=150)
train_dataloader = _base_.plus.train_dataloader
optim_wrapper = dict(optimizer=dict(lr=1e-3))
