# CoAE at full size on the small VOC lists, trained with AIT's recipe.
_base_ = "ait_voc07.py"

model = dict(
    neck=dict(_delete_=True, type="NonLocalCoAttention", norm_cfg=dict(type="GN", num_groups=32)),
    roi_head=dict(relation=dict(_delete_=True, type="CoExcitation"), channel_attention=None),
)
