"""The detectors and their parts. Importing this package registers them."""

from ait_osd.models import ait, baseline, propose_match
from ait_osd.models.base import OneShotDetector
from ait_osd.models.propose_match import Proposals
from ait_osd.structures.patch import Patch
from ait_osd.structures.query import Query

__all__ = ["OneShotDetector", "Patch", "Proposals", "Query", "ait", "baseline", "propose_match"]
