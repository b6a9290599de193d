# CoAE's non-local co-attention in place of MCA.
_base_ = "../ait_voc.py"

model = dict(neck=dict(_delete_=True, type="NonLocalCoAttention", norm_cfg=dict(type="GN", num_groups=32)))
