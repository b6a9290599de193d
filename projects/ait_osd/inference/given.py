"""The boxes that a person drew. In their own picture they are facts, to which the model's detections give way."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ait_osd.inference.encoded import EncodedImage
from ait_osd.inference.overlaps import SAME_OBJECT_IOU, doubles, overlapping, suppress_between
from ait_osd.structures.query import Query


class GivenBoxes(NamedTuple):
    """G boxes in one image, and the index of each one's query."""

    boxes: np.ndarray  # (G, 4) float64, which holds a coordinate exactly as it was given
    labels: np.ndarray

    @classmethod
    def of(cls, image: EncodedImage, queries: Sequence[Query], negative: bool = False) -> "GivenBoxes":
        """The positive or the `negative` examples that were drawn in `image`, each once for a name."""
        drawn = dict.fromkeys(
            (*origin.box, label)
            for label, query in enumerate(queries)
            for origin in query.origins
            if origin.box and origin.negative == negative and image.shows(origin.picture)
        )
        table = np.array(list(drawn), float).reshape(-1, 5)
        return cls(table[:, :4], table[:, 4].astype(int))


def further_objects(
    boxes: np.ndarray, labels: np.ndarray, given: GivenBoxes, negatives: GivenBoxes, multi_label: bool
) -> np.ndarray:
    """Which of the model's detections, sorted best first, to report beside the `given` boxes. Returns their indices.

    Under its own name, a given box replaces the model's double of it, and a negative one removes what it overlaps.
    Unless `multi_label`, an object then keeps one name: the given one, or else its best.
    """
    is_double, is_refused = np.zeros((2, len(boxes)), bool)
    for label in {*given.labels, *negatives.labels}:
        rows = np.flatnonzero(labels == label)
        is_double[rows[doubles(given.boxes[given.labels == label], boxes[rows])]] = True
        pairs = overlapping(negatives.boxes[negatives.labels == label], boxes[rows])
        is_refused[rows[[j for _, j, iou, _ in pairs if iou > SAME_OBJECT_IOU]]] = True
    rows = np.flatnonzero(~is_double & ~is_refused)
    if multi_label:
        return rows
    # A double still takes part: it lies nearer than a loosely drawn box to other names' boxes on the same object.
    order = np.concatenate([np.flatnonzero(is_double), rows])
    boxes, labels = np.concatenate([given.boxes, boxes[order]]), np.concatenate([given.labels, labels[order]])
    fixed = len(boxes) - len(rows)
    return rows[suppress_between(boxes, labels, fixed)[fixed:] == np.arange(fixed, len(boxes))]
