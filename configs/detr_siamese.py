# DETR proposes, a Siamese ResNet-50 matches. As it stands it needs hub weights alone, and SAM gives its masks.
# "Unseen" here means unseen by the embedder. No COCO class is unseen to the hub's DETR.
_base_ = [
    "_base_/models/detr_r50.py",
    "_base_/models/siamese_r50.py",
    "_base_/datasets/coco.py",
    "_base_/datasets/coco_classes.py",
    "_base_/runtime.py",
]

model = dict(
    type="ProposeAndMatch",
    proposer=dict(_base_.detr, classes=_base_.coco_classes),  # cut down to the paper's 21, it proposes little else
    embedder=_base_.siamese,
    matcher=dict(type="CosineMatcher", min_cosine=0.7, min_objectness=0.5),
    fallback_mask_head=dict(type="SamMaskHead", source="facebook/sam2.1-hiera-tiny"),
)

test_dataloader = dict(dataset=dict(split=dict(seen=_base_.detr.classes), absent_classes="all", wrong_query=True))
test_cfg = dict(masks=False)
train_dataloader = val_dataloader = val_evaluator = val_cfg = None
