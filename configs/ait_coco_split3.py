_base_ = [
    "_base_/models/ait_r50_coco.py",
    "_base_/datasets/coco_split3.py",
    "_base_/schedules/sgd_20e.py",
    "_base_/runtime.py",
]
