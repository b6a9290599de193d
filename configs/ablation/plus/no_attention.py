# Without SCA, the transformer and MCA: the query acts through the cosine alone.
_base_ = "no_sca.py"

model = dict(neck=None, roi_head=dict(relation=None))
