"""The default model, which needs no training: OWL-ViT proposes, DINOv2 helps to describe, SAM 2.1 segments."""

from ait_osd.models.default.detector import OpenProposeAndMatch
from ait_osd.models.default.embedder import OwlDinoEmbedder
from ait_osd.models.default.matcher import LearnedMatcher
from ait_osd.models.default.owl import OwlProposer
from ait_osd.models.default.sam import SamMaskHead

__all__ = ["LearnedMatcher", "OpenProposeAndMatch", "OwlDinoEmbedder", "OwlProposer", "SamMaskHead"]
