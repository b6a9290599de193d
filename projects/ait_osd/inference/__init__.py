"""Running a trained detector on people's own pictures."""

from .encoded import EncodedImage
from .inferencer import OneShotInferencer
