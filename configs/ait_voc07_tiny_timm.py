# The tiny AIT on one of timm's networks, with two layers in the encoder and in the decoder.
_base_ = "ait_voc07_tiny.py"

model = dict(
    pretrained=None,
    # The channels below, and in the neck and the RPN, must be those of its map at stride 16.
    backbone=dict(_delete_=True, type="TimmBackbone", source="timm/resnet18.a1_in1k"),
    roi_head=dict(relation=dict(num_layers=2), shared_head=None, embed_dims=256),
)
