# Non-local co-attention and co-excitation: CoAE.
_base_ = "row2_no_sca.py"

model = dict(roi_head=dict(relation=dict(_delete_=True, type="CoExcitation")))
