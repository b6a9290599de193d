_base_ = "coco.py"

_unseen = [
    "car", "train", "fire hydrant", "bird", "sheep", "zebra", "handbag",
    "skis", "baseball bat", "tennis racket", "fork", "banana", "broccoli", "donut",
    "potted plant", "tv", "keyboard", "toaster", "clock", "hair drier",
]  # fmt: skip
train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(split=dict(unseen=_unseen)))
