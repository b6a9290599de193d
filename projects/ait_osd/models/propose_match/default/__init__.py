"""The default model's parts: OWL-ViT proposes, DINOv2 helps to describe, a small matcher decides, SAM 2.1 segments."""

from ait_osd.models.propose_match.default import training
from ait_osd.models.propose_match.default.embedder import OwlDinoEmbedder
from ait_osd.models.propose_match.default.mask_head import SamMaskHead
from ait_osd.models.propose_match.default.matcher import LearnedMatcher
from ait_osd.models.propose_match.default.proposer import OwlProposer

__all__ = ["LearnedMatcher", "OwlDinoEmbedder", "OwlProposer", "SamMaskHead", "training"]
