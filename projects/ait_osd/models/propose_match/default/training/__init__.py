"""Training the matcher: its data, its losses and the cache of frozen features."""

from .collages import Collages
from .episodes import Episodes
from .hook import CacheFeaturesHook
from .look_alikes import LookAlikes
from .shelves import Shelves
from .tiles import Tiles
