"""One-shot object detection: show one example of an object, find every other one.

Importing the package is instant. PyTorch and MMDetection load on first use of a name below.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ait_osd import compat
from ait_osd.errors import InputError

if TYPE_CHECKING:
    from ait_osd.inference import Detections, OneShotInferencer

__version__ = "0.1.0"
__all__ = ["Detections", "InputError", "OneShotInferencer"]

compat.install()


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module("ait_osd.inference"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
