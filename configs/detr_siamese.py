# DETR proposes, a Siamese ResNet-50 matches. As it stands it gives boxes from hub weights alone.
# "Unseen" here means unseen by the embedder. No COCO class is unseen to the hub's DETR.
_base_ = ["_base_/models/detr_r50.py", "_base_/models/siamese_r50.py", "_base_/datasets/coco.py", "_base_/runtime.py"]

# All that the hub's DETR knows: cut down to the paper's 21 classes, it proposes almost nothing else.
_classes = [
    "person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat", "traffic light",
    "fire hydrant", "stop sign", "parking meter", "bench", "bird", "cat", "dog", "horse", "sheep", "cow", "elephant",
    "bear", "zebra", "giraffe", "backpack", "umbrella", "handbag", "tie", "suitcase", "frisbee", "skis", "snowboard",
    "sports ball", "kite", "baseball bat", "baseball glove", "skateboard", "surfboard", "tennis racket", "bottle",
    "wine glass", "cup", "fork", "knife", "spoon", "bowl", "banana", "apple", "sandwich", "orange", "broccoli",
    "carrot", "hot dog", "pizza", "donut", "cake", "chair", "couch", "potted plant", "bed", "dining table", "toilet",
    "tv", "laptop", "mouse", "remote", "keyboard", "cell phone", "microwave", "oven", "toaster", "sink",
    "refrigerator", "book", "clock", "vase", "scissors", "teddy bear", "hair drier", "toothbrush",
]  # fmt: skip
model = dict(
    type="ProposeAndMatch",
    proposer=dict(_base_.detr, classes=_classes),
    embedder=_base_.siamese,
    matcher=dict(type="CosineMatcher", min_cosine=0.7, min_objectness=0.5),
)

test_dataloader = dict(dataset=dict(split=dict(seen=_base_.detr.classes), absent_classes="all", wrong_query=True))
test_cfg = dict(masks=False)
train_dataloader = val_dataloader = val_evaluator = val_cfg = None
