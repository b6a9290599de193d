"""The detectors and their parts. Importing this package registers them."""

from ait_osd.structures.query import Patch, Query
from . import ait, baseline, propose_match
from .base import OneShotDetector
from .propose_match import Proposals
