"""pycocotools' matching and its summary: AP over ten IoU thresholds, at 0.75, and by the size of the object."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pycocotools import mask as coco_mask

from ait_osd.structures.boxes import box_areas
from .search import Search

THRESHOLDS = np.linspace(0.5, 0.95, 10)
AREAS = {"all": (0, 1e10), "small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, 1e10)}
SUMMARY = "50_95", "75", "small", "medium", "large"
_BOUNDS = np.array(list(AREAS.values())).repeat(len(THRESHOLDS), 0)  # a row for each setting: an area and a threshold


class CocoOutcome(NamedTuple):
    """A search's N detections under S settings. The (S, N) booleans are packed, eight settings to a byte."""

    scores: np.ndarray
    hits: np.ndarray
    misses: np.ndarray
    wanted: np.ndarray  # (S,) the number of objects to find

    @classmethod
    def of(cls, search: Search) -> CocoOutcome:
        sizes = [item.get("area") or box_areas(np.array(item["bbox"])) for item in search.objects]
        ignored = search.ignored | _outside_bounds(np.array(sizes))
        hits, misses = match(search, np.tile(THRESHOLDS, len(AREAS)), ignored)
        misses &= ~_outside_bounds(coco_mask.area(search.masks) if search.masks else box_areas(search.boxes))
        return cls(search.scores, np.packbits(hits, 0), np.packbits(misses, 0), (~ignored).sum(1, np.int32))


def summary(outcomes: Sequence[CocoOutcome]) -> np.ndarray:
    """One class's figures, in the order of `SUMMARY`. NaN for a size of which there was nothing to find."""
    order = np.argsort(-np.concatenate([outcome.scores for outcome in outcomes]), kind="stable")
    hits = np.unpackbits(np.hstack([outcome.hits for outcome in outcomes])[:, order], 0).view(bool)
    misses = np.unpackbits(np.hstack([outcome.misses for outcome in outcomes])[:, order], 0).view(bool)
    precisions = np.full(len(_BOUNDS), np.nan)
    for setting, wanted in enumerate(sum(outcome.wanted for outcome in outcomes)):  # type: ignore[arg-type]
        if wanted:
            found = hits[setting][hits[setting] | misses[setting]].cumsum()
            precisions[setting] = area_at_101_points(found / wanted, found / np.arange(1, len(found) + 1))
    overall, *by_size = precisions.reshape(len(AREAS), -1)
    return np.array([overall.mean(), overall[np.isclose(THRESHOLDS, 0.75)].item(), *map(np.mean, by_size)])


def match(search: Search, thresholds: np.ndarray, ignored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The hits and misses (S, N) under S `thresholds`, each with its `ignored` objects (S, objects).

    Best first, each detection takes the free object that it overlaps most, and an ignored one only for want of
    another. A crowd stays free. Masks are compared if the search has them.
    """
    hits = np.zeros((len(thresholds), len(search.scores)), bool)
    misses, free, settings = ~hits, np.ones_like(ignored), np.arange(len(thresholds))
    if not (search.objects and len(search.scores)):
        return hits, misses
    overlaps, crowd = _overlaps(search), search.ignored
    order = np.argsort(-search.scores, kind="stable")
    for row in order[overlaps[order].max(1) >= thresholds.min()]:
        preference = (free & (overlaps[row] >= thresholds[:, None])) * (overlaps[row] + ~ignored)
        best = len(crowd) - 1 - preference[:, ::-1].argmax(1)  # the last of equals
        matched = preference[settings, best] > 0
        hits[:, row], misses[:, row] = matched & ~ignored[settings, best], ~matched
        free[settings, best] &= ~matched | crowd[best]
    return hits, misses


def area_at_101_points(recalls: np.ndarray, precisions: np.ndarray) -> float:
    envelope = np.maximum.accumulate(np.append(precisions, 0)[::-1])[::-1]
    return float(envelope[np.searchsorted(recalls, np.linspace(0, 1, 101))].mean())


def _overlaps(search: Search) -> np.ndarray:
    if search.masks is not None:
        masks = [_rle(item["mask"], *search.shape) for item in search.objects]
        return coco_mask.iou(search.masks, masks, search.ignored)
    boxes = np.array(search.boxes, float), np.array([item["bbox"] for item in search.objects], float)
    found, truth = (np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]) for corners in boxes)
    return coco_mask.iou(found, truth, search.ignored)


def _rle(mask: list | dict, height: int, width: int) -> dict:
    if isinstance(mask, list):
        return coco_mask.merge(coco_mask.frPyObjects(mask or [[0] * 6], height, width))
    return coco_mask.frPyObjects(mask, height, width) if isinstance(mask["counts"], list) else mask


def _outside_bounds(areas: np.ndarray) -> np.ndarray:
    return (areas < _BOUNDS[:, :1]) | (areas > _BOUNDS[:, 1:])
