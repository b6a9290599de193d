"""The result of `evaluate`, as a table and as JSON."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isnan, nan
from pathlib import Path
from statistics import fmean

from ait_osd.io.tables import markdown_table
from ait_osd.structures.labels import Labels
from .scoring import Comparison, Mistake, Score, false_alarms, misses, score

FORMAT_VERSION = 1
_HEADINGS = "name", "objects", "precision", "recall", "F1", "AP50", "best threshold", "F1 there"
_FEW_OBJECTS = 20  # with fewer, a single object moves the recall by over 5 points


@dataclass(frozen=True)
class Report:
    """Printing it gives the table.

    Attributes:
        images: How many were scored.
        false_alarms: Each with its image, the most confident first.
        misses: Each with its image, the lowest score first.
        notes: What else there is to know about the figures.
        path: The output folder, if there is one.
    """

    scores: dict[str, Score]
    images: int
    false_alarms: list[tuple[Path, Mistake]] = field(repr=False)
    misses: list[tuple[Path, Mistake]] = field(repr=False)
    notes: Sequence[str]
    path: Path | None = None

    @classmethod
    def of(cls, labels: Labels, comparisons: Mapping[Path, Comparison], notes: Sequence[str]) -> Report:
        scores, images = score(comparisons.values()), comparisons.items()
        scores = {name: scores[name] for name in labels.classes if name in scores}
        wrong = [(path, mistake) for path, comparison in images for mistake in false_alarms(comparison)]
        missed = [(path, mistake) for path, comparison in images for mistake in misses(comparison)]
        wrong.sort(key=lambda entry: -entry[1].score)
        missed.sort(key=lambda entry: entry[1].score)
        return cls(scores, len(images), wrong, missed, [*notes, *_notes(scores, list(comparisons.values()))])

    @property
    def mean(self) -> Score:
        """Over the names that have objects. `objects` is their sum."""
        scored = [each for each in self.scores.values() if each.objects]
        means = {}
        for key in ("precision", "recall", "f1", "ap50", "best_f1"):
            values = [getattr(each, key) for each in scored if not isnan(getattr(each, key))]
            means[key] = fmean(values) if values else nan
        return Score(sum(each.objects for each in scored), best_threshold=nan, **means)

    def to_json(self) -> str:
        content = {
            "format_version": FORMAT_VERSION,
            "images": self.images,
            "scores": {name: _without_nan(each) for name, each in self.scores.items()},
            "mean": _without_nan(self.mean),
            "notes": self.notes,
        }
        for key, mistakes in (("false_alarms", self.false_alarms), ("misses", self.misses)):
            content[key] = [{"image": str(path), **mistake._asdict()} for path, mistake in mistakes]
        return json.dumps(content, indent=1) + "\n"

    def __str__(self) -> str:
        rows = [_row(_shown(name), each) for name, each in self.scores.items()]
        table = markdown_table([_HEADINGS, *rows, *([_row("**mean**", self.mean)] if len(rows) > 1 else [])])
        counts = f"{len(self.false_alarms)} false alarm(s) and {len(self.misses)} miss(es) in {self.images} image(s)."
        return "\n".join([table, *self.notes, counts + (f" Results: {self.path}" if self.path else "")])


def _notes(scores: Mapping[str, Score], comparisons: Sequence[Comparison]) -> list[str]:
    unasked = {name for each in comparisons for name in each.truth.names if name not in each.names}
    unlabelled = {name for each in comparisons for name in each.reported.classes if name not in each.names}
    cut = {name for each in comparisons for name in each.reported.truncated}
    few = {name for name in scores if scores[name].objects < _FEW_OBJECTS}
    return [
        f"{sentence}: {', '.join(map(_shown, sorted(names)))}."
        for sentence, names in (
            ("Objects are not scored where there was no example of their name", unasked),
            ("Not scored, since the labels lack these names", unlabelled),
            ("Raise --max-detections, which cut the result of", cut),
            (f"The figures are rough for names with fewer than {_FEW_OBJECTS} objects", few),
        )
        if names
    ]


def _row(name: str, figures: Score) -> list[object]:
    def percent(value: float) -> str:
        return "" if isnan(value) else f"{100 * value:.1f}"

    objects, *shares, threshold, best_f1 = figures
    return [name, objects, *map(percent, shares), "" if isnan(threshold) else str(threshold), percent(best_f1)]


def _without_nan(figures: Score) -> dict[str, float | None]:
    return {key: None if isnan(value) else value for key, value in figures._asdict().items()}


def _shown(name: str) -> str:
    return name if name.isprintable() else ascii(name)
