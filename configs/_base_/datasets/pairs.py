# What the pair data sets share. A config adds each one's `source` and `split`.
train_dataloader = dict(
    batch_size=2,
    num_workers=2,
    persistent_workers=True,
    sampler=dict(type="DefaultSampler", shuffle=True),
    batch_sampler=dict(type="AspectRatioBatchSampler"),
    dataset=dict(
        type="TrainPairs",
        pipeline=[
            dict(type="LoadRGBImage"),
            dict(type="LoadAnnotations"),
            dict(type="Resize", scale=(1000, 600), keep_ratio=True, backend="pillow"),
            dict(type="RandomFlip", prob=0.5),
            dict(type="LoadQuery", flip_prob=0.5),
            dict(type="PackPairInputs"),
        ],
    ),
)
_sampler = dict(type="DefaultSampler", shuffle=False, round_up=False)
val_dataloader = dict(num_workers=2, sampler=_sampler, dataset=dict(type="TestPairs", runs=1))
test_dataloader = dict(num_workers=2, sampler=_sampler, dataset=dict(type="TestPairs", runs=5))
val_cfg = dict(type="PairValLoop")
test_cfg = dict(type="PairTestLoop")
