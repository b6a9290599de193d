# MCA by equations 2 to 5, where the authors' code has SPA in a residual block.
_base_ = "../ait_voc.py"

model = dict(neck=dict(type="ConcatenatedCoAttention"))
