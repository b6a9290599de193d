# The paper's 10 epochs, each of which lists an image twice: as it is, and mirrored.
train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=20, val_interval=2)
optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="SGD", lr=0.01, momentum=0.9, weight_decay=1e-4),
    paramwise_cfg=dict(custom_keys={".bias": dict(decay_mult=0.0)}),
    clip_grad=dict(max_norm=10),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.001, by_epoch=False, end=500),
    dict(type="MultiStepLR", milestones=[8, 16], gamma=0.1),
]
auto_scale_lr = dict(enable=False, base_batch_size=8)  # 4 processes of 2 pairs
