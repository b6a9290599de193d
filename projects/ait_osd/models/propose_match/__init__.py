"""Detectors that propose boxes without the query, and then match them to it."""

from . import default
from .cosine_matcher import CosineMatcher
from .detector import ProposeAndMatch
from .parts import Proposals
