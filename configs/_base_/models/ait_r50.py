_frozen_bn = dict(type="BN", requires_grad=False)

model = dict(
    type="SiameseRCNN",
    pretrained="timm/resnet50.tv_in1k",
    query_size=128,
    data_preprocessor=dict(
        type="DetDataPreprocessor",
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        pad_size_divisor=32,  # cuDNN plans its convolutions anew for each size
        non_blocking=True,
    ),
    backbone=dict(
        type="ResNet",
        depth=50,
        num_stages=3,
        strides=(1, 2, 2),
        dilations=(1, 1, 1),
        out_indices=(2,),
        frozen_stages=0,
        norm_cfg=_frozen_bn,
        norm_eval=True,
        style="pytorch",
    ),
    neck=dict(type="MultiHeadCoAttention", channels=1024, width=512),
    rpn_head=dict(
        type="BatchedRPNHead",
        in_channels=1024,
        feat_channels=512,
        anchor_generator=dict(
            type="AnchorGenerator", scales=[8, 16, 32], ratios=[0.5, 1.0, 2.0], strides=[16], center_offset=0.5
        ),
        bbox_coder=dict(type="DeltaXYWHBBoxCoder"),
        loss_cls=dict(type="CrossEntropyLoss", use_sigmoid=False),
        loss_bbox=dict(type="SmoothL1Loss", beta=1 / 9),
    ),
    roi_head=dict(
        type="SiameseRoIHead",
        relation=dict(type="AdaptiveImageTransformer", channels=1024, width=512, hidden_width=2048),
        channel_attention=dict(type="SelectiveChannelAttention", channels=1024),
        shared_head=dict(type="ResLayer", depth=50, stage=3, stride=2, norm_cfg=_frozen_bn, style="pytorch"),
        embed_dims=2048,
        bbox_coder=dict(type="DeltaXYWHBBoxCoder", target_stds=[0.1, 0.1, 0.2, 0.2]),
        loss_cls=dict(type="CrossEntropyLoss"),
        loss_bbox=dict(type="SmoothL1Loss", beta=1.0),
        loss_rank=dict(type="MarginRankingLoss", same_margin=0.3, different_margin=0.7, loss_weight=3.0),
    ),
    train_cfg=dict(
        rpn=dict(
            assigner=dict(
                type="MaxIoUAssigner", pos_iou_thr=0.7, neg_iou_thr=0.3, min_pos_iou=1e-6, ignore_iof_thr=0.5
            ),
            sampler=dict(type="RandomSampler", num=256, pos_fraction=0.5, add_gt_as_proposals=False),
            allowed_border=0,
            pos_weight=-1,
        ),
        rpn_proposal=dict(nms_pre=12000, nms=dict(type="nms", iou_threshold=0.7), max_per_img=2000, min_bbox_size=0),
        rcnn=dict(
            assigner=dict(
                type="MaxIoUAssigner", pos_iou_thr=0.5, neg_iou_thr=0.5, match_low_quality=False, ignore_iof_thr=0.5
            ),
            num_rois=128,
            object_fraction=0.25,
        ),
    ),
    test_cfg=dict(
        scale=(1000, 600),
        rpn=dict(nms_pre=6000, nms=dict(type="nms", iou_threshold=0.7), max_per_img=300, min_bbox_size=0),
        nms_iou=0.3,
        threshold=0.5,  # for `detect` and drawing; AP takes every score
        pairs_per_batch=4,
    ),
)
