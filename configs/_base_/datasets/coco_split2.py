_base_ = "coco.py"

_unseen = [
    "bicycle", "bus", "traffic light", "bench", "horse", "bear", "umbrella",
    "frisbee", "kite", "surfboard", "cup", "bowl", "orange", "pizza",
    "couch", "toilet", "remote", "oven", "book", "teddy bear",
]  # fmt: skip
train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(split=dict(unseen=_unseen)))
