# Non-local co-attention and AIT, without SCA.
_base_ = "row3_non_local.py"

model = dict(roi_head=dict(channel_attention=None))
