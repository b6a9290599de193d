# The default model, which needs no training. Training it fine-tunes the shipped matcher: see docs/default.md.
_base_ = ["_base_/datasets/coco.py", "_base_/runtime.py"]

# Each `source` is a name on huggingface.co, or a folder.
model = dict(
    type="ProposeAndMatch",
    proposer=dict(type="OwlProposer", source="google/owlvit-base-patch32"),
    embedder=dict(type="OwlDinoEmbedder", source="facebook/dinov2-small"),
    matcher=dict(type="LearnedMatcher", weights="shipped", threshold=0.6),
    mask_head=dict(type="SamMaskHead", source="facebook/sam2.1-hiera-tiny", size=896),
)

train_dataloader = dict(
    _delete_=True,
    batch_size=2,
    sampler=dict(type="DefaultSampler", shuffle=True),
    dataset=dict(
        type="Episodes",
        source=_base_.train_dataloader.dataset.source,
        query_pool=dict(min_side=12, min_area=24 * 24, per_class=30),
        cache="work_dirs/feature_cache",
        min_items=100,
    ),
)
custom_hooks = [dict(type="CacheFeaturesHook")]
train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=5)
optim_wrapper = dict(
    optimizer=dict(type="AdamW", lr=5e-4, weight_decay=0.05, fused=True), clip_grad=dict(max_norm=5, foreach=True)
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.02, by_epoch=False, end=50),
    dict(type="CosineAnnealingLR", eta_min_ratio=0.01, convert_to_iter_based=True),
]
default_hooks = dict(logger=dict(interval=200))
log_processor = dict(window_size=200)
val_dataloader = val_evaluator = val_cfg = None

# Bare crops from other images, and every class asked of every image.
test_dataloader = dict(
    num_workers=0,
    dataset=dict(runs=1, other_images=True, absent_classes="all", query_pool=dict(per_class=6)),
)
test_cfg = dict(bare_queries=True)
test_evaluator = dict(type="DecisionMetric")
