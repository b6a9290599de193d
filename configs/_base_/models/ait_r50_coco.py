_base_ = "ait_r50.py"

model = dict(rpn_head=dict(anchor_generator=dict(scales=[4, 8, 16, 32])))
