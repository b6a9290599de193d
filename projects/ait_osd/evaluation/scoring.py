"""Detections scored against labels, name by name, with COCO's matching at IoU 0.5. It needs no model and no file."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from math import nan
from typing import NamedTuple

import numpy as np

from ait_osd.structures.boxes import box_overlaps
from ait_osd.structures.detections import Detections
from .average_precision import RULES, Outcome
from .search import Search

_RULE = RULES["coco"]
_SAME_OBJECT_IOU = 0.5  # that of the rule


class Comparison(NamedTuple):
    """One image. It counts for the names that are among the `classes` of both `truth` and `reported`.

    Attributes:
        truth: What it has as `ignored` need not be found, and a detection on it is no mistake.
        reported: The detections at the threshold in force.
        ranked: Those at a far lower one, for AP and the best threshold. Without them, `reported` serves.
    """

    truth: Detections
    reported: Detections
    ranked: Detections | None = None

    @property
    def names(self) -> list[str]:
        return [name for name in self.reported.classes if name in self.truth.classes]

    def searches(self, name: str) -> tuple[Search, Search]:
        """That of the reported detections, and that of the ranked ones."""
        truth = self.truth[self.truth.class_ids == self.truth.classes.index(name)]
        objects = [{"bbox": box, "ignore_flag": flag} for box, flag in zip(truth.boxes, truth.ignored, strict=True)]

        def search(found: Detections) -> Search:
            found = found[found.class_ids == found.classes.index(name)]
            return Search(truth.size[::-1], objects, found.boxes, found.scores, np.ones(len(found), bool))

        return search(self.reported), search(self.reported if self.ranked is None else self.ranked)


class Score(NamedTuple):
    """One name's figures, from 0 to 1. One that has no meaning, such as the precision of no detections, is NaN.

    Attributes:
        objects: How many were to be found.
        best_threshold: The one at which F1 would be highest, and would then be `best_f1`.
    """

    objects: int
    precision: float
    recall: float
    f1: float
    ap50: float
    best_threshold: float
    best_f1: float


class Mistake(NamedTuple):
    """A false alarm with its score, or a missed object with the best score of any detection on it, or else 0."""

    name: str
    box: list[float]
    score: float


def score(comparisons: Iterable[Comparison]) -> dict[str, Score]:
    """Each name's figures over all the images together."""
    outcomes: dict[str, list[list[Outcome]]] = {}
    for comparison in comparisons:
        for name in comparison.names:
            outcomes.setdefault(name, []).append(list(map(_RULE.evaluate, comparison.searches(name))))
    return {name: _score(*zip(*pairs, strict=True)) for name, pairs in outcomes.items()}


def false_alarms(comparison: Comparison) -> Iterator[Mistake]:
    for name in comparison.names:
        reported, _ = comparison.searches(name)
        _, wrong = _RULE.assign(reported)
        for box, value in zip(reported.boxes[wrong].tolist(), reported.scores[wrong].tolist(), strict=True):
            yield Mistake(name, box, value)


def misses(comparison: Comparison) -> Iterator[Mistake]:
    for name in comparison.names:
        reported, ranked = comparison.searches(name)
        left = [item["bbox"] for item in reported.objects if not item["ignore_flag"]]
        hits, _ = _RULE.assign(reported)
        for box in reported.boxes[hits][np.argsort(-reported.scores[hits], kind="stable")]:
            overlaps, _, _ = box_overlaps(box, np.array(left))
            del left[len(left) - 1 - overlaps[::-1].argmax()]  # the last of equals, as in the rule
        for box in left:
            overlaps, _, _ = box_overlaps(box, ranked.boxes)
            yield Mistake(name, box.tolist(), float(ranked.scores[overlaps >= _SAME_OBJECT_IOU].max(initial=0)))


def _score(reported: Sequence[Outcome], ranked: Sequence[Outcome]) -> Score:
    objects, hits = sum(each.wanted for each in reported), np.concatenate([each.hits for each in reported])
    right = int(hits.sum())
    decisions = _ratio(right, len(hits)), _ratio(right, objects), _ratio(2 * right, len(hits) + objects)
    return Score(objects, *decisions, _RULE.average_precision(ranked), *_best_threshold(ranked, objects))


def _best_threshold(outcomes: Sequence[Outcome], objects: int) -> tuple[float, float]:
    """It, and its F1. It has as few decimals as will do, and lies midway between two scores."""
    scores = np.concatenate([outcome.scores for outcome in outcomes])
    order = np.argsort(-scores, kind="stable")
    hits = np.concatenate([outcome.hits for outcome in outcomes])[order]
    if not hits.any():
        return nan, _ratio(0, objects)
    scores, below = scores[order], np.append(scores[order][1:], -np.inf)
    f1 = np.where(scores > below, 2 * hits.cumsum() / (np.arange(1, len(hits) + 1) + objects), 0)
    best = f1.argmax()
    high, low = float(scores[best]), float(below[best])
    candidates = (round((high + max(low, 0)) / 2, decimals) for decimals in count(2))
    return next(value for value in candidates if low < value <= high), float(f1[best])


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else nan
