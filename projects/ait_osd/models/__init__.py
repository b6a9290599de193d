"""The detectors and their parts. Importing this package registers them.

MMDetection's own models take two seconds to import, and the default model needs none. So the parts that are built on
them are imported along with them, which the registry does for the first name that it does not know yet.
"""

from importlib import import_module

from wrapt import register_post_import_hook

from ait_osd.structures.query import Patch, Query
from . import baseline, propose_match
from .base import OneShotDetector
from .propose_match import Proposals


def _import_with(trigger: str, package: str) -> None:
    register_post_import_hook(lambda _: import_module(package, __name__), trigger)


_import_with("mmdet.models", ".ait")
_import_with("mmdet.models", ".propose_match.detr_siamese")
_import_with("ait_osd.engine", ".propose_match.default.training")
