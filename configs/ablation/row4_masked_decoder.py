# Non-local co-attention, AIT-MSPA and SCA.
_base_ = "row3_non_local.py"

model = dict(roi_head=dict(relation=dict(causal=True)))
