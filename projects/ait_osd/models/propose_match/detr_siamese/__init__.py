"""Acharya et al.'s parts: a DETR with a mask head, and a Siamese network."""

from .detr import MaskDETR
from .detr_mask_head import DETRMaskHead
from .siamese import SiameseEmbedder
from .triplet_loss import CosineTripletLoss
