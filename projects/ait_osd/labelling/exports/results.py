"""What the exports read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ait_osd.io.skipping import Skipped
from ait_osd.labelling.exports.split import Split
from ait_osd.labelling.journal import Journal, Record
from ait_osd.labelling.sources import Source


@dataclass
class Results:
    """What was found in `sources`, which lie under `root`. Each of them is done in the `journal`, or `skipped`."""

    names: Sequence[str]
    sources: Sequence[Source]
    journal: Journal
    root: Path
    split: Split = field(default_factory=Split)
    skipped: Skipped = field(default_factory=Skipped)
    every: int = 1
    save_frames: bool = False

    def done(self) -> list[Source]:
        return [source for source in self.sources if source.name not in self.skipped]

    def records(self) -> Iterator[tuple[Source, Record]]:
        return ((source, record) for source in self.done() for record in self.journal.records(source))

    def skip_changed(self) -> None:
        """Labels must not be exported for a picture other than the one that was searched."""
        for source in self.done():
            with self.skipped.on_failure(source, "export"):
                self.journal.check_unchanged(source)

    def stem(self, source: Source, record: Record) -> str:
        """An image's name in a data set that has no subfolders."""
        if record.frame is None:
            return source.stem
        stem = f"{source.stem}_frame{record.frame:06d}"
        while stem.casefold() in self._stems:
            stem += "_"
        return stem

    def subsets(self) -> dict[str, list[str]]:
        """The stems of the images in "train" and in "val"."""
        subsets: dict[str, list[str]] = {"train": [], "val": []}
        subset_of = self.split.assign([source.name for source in self.done()])
        for source, record in self.records():
            subsets[subset_of[source.name]].append(self.stem(source, record))
        return subsets

    @cached_property
    def _stems(self) -> set[str]:
        return {source.stem.casefold() for source in self.sources}
