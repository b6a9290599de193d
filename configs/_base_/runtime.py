custom_imports = dict(imports=["ait_osd.engine"])
runner_type = "OneShotRunner"
default_scope = "mmdet"

default_hooks = dict(
    logger=dict(type="LoggerHook", interval=50),
    checkpoint=dict(type="CheckpointHook", interval=1, max_keep_ckpts=2, rule="greater"),
    finite_loss=dict(type="FiniteLossHook"),
    visualization=dict(type="DrawPairsHook"),
)
visualizer = dict(
    type="DetLocalVisualizer",
    name="visualizer",
    vis_backends=[dict(type="LocalVisBackend"), dict(type="TensorboardVisBackend")],
)
log_processor = dict(window_size=50, by_epoch=True)
env_cfg = dict(mp_cfg=dict(mp_start_method="fork", opencv_num_threads=0), dist_cfg=dict(backend="nccl"))
randomness = dict(seed=0, diff_rank_seed=True)
