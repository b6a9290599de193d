_base_ = "coco.py"

_unseen = [
    "motorcycle", "truck", "stop sign", "cat", "cow", "giraffe", "tie",
    "snowboard", "baseball glove", "bottle", "knife", "apple", "carrot", "cake",
    "bed", "laptop", "cell phone", "sink", "vase", "toothbrush",
]  # fmt: skip
train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(split=dict(unseen=_unseen)))
