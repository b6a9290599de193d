"""Training the matcher: its data, its losses and the cache of frozen features."""

from ait_osd.models.propose_match.default.training.collages import Collages
from ait_osd.models.propose_match.default.training.episodes import Episodes
from ait_osd.models.propose_match.default.training.hook import CacheFeaturesHook
from ait_osd.models.propose_match.default.training.shelves import Shelves

__all__ = ["CacheFeaturesHook", "Collages", "Episodes", "Shelves"]
