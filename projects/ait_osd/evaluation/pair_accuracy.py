"""How well an embedder tells whether two crops show the same class: the Siamese paper's table 1 and ROC curve."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from mmengine.logging import MMLogger, print_log

from ait_osd.io.tables import markdown_table
from ait_osd.registry import METRICS
from .base import GatheredMetric

_Crop = tuple[str, np.ndarray]  # its image, and its embedding


@METRICS.register_module()
class PairAccuracyMetric(GatheredMetric):
    """Scores seeded, balanced pairs of `Crops`, for the seen and for the unseen classes.

    Each class anchors `pairs_per_class` pairs with its own class and as many with others of its group, always from
    two images. Returns, in percent, `GROUP_accuracy` at `threshold` and `GROUP_auc`, and also `GROUP_best_threshold`,
    which is for reading off a tuning set. The ROC plot goes beside the log, as `roc.png`.
    """

    def __init__(self, threshold: float = 0.7, pairs_per_class: int = 200) -> None:
        super().__init__()
        self.threshold, self.pairs_per_class = threshold, pairs_per_class

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        for label, path, sample in zip(data_batch["labels"], data_batch["paths"], data_samples, strict=True):
            self.results.append((label, path, sample["embedding"].cpu().numpy()))

    def compute_metrics(self, results: list) -> dict[str, float]:
        groups: dict[Any, dict[int, list[_Crop]]] = defaultdict(lambda: defaultdict(list))
        for label, path, embedding in results:
            groups[self.group_of(label)][label].append((path, embedding))

        metrics: dict[str, float] = {}
        curves = {}
        rows = [["classes", "pairs", "count", "precision", "recall", "F1", "accuracy", "AUC"]]
        for group, classes in sorted(groups.items()):
            if not (pairs := list(balanced_pairs(classes, self.pairs_per_class))):
                continue
            cosines, same = map(np.array, zip(*pairs, strict=True))
            false_rate, true_rate, cuts = roc_curve(cosines, same)
            accuracy = 100 * float(((cosines > self.threshold) == same).mean())
            auc = 100 * float(np.diff(false_rate) @ (true_rate[1:] + true_rate[:-1]) / 2)
            best = float(cuts[(true_rate - false_rate).argmax()])
            metrics |= {f"{group}_accuracy": accuracy, f"{group}_auc": auc, f"{group}_best_threshold": best}
            curves[f"{group} classes, AUC {auc:.1f}"] = false_rate, true_rate
            for name, kind in (("different", False), ("same", True)):
                scores = precision_recall_f1((cosines > self.threshold) == kind, same == kind)
                cells = (f"{value:.1f}" for value in (*scores, accuracy, auc))
                rows.append([group, name, str((same == kind).sum()), *cells])
        print_log(f"Pair classification at cosine > {self.threshold}\n{markdown_table(rows)}", "current")
        if log := MMLogger.get_current_instance().log_file:
            _plot(curves).savefig(Path(log).with_name("roc.png"))
        return metrics


def balanced_pairs(classes: Mapping[int, Sequence[_Crop]], count: int) -> Iterator[tuple[float, bool]]:
    """The cosine of each pair, and whether it shows one class. A class in a single image anchors none."""
    rng = random.Random(0)
    for label, crops in classes.items():
        others = [pool for other, pool in classes.items() if other != label]
        for path, anchor in rng.choices(crops, k=count):
            positives = _outside(crops, path)
            negatives = next(filter(None, (_outside(pool, path) for pool in rng.sample(others, len(others)))), None)
            if positives and negatives:
                yield float(anchor @ rng.choice(positives)), True
                yield float(anchor @ rng.choice(negatives)), False


def roc_curve(scores: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The false and true positive rates of `scores > cut`, and the cuts, highest first."""
    cuts = np.append(np.unique(scores)[::-1], scores.min() - 1)
    negatives, positives = np.sort(scores[~truth]), np.sort(scores[truth])
    false_rate, true_rate = (1 - np.searchsorted(kind, cuts, "right") / len(kind) for kind in (negatives, positives))
    return false_rate, true_rate, cuts


def precision_recall_f1(predicted: np.ndarray, truth: np.ndarray) -> tuple[float, float, float]:
    """In percent."""
    hits = 100 * (predicted & truth).sum()
    return hits / max(predicted.sum(), 1), hits / truth.sum(), 2 * hits / (predicted.sum() + truth.sum())


def _outside(crops: Sequence[_Crop], image: str) -> list[np.ndarray]:
    return [embedding for path, embedding in crops if path != image]


def _plot(curves: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> Figure:
    figure = Figure(figsize=(4.5, 4.5), layout="tight")
    axes = figure.add_subplot(xlabel="false positive rate", ylabel="true positive rate", aspect="equal")
    axes.plot([0, 1], [0, 1], ":", color="grey", label="chance")
    for label, curve in curves.items():
        axes.plot(*curve, label=label)
    axes.legend(loc="lower right")
    return figure
