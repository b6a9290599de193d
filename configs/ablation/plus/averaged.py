# A moving average of the weights over about 100 steps.
_base_ = "base.py"

custom_hooks = [dict(type="EMAHook", momentum=0.01, update_buffers=True)]
