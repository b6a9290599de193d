_base_ = "coco.py"

_unseen = [
    "person", "airplane", "boat", "parking meter", "dog", "elephant", "backpack",
    "suitcase", "sports ball", "skateboard", "wine glass", "spoon", "sandwich", "hot dog",
    "chair", "dining table", "mouse", "microwave", "refrigerator", "scissors",
]  # fmt: skip
train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(split=dict(unseen=_unseen)))
