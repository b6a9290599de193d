"""Training the matcher: its data, its losses and the cache of frozen features."""

from .collages import Collages
from .episodes import Episodes
from .hook import CacheFeaturesHook
from .shelves import Shelves
