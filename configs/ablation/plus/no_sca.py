# Without SCA.
_base_ = "base.py"

model = dict(roi_head=dict(channel_attention=None))
