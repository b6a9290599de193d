# The paper's two-layer MLP on pooled features, without res5. The paper does not give its width.
_base_ = "../ait_voc.py"

model = dict(roi_head=dict(shared_head=None, embed_dims=1024, hidden_width=512, hidden_relu=True))
