# The tiny AIT+ on a frozen DINOv2, which has seen the "unseen" classes, though without their labels.
_base_ = "ait_plus_voc07_tiny.py"

model = dict(
    pretrained=None,
    query_size=98,
    backbone=dict(_delete_=True, type="DinoBackbone", source="facebook/dinov2-small"),
    neck=dict(channels=384),
    rpn_head=dict(in_channels=384, anchor_generator=dict(strides=[14], scales=[2.3, 4, 7, 10, 16])),
    roi_head=dict(
        stride=14,
        channels=384,
        relation=dict(channels=384),
        channel_attention=dict(channels=384),
        shared_head=None,
        embed_dims=384,
    ),
)
