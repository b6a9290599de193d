# A linear layer on the mean of a frozen DINOv2's patches. Padding would be a part of that mean, so crops are stretched.
siamese_dino = dict(
    type="SiameseEmbedder",
    backbone=dict(type="DinoBackbone", source="facebook/dinov2-small"),
    mean=[123.675, 116.28, 103.53],
    std=[58.395, 57.12, 57.375],
    crop_size=168,
    stretch_crops=True,
    projection=384,
    loss=dict(type="CosineTripletLoss", margin=0.5, mining=True),
)
