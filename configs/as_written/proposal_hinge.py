# The ranking loss with equation 10's hinge on each proposal, which the authors' code leaves out.
_base_ = "../ait_voc.py"

model = dict(roi_head=dict(loss_rank=dict(proposal_hinge=True)))
