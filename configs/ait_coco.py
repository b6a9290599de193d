# AIT on COCO with all 80 classes seen: the base of the four splits.
_base_ = ["_base_/models/ait_r50.py", "_base_/datasets/coco.py", "_base_/schedules/sgd_20e.py", "_base_/runtime.py"]

model = dict(rpn_head=dict(anchor_generator=dict(scales=[4, 8, 16, 32])))
