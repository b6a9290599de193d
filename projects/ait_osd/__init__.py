"""One-shot object detection: show one example of an object, find every other one.

Importing the package is instant. PyTorch and MMDetection load on first use of a name below.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ait_osd import compat
from ait_osd.errors import InputError

if TYPE_CHECKING:
    from ait_osd.inference import OneShotInferencer
    from ait_osd.io.labels.readers.any_format import read_labels
    from ait_osd.io.video import read_video
    from ait_osd.labelling.evaluating import evaluate
    from ait_osd.labelling.running import label
    from ait_osd.structures.detections import Detections

__version__ = "0.2.0"
__all__ = ["Detections", "InputError", "OneShotInferencer", "evaluate", "label", "read_labels", "read_video"]
_MODULES = {
    "Detections": "structures.detections",
    "OneShotInferencer": "inference",
    "evaluate": "labelling.evaluating",
    "label": "labelling.running",
    "read_labels": "io.labels.readers.any_format",
    "read_video": "io.video",
}

compat.install()


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(import_module(f"ait_osd.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
