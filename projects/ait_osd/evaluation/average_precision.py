"""One class's average precision at IoU 0.5, by the VOC 2007 rule or by COCO's.

Each search is judged on its own, as it arrives, so that only a few bytes are kept of each detection.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from mmdet.evaluation.functional.mean_ap import average_precision, tpfp_default

from .coco import area_at_101_points, match
from .search import Search


class Outcome(NamedTuple):
    """The detections of a search that count, as hits or as misses, and the number of objects that were to be found."""

    scores: np.ndarray
    accepted: np.ndarray
    hits: np.ndarray
    wanted: int
    holds_class: bool


_Assignment = tuple[np.ndarray, np.ndarray]  # the hits and the misses; a detection on an ignored object is neither


class Rule(NamedTuple):
    title: str
    assign: Callable[[Search], _Assignment]
    area: Callable[[np.ndarray, np.ndarray], float]  # under the curve of recalls and precisions

    def evaluate(self, search: Search) -> Outcome:
        if not (search.objects and len(search.scores)):
            hits, counts = np.zeros(len(search.scores), bool), np.ones(len(search.scores), bool)
        else:
            hits, misses = self.assign(search)
            counts = hits | misses
        wanted = sum(not item["ignore_flag"] for item in search.objects)
        return Outcome(search.scores[counts], search.accepted[counts], hits[counts], wanted, bool(search.objects))

    def average_precision(self, outcomes: Sequence[Outcome]) -> float:
        """NaN if there was nothing to find."""
        if not (wanted := sum(outcome.wanted for outcome in outcomes)):
            return np.nan
        scores = np.concatenate([outcome.scores for outcome in outcomes])
        hits = np.concatenate([outcome.hits for outcome in outcomes])[np.argsort(-scores, kind="stable")].cumsum()
        return self.area(hits / wanted, hits / np.arange(1, len(hits) + 1))


def _assign_voc(search: Search) -> _Assignment:
    """IoU > 0.5, with inclusive pixel coordinates. Difficult objects are ignored."""
    truth = np.array([item["bbox"] for item in search.objects], np.float32)
    hits, misses = tpfp_default(
        np.column_stack([search.boxes, search.scores]),
        truth[~search.ignored],
        truth[search.ignored],
        iou_thr=np.nextafter(np.float32(0.5), np.float32(1)),
        use_legacy_coordinate=True,
    )
    return hits[0] > 0, misses[0] > 0


def _assign_coco(search: Search) -> _Assignment:
    [hits], [misses] = match(search, np.array([0.5]), search.ignored[None])
    return hits, misses


def _area_at_11_points(recalls: np.ndarray, precisions: np.ndarray) -> float:
    return float(average_precision(recalls, precisions, "11points"))


RULES = {
    "voc": Rule("VOC 11-point AP", _assign_voc, _area_at_11_points),
    "coco": Rule("COCO AP50", _assign_coco, area_at_101_points),
}
