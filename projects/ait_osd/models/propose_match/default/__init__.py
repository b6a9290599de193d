"""The default model, which needs no training: OWL-ViT proposes, DINOv2 helps to describe, SAM 2.1 segments."""

from ait_osd.models.pretrained.owl import OwlProposer
from ait_osd.models.pretrained.sam import SamMaskHead
from ait_osd.models.propose_match.default.detector import OpenProposeAndMatch
from ait_osd.models.propose_match.default.embedder import OwlDinoEmbedder
from ait_osd.models.propose_match.default.matcher import LearnedMatcher

__all__ = ["LearnedMatcher", "OpenProposeAndMatch", "OwlDinoEmbedder", "OwlProposer", "SamMaskHead"]
