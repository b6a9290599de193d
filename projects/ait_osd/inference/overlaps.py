"""One detection for each object, across tiles, across names and beside given boxes. Only boxes that touch compare."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import shapely

from ait_osd.structures.boxes import box_areas, box_overlaps

SAME_OBJECT_IOU = 0.5
_INSIDE = 0.8  # the share of a box that another has to cover
_SPECK = 50  # a box with less than this fraction of another's area is no part of it
_LOOSE_IOU = 1 / 3  # of an object's tight box with one that was drawn generously around it
_COPY_IOU = 0.7  # boxes that overlap by more are not on two objects


def suppress_between(boxes: np.ndarray, groups: np.ndarray, fixed: int = 0) -> np.ndarray:
    """For boxes that are sorted best first: the index of the one that stands for each, which may be itself.

    A box gives way to a better one on the same object only if they are in different `groups`, and the first `fixed`
    never do. Only a box that stays is compared with others, so the work is linear in the boxes on one object.
    """
    shapes, winners = shapely.box(*boxes.T), np.arange(len(boxes))
    tree = shapely.STRtree(shapes)
    for i, shape in enumerate(shapes):
        if winners[i] == i:
            near = tree.query(shape)
            near = near[(near >= max(i + 1, fixed)) & (winners[near] == near) & (groups[near] != groups[i])]
            if len(near):
                iou, _, _ = box_overlaps(boxes[[i]], boxes[near])
                winners[near[iou > SAME_OBJECT_IOU]] = i
    return winners


def same_objects(given: np.ndarray, boxes: np.ndarray) -> list[tuple[int, int, float]]:
    """Each (i, j, IoU) where the model's `boxes[j]` may be on the object that `given[i]` marks, the nearest first."""
    pairs = [
        (i, j, iou)
        for i, j, iou, covered in overlapping(given, boxes)
        if iou > (_LOOSE_IOU if covered > _INSIDE else SAME_OBJECT_IOU)
    ]
    return sorted(pairs, key=lambda pair: (-pair[2], pair[1]))


def doubles(given: np.ndarray, boxes: np.ndarray) -> list[int]:
    """The indices of the model's `boxes` that repeat `given` ones: the nearest to each, and any near copy.

    A further box that overlaps a given one stays, since the model has told it from the nearest.
    """
    matched, repeats = set(), set()
    for i, j, iou in same_objects(given, boxes):
        if j not in repeats and (i not in matched or iou > _COPY_IOU):
            matched.add(i)
            repeats.add(j)
    return sorted(repeats)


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

    areas, contents = box_areas(boxes), defaultdict(list)
    for outer, inner, _, covered in overlapping(boxes, boxes):
        nested = covered > _INSIDE and areas[inner] < areas[outer] < _SPECK * areas[inner]
        if nested and keep[outer] and keep[inner] and not seen_in[outer] & seen_in[inner]:
            contents[outer].append(inner)
    for outer, inside in contents.items():
        if scores[inside].mean() * (0.7 if len(inside) == 1 else 1) > scores[outer]:
            keep[outer] = False
        elif keep[outer]:
            keep[inside] = False
    return keep


def overlapping(first: np.ndarray, second: np.ndarray) -> Iterator[tuple[int, int, float, float]]:
    """Each (i, j) where `first[i]` touches `second[j]`, by rising i, with their IoU and the share of j under i."""
    i, j = shapely.STRtree(shapely.box(*second.T)).query(shapely.box(*first.T))
    iou, _, covered = box_overlaps(first[i], second[j])
    return zip(i.tolist(), j.tolist(), iou.tolist(), covered.tolist(), strict=True)
