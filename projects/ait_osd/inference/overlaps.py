"""One detection for each object, across tiles and across names. The work grows with the overlapping pairs alone."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import shapely

SAME_OBJECT_IOU = 0.5
_INSIDE = 0.8  # the share of a box that another has to cover
_SPECK = 50  # a box with less than this fraction of another's area is no part of it


def suppress_between(boxes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For boxes that are sorted best first: the index of the one that stands for each, which may be itself.

    A box gives way to a better one on the same object only if they are in different `groups`.
    """
    winners = np.arange(len(boxes))
    for i, j, iou, _ in _overlapping(boxes):
        if i < j and iou > SAME_OBJECT_IOU and groups[i] != groups[j] and winners[i] == i and winners[j] == j:
            winners[j] = i
    return winners


def merge_windows(boxes: np.ndarray, scores: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Which to keep of one name's detections, sorted best first, that were made in several `windows`.

    Beyond doubles, a close look sees an object's parts and a distant one sees a group as one. Boxes that one window
    reported together are different objects. Otherwise several boxes inside a worse one are a group's members, and a
    box inside a better one, or one about as good, is its part.
    """
    winners = suppress_between(boxes, windows)
    keep = winners == np.arange(len(boxes))
    seen_in: dict[int, set[int]] = defaultdict(set)
    for winner, window in zip(winners.tolist(), windows.tolist(), strict=True):
        seen_in[winner].add(window)

    areas, contents = _areas(boxes), defaultdict(list)
    for outer, inner, _, covered in _overlapping(boxes):
        nested = covered > _INSIDE and areas[inner] < areas[outer] < _SPECK * areas[inner]
        if nested and keep[outer] and keep[inner] and not seen_in[outer] & seen_in[inner]:
            contents[outer].append(inner)
    for outer, inside in contents.items():
        if scores[inside].mean() * (0.7 if len(inside) == 1 else 1) > scores[outer]:
            keep[outer] = False
        elif keep[outer]:
            keep[inside] = False
    return keep


def _overlapping(boxes: np.ndarray) -> Iterator[tuple[int, int, float, float]]:
    """Each ordered pair (i, j) that touches, by rising i, with their IoU and the share of j that i covers."""
    shapes = shapely.box(*boxes.T)
    i, j = shapely.STRtree(shapes).query(shapes)
    common = _areas(np.hstack([np.maximum(boxes[i, :2], boxes[j, :2]), np.minimum(boxes[i, 2:], boxes[j, 2:])]))
    areas = _areas(boxes) + 1e-9
    columns = i, j, common / (areas[i] + areas[j] - common), common / areas[j]
    return zip(*(column.tolist() for column in columns), strict=True)


def _areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2:] - boxes[:, :2]).prod(1)
