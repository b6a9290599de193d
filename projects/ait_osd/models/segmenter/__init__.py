"""The propose-and-match family: Acharya et al.'s DETR with a mask head and a Siamese network."""

from ait_osd.models.segmenter.cosine_matcher import CosineMatcher
from ait_osd.models.segmenter.detector import ProposeAndMatch
from ait_osd.models.segmenter.detr import MaskDETR
from ait_osd.models.segmenter.detr_mask_head import DETRMaskHead
from ait_osd.models.segmenter.parts import Proposals
from ait_osd.models.segmenter.siamese import SiameseEmbedder
from ait_osd.models.segmenter.triplet_loss import CosineTripletLoss

__all__ = [
    "CosineMatcher",
    "CosineTripletLoss",
    "DETRMaskHead",
    "MaskDETR",
    "Proposals",
    "ProposeAndMatch",
    "SiameseEmbedder",
]
