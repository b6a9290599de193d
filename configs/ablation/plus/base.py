# The tiny AIT+ for 8,000 pairs in batches that suit a GPU, scored on osd_tune.txt at the end.
_base_ = "../../ait_plus_voc07_tiny.py"

_iterations = 500

model = dict(test_cfg=dict(pairs_per_batch=16))
train_dataloader = dict(batch_size=16)
val_dataloader = dict(dataset=dict(runs=2, wrong_query=True))
train_cfg = dict(max_iters=_iterations, val_interval=_iterations)
optim_wrapper = dict(optimizer=dict(lr=2e-3))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.01, by_epoch=False, end=50),
    dict(type="CosineAnnealingLR", eta_min_ratio=0.01, by_epoch=False, begin=50, end=_iterations),
]
default_hooks = dict(checkpoint=dict(interval=_iterations, save_best=None))
