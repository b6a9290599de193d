"""The default model's parts: OWL-ViT proposes, DINOv2 helps to describe, a small matcher decides, SAM 2.1 segments."""

from .embedder import OwlDinoEmbedder
from .mask_head import SamMaskHead
from .matcher import LearnedMatcher
from .proposer import OwlProposer
