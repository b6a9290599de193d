# CoAE at the tiny size, trained with AIT's recipe.
_base_ = "ait_voc07_tiny.py"

model = dict(
    neck=dict(
        _delete_=True, type="NonLocalCoAttention", channels=256, width=128, norm_cfg=dict(type="GN", num_groups=32)
    ),
    roi_head=dict(relation=dict(_delete_=True, type="CoExcitation", channels=256), channel_attention=None),
)
