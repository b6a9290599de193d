"""What a run has found so far, on disk: one file of records for each source.

A file gets its final name once its source is done. The exports are written from here, so memory does not grow.
"""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from ait_osd.io.files import digest, stamp_or_none
from ait_osd.io.labels.records import Records, to_record
from ait_osd.structures.labels import FileLabels, ImageLabels
from .sources import Source


class Journal:
    """It holds results for the `sources` as they are now. `search` is a digest of how they are searched."""

    def __init__(self, folder: Path, sources: Iterable[Source], classes: Sequence[str], search: str) -> None:
        self._folder, self._classes, self._search = folder, classes, search
        self.stamps = {source: stamp_or_none(source.path) for source in sources}

    def file(self, source: Source) -> Path:
        """A source that has changed since an earlier run gets another file."""
        return self._folder / f"{digest(source.name, source.drawn, self.stamps[source])[:32]}.jsonl"

    def labels(self, source: Source) -> FileLabels:
        """Those so far, if the source is not done."""
        records = Records(self.file(source) if self.is_done(source) else self._partial(source), self._classes)
        key = digest(self._search, self.file(source).name)[:32]
        return FileLabels(source.path, source.name, records, self.stamps[source], key)

    def is_done(self, source: Source) -> bool:
        return self.file(source).exists() and self.file(source).stat().st_size > 0

    def resume(self, source: Source) -> tuple[int, int]:
        """Of a video that is not done: how many frames are recorded, and the frame number to carry on from.

        Half a line, as a kill can leave, is cut off.
        """
        whole, size, last = 0, 0, None
        if self._partial(source).exists():
            with self._partial(source).open("rb+") as file:
                for line in file:
                    if line.endswith(b"\n"):
                        whole, size, last = whole + 1, size + len(line), line
                file.truncate(size)
        return whole, json.loads(last)["frame"] + 1 if last else 0

    def add(self, source: Source, image: ImageLabels) -> None:
        with self._partial(source).open("a" if source.is_video else "w") as file:
            file.write(to_record(image))

    def finish(self, source: Source) -> None:
        if self._partial(source).exists():  # a video that was only drawn again has no new records
            self._partial(source).replace(self.file(source))

    def _partial(self, source: Source) -> Path:
        return self.file(source).with_suffix(".partial")
