# Under its own key, since it is the `model` of some configs and the `model.proposer` of others.
_attention = dict(embed_dims=256, num_heads=8, dropout=0.1, batch_first=True)
_ffn = dict(embed_dims=256, feedforward_channels=2048, ffn_drop=0.1)

detr = dict(
    type="MaskDETR",
    pretrained="facebook/detr-resnet-50",
    classes=[
        "person", "bicycle", "car", "airplane", "bus", "fire hydrant", "cat", "dog", "horse", "cow", "elephant",
        "bear", "cup", "apple", "orange", "hot dog", "pizza", "chair", "couch", "keyboard", "clock",
    ],
    num_queries=100,
    data_preprocessor=dict(type="DetDataPreprocessor", mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375]),
    backbone=dict(type="ResNet", depth=50, frozen_stages=1, norm_cfg=dict(type="BN", requires_grad=False)),
    neck=dict(type="ChannelMapper", in_channels=[2048], out_channels=256, kernel_size=1, act_cfg=None),
    encoder=dict(num_layers=6, layer_cfg=dict(self_attn_cfg=_attention, ffn_cfg=_ffn)),
    decoder=dict(num_layers=6, layer_cfg=dict(self_attn_cfg=_attention, cross_attn_cfg=_attention, ffn_cfg=_ffn)),
    positional_encoding=dict(num_feats=128, normalize=True),
    bbox_head=dict(
        type="DETRHead",
        loss_cls=dict(type="CrossEntropyLoss", class_weight=1.0, bg_cls_weight=0.1),
        loss_bbox=dict(type="L1Loss", loss_weight=5.0),
        loss_iou=dict(type="GIoULoss", loss_weight=2.0),
    ),
    train_cfg=dict(
        assigner=dict(
            type="HungarianAssigner",
            match_costs=[
                dict(type="ClassificationCost", weight=1.0),
                dict(type="BBoxL1Cost", weight=5.0, box_format="xywh"),
                dict(type="IoUCost", iou_mode="giou", weight=2.0),
            ],
        )
    ),
    test_cfg=dict(scale=(1333, 800), score_thr=0.05),
)  # fmt: skip
