"""The boxes that a person drew. In their own picture they are facts, to which the model's detections give way."""

from collections.abc import Sequence

import numpy as np

from ait_osd.structures.detections import Detections
from ait_osd.structures.query import Query
from .encoded import EncodedImage
from .overlaps import SAME_OBJECT_IOU, doubles, overlapping, suppress_between


def given_boxes(image: EncodedImage, queries: Sequence[Query], negative: bool = False) -> Detections:
    """The positive or the `negative` examples that were drawn in `image`, each once for a name."""
    drawn = {
        (origin.box, class_id): origin.ignored
        for class_id, query in enumerate(queries)
        for origin in query.origins
        if origin.box and origin.negative == negative and image.shows(origin.picture)
    }
    names = [query.name for query in queries]
    given = Detections.labelled([box for box, _ in drawn], [class_id for _, class_id in drawn], names, image.size)
    return given.ignoring([row for row, ignored in enumerate(drawn.values()) if ignored])


def is_fully_labelled(image: EncodedImage, query: Query) -> bool:
    """Whether a person has given every object of this name in `image`."""
    return any(origin.complete and image.shows(origin.picture) for origin in query.origins)


def further_objects(
    boxes: np.ndarray, labels: np.ndarray, given: Detections, negatives: Detections, multi_label: bool
) -> np.ndarray:
    """Which of the model's detections, sorted best first, to report beside the `given` boxes. Returns their indices.

    Under its own name, a given box replaces the model's double of it, and a negative one removes what it overlaps.
    Unless `multi_label`, an object then keeps one name: the given one, or else its best.
    """
    is_double, is_refused = np.zeros((2, len(boxes)), bool)
    for label in {*given.class_ids, *negatives.class_ids}:
        rows = np.flatnonzero(labels == label)
        is_double[rows[doubles(given.boxes[given.class_ids == label], boxes[rows])]] = True
        pairs = overlapping(negatives.boxes[negatives.class_ids == label], boxes[rows])
        is_refused[rows[[j for _, j, iou, _ in pairs if iou > SAME_OBJECT_IOU]]] = True
    rows = np.flatnonzero(~is_double & ~is_refused)
    if multi_label:
        return rows
    # A double still takes part: it lies nearer than a loosely drawn box to other names' boxes on the same object.
    order = np.concatenate([np.flatnonzero(is_double), rows])
    boxes, labels = np.concatenate([given.boxes, boxes[order]]), np.concatenate([given.class_ids, labels[order]])
    fixed = len(boxes) - len(rows)
    return rows[suppress_between(boxes, labels, fixed)[fixed:] == np.arange(fixed, len(boxes))]
