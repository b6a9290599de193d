"""Acharya et al.'s parts: a DETR with a mask head, and a Siamese network."""

from ait_osd.models.propose_match.detr_siamese.detr import MaskDETR
from ait_osd.models.propose_match.detr_siamese.detr_mask_head import DETRMaskHead
from ait_osd.models.propose_match.detr_siamese.siamese import SiameseEmbedder
from ait_osd.models.propose_match.detr_siamese.triplet_loss import CosineTripletLoss

__all__ = ["CosineTripletLoss", "DETRMaskHead", "MaskDETR", "SiameseEmbedder"]
