# AIT with every class seen: the place to start for your own COCO-format data.
_base_ = [
    "_base_/models/ait_r50_coco.py",
    "_base_/datasets/coco.py",
    "_base_/schedules/sgd_20e.py",
    "_base_/runtime.py",
]
