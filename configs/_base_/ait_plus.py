# What turns an AIT config into AIT+. Two bases may not set one key, so a config applies these itself.
plus = dict(
    model=dict(
        query_size=112,  # 7 x 7 cells, like a proposal
        stretch_query=True,
        backbone=dict(frozen_stages=3),
        neck=dict(skip=True),
        roi_head=dict(type="GatedRoIHead", relation=dict(skip=True), channel_attention=dict(skip=True), loss_rank=None),
        # Half the RoIs are on objects, and the rest come from the better proposals.
        train_cfg=dict(rcnn=dict(object_fraction=0.5), rpn_proposal=dict(max_per_img=900)),
    ),
    train_dataloader=dict(dataset=dict(absent_fraction=0.5)),
    optim_wrapper=dict(optimizer=dict(_delete_=True, type="AdamW", lr=2.5e-4, weight_decay=1e-4)),
)
