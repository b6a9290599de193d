"""What AP does not show: a detector's false alarms at its own threshold, and the calibration of its scores."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from mmengine.logging import MMLogger

from ait_osd.registry import METRICS
from .average_precision import Outcome
from .one_shot import Column, OneShotMetric, Outcomes
from .tables import GroupAP

_EDGES = np.linspace(0.1, 1, 10)


class Reliability(NamedTuple):
    """For each bin of scores that is not empty: its share of the detections, their mean score and their precision."""

    shares: np.ndarray
    scores: np.ndarray
    precisions: np.ndarray

    @classmethod
    def of(cls, outcomes: Sequence[Outcome], weights: np.ndarray) -> Reliability:
        scores = np.concatenate([outcome.scores for outcome in outcomes]).astype(float)
        hits = np.concatenate([outcome.hits for outcome in outcomes])
        each = np.repeat(weights, [len(outcome.scores) for outcome in outcomes])
        counts, *sums = (np.histogram(scores, _EDGES, weights=each * values)[0] for values in (1, scores, hits))
        used = counts > 0
        return cls(counts[used] / counts.sum(), *(total[used] / counts[used] for total in sums))

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(self.shares @ np.abs(self.scores - self.precisions))


@METRICS.register_module()
class DecisionMetric(OneShotMetric):
    """`OneShotMetric`, with the mean over all classes (`mAP`) and, for each protocol that asks for absent classes:

    - `false_alarms`: the percentage of searches for an absent class in which anything was accepted.
    - `recall`: the percentage of objects that were found and accepted, and `class_recall`, its mean over classes.
    - `threshold_at_3_percent` and `recall_at_3_percent`: the score that gives 3% of false alarms, and the recall there.
    - `calibration_error`: over scores above 0.1, with the searches for absent classes weighted to be half of all.
      `calibration_error_holding` leaves them out, and `calibration_error_all` counts each search once.

    The reliability plot of the protocol "all_images" goes beside the log, as `reliability.png`.
    """

    def summarise(
        self, columns: dict[Column, dict[str, GroupAP]], outcomes: dict[Column, Outcomes]
    ) -> dict[str, float]:
        metrics = super().summarise(columns, outcomes)
        for column, groups in columns.items():
            scores = [runs for classes in groups.values() for runs in classes.values()]
            metrics[column.key()] = float(np.mean(scores))
            by_class = [[outcome for run in runs.values() for outcome in run] for runs in outcomes[column].values()]
            metrics |= {column.prefix + key: value for key, value in self._decisions(by_class, column).items()}
        return metrics

    def _decisions(self, by_class: Sequence[Sequence[Outcome]], column: Column) -> dict[str, float]:
        outcomes = [outcome for outcomes in by_class for outcome in outcomes]
        holds = np.array([outcome.holds_class for outcome in outcomes])
        if holds.all():
            return {}
        counts = [[((one.hits & one.accepted).sum(), one.wanted) for one in part] for part in by_class]
        found, wanted = np.array([np.sum(part, 0) for part in counts]).T
        weights = {"": holds.sum() / (~holds).sum(), "_holding": 0, "_all": 1}
        curves = {key: Reliability.of(outcomes, np.where(holds, 1, weight)) for key, weight in weights.items()}
        if column.protocol == "all_images" and (log := MMLogger.get_current_instance().log_file):
            _plot(*curves.values()).savefig(Path(log).with_name("reliability.png"))
        best_when_absent = [one.scores.max(initial=0) for one in outcomes if not one.holds_class]
        threshold = float(np.quantile(best_when_absent, 0.97, method="higher"))
        above = sum(int(one.hits[one.scores > threshold].sum()) for one in outcomes)
        return {
            "false_alarms": 100 * float(np.mean([one.accepted.any() for one in outcomes if not one.holds_class])),
            "recall": 100 * float(found.sum() / wanted.sum()),
            "class_recall": 100 * float((found[wanted > 0] / wanted[wanted > 0]).mean()),
            "threshold_at_3_percent": threshold,
            "recall_at_3_percent": 100 * float(above / wanted.sum()),
        } | {f"calibration_error{key}": curve.error for key, curve in curves.items()}


def _plot(balanced: Reliability, holding: Reliability, everything: Reliability) -> Figure:
    figure = Figure(figsize=(4.5, 5.3), layout="tight")
    axes = figure.add_subplot(xlabel="score", ylabel="share that is right", aspect="equal")
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for label, curve, style in (
        ("the class is in every image", holding, "--"),
        ("in half of them", balanced, "o-"),
        ("every class asked of every image", everything, "--"),
    ):
        axes.plot(curve.scores, curve.precisions, style, label=f"{label}: error {curve.error:.3f}")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), fontsize=8, frameon=False)
    return figure
