# Makes the shipped matcher, by fine-tuning that of release 0.1.0: see docs/default.md.
_base_ = "from_scratch.py"

model = dict(matcher=dict(weights="work_dirs/matcher_0.1.0.safetensors"))
optim_wrapper = dict(optimizer=dict(lr=1e-3))
train_cfg = dict(max_epochs=3)
