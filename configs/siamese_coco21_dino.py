# A projection on a frozen DINOv2. Its rate is low, so as to keep what DINOv2 knows of the held-out classes.
_base_ = ["siamese_coco21_mining.py", "_base_/models/siamese_dino.py"]

_iterations = 150

model = dict(_base_.siamese_dino, _delete_=True)
train_dataloader = dict(batch_size=32)
test_evaluator = val_evaluator = dict(threshold=0.19)

train_cfg = dict(max_iters=_iterations, val_interval=_iterations)
optim_wrapper = dict(optimizer=dict(lr=5e-4))
param_scheduler = [dict(type="CosineAnnealingLR", eta_min_ratio=0.01, by_epoch=False, end=_iterations)]
auto_scale_lr = dict(base_batch_size=32)
default_hooks = dict(checkpoint=dict(interval=_iterations, save_best=None))
