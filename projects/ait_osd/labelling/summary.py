"""What a job found, in numbers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

from ait_osd.io.labels.writers.export import Export
from ait_osd.io.tables import markdown_table

_ADVICE = "To find more, give a lower --threshold NAME=T, another --query, or a labelled image with --examples."


@dataclass(frozen=True)
class Summary:
    """A frame of a video counts as an image.

    Attributes:
        path: The output folder.
        images: How many were searched.
        objects: For each name, how many were found.
        holding: For each name, the number of images that hold any.
        truncated: For each name, the number of images in which the limit on detections cut the result.
        skipped: For each file or folder that was left out, the reason.
        notes: What else there is to know about the exports.
        near_misses: For each name of which the model found nothing, its best score and the file that has it.
    """

    path: Path
    images: int
    objects: dict[str, int]
    holding: dict[str, int]
    truncated: dict[str, int]
    skipped: dict[str, str]
    notes: Sequence[str] = ()
    near_misses: dict[str, tuple[float, str]] = field(default_factory=dict)

    @classmethod
    def of(cls, export: Export, path: Path, notes: Sequence[str]) -> Summary:
        objects, holding, truncated = (Counter(dict.fromkeys(export.labels.classes, 0)) for _ in range(3))
        images, detected, best = 0, set[str](), dict[str, tuple[float, str]]()
        for file, (found, _, _) in export.images():
            images += 1
            objects.update(found.names)
            holding.update({*found.names})
            truncated.update(found.truncated)
            detected.update(compress(found.names, ~found.given))
            for name, score in found.best_rejected.items():
                best[name] = max(best.get(name, (0, "")), (score, file.name))
        near_misses = {name: best[name] for name in objects if name in best and name not in detected}
        counts = dict(objects), dict(holding), dict(truncated)
        return cls(path, images, *counts, dict(export.skipped), notes, near_misses)

    def __str__(self) -> str:
        shown = {name: _printable(name) for name in self.objects}
        rows = [[shown[name], self.objects[name], self.holding[name]] for name in shown]
        table = markdown_table([["name", "objects", "images"], *rows])
        lines = [
            f"{shown[name]}: the limit cut the result in {count} image(s). Raise --max-detections to get them all."
            for name, count in self.truncated.items()
            if count
        ]
        lines += [
            f"{shown[name]}: nothing reached the threshold. The best score was {score:.2f}, in {_printable(file)}."
            for name, (score, file) in self.near_misses.items()
        ]
        lines += [_ADVICE] * bool(self.near_misses)
        skipped = f", and skipped {len(self.skipped)} file(s)" if self.skipped else ""
        return "\n".join(
            [table, *lines, *self.notes, f"Searched {self.images} image(s){skipped}. Results: {self.path}"]
        )


def _printable(text: str) -> str:
    return text if text.isprintable() else ascii(text)
