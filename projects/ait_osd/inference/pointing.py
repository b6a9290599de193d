"""Which detection a person means by a click."""

from collections.abc import Sequence

import numpy as np

from ait_osd.structures.detections import Detections

_LEAST_SCORE = 1e-3  # so that among boxes without a score, the one that is centred on the click wins


def box_at_point(found: Detections, point: Sequence[float]) -> list[float] | None:
    """The best of the boxes around (x, y). One counts the less, the nearer the point is to its edge."""
    starts, stops = found.boxes[:, :2], found.boxes[:, 2:]
    off_centre = np.abs(2 * np.array(point) - starts - stops) / (stops - starts).clip(min=1)
    worth = (found.scores + _LEAST_SCORE) * (1 - off_centre**2).clip(min=0).prod(1)
    return found.boxes[worth.argmax()].tolist() if worth.any() else None
