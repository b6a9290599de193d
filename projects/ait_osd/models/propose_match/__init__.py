"""Detectors that propose boxes without the query, and then match them to it."""

from ait_osd.models.propose_match import default, detr_siamese
from ait_osd.models.propose_match.cosine_matcher import CosineMatcher
from ait_osd.models.propose_match.detector import ProposeAndMatch
from ait_osd.models.propose_match.parts import Proposals

__all__ = ["CosineMatcher", "Proposals", "ProposeAndMatch", "default", "detr_siamese"]
