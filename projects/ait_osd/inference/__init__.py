"""Running a trained detector on people's own pictures."""

from ait_osd.inference.encoded import EncodedImage
from ait_osd.inference.inferencer import OneShotInferencer

__all__ = ["EncodedImage", "OneShotInferencer"]
