# Under its own key, since it is the `model` of some configs and the `model.embedder` of others.
siamese = dict(
    type="SiameseEmbedder",
    pretrained="timm/resnet50.tv_in1k",
    backbone=dict(type="ResNet", depth=50, out_indices=(3,), norm_cfg=dict(type="BN", requires_grad=False)),
    mean=[123.675, 116.28, 103.53],
    std=[58.395, 57.12, 57.375],
    crop_size=224,
    loss=dict(type="CosineTripletLoss", margin=2.0),
)
