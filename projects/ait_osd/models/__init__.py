"""The detectors and their parts. Importing this package registers them."""

from ait_osd.models import ait, baseline, default, segmenter
from ait_osd.models.contract import OneShotDetector, Query
from ait_osd.models.patches import Patch

__all__ = ["OneShotDetector", "Patch", "Query", "ait", "baseline", "default", "segmenter"]
