"""What a job found, in numbers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ait_osd.evaluation.tables import markdown_table
from ait_osd.io.labels.writers.export import Export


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
    """

    path: Path
    images: int
    objects: dict[str, int]
    holding: dict[str, int]
    truncated: dict[str, int]
    skipped: dict[str, str]
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, export: Export, path: Path, notes: Sequence[str]) -> "Summary":
        objects, holding, truncated = (Counter(dict.fromkeys(export.labels.classes, 0)) for _ in range(3))
        images = 0
        for _, (found, _, _) in export.images():
            images += 1
            objects.update(found.names)
            holding.update({*found.names})
            truncated.update(found.truncated)
        return cls(path, images, dict(objects), dict(holding), dict(truncated), dict(export.skipped), notes)

    def __str__(self) -> str:
        shown = {name: name if name.isprintable() else ascii(name) for name in self.objects}
        rows = [[shown[name], self.objects[name], self.holding[name]] for name in shown]
        table = markdown_table([["name", "objects", "images"], *rows])
        lines = [
            f"{shown[name]}: the limit cut the result in {count} image(s). Raise --max-detections to get them all."
            for name, count in self.truncated.items()
            if count
        ]
        skipped = f", and skipped {len(self.skipped)} file(s)" if self.skipped else ""
        return "\n".join(
            [table, *lines, *self.notes, f"Searched {self.images} image(s){skipped}. Results: {self.path}"]
        )
