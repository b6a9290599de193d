# On a ResNet-50.
_base_ = "base.py"

model = dict(
    pretrained="timm/resnet50.a1_in1k",
    backbone=dict(depth=50),
    neck=dict(channels=1024),
    rpn_head=dict(in_channels=1024),
    roi_head=dict(
        channels=1024,
        relation=dict(channels=1024),
        channel_attention=dict(channels=1024),
        shared_head=dict(depth=50),
        embed_dims=2048,
    ),
)
optim_wrapper = dict(optimizer=dict(lr=5e-4))
