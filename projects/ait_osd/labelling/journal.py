"""What a run has found so far, on disk: one file for each source, with a line of JSON for each image or frame.

A file gets its final name once its source is done. The exports are written from here, so memory does not grow.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import repeat
from pathlib import Path

import numpy as np

from ait_osd.files import digest, stamp
from ait_osd.inference import Detections
from ait_osd.labelling.sources import Source
from ait_osd.masks import CroppedMask


@dataclass
class Record:
    """The `Detections` of an image, or of the `frame` at `time` seconds of a video, in plain values."""

    width: int
    height: int
    names: list[str]
    boxes: list[list[float]]
    scores: list[float]
    stored_masks: list[list] | None
    truncated: list[str]
    frame: int | None = None
    time: float | None = None

    @classmethod
    def of(cls, found: Detections, frame: int | None = None, time: float | None = None) -> "Record":
        boxes, scores = found.boxes.astype(float).round(2).tolist(), found.scores.astype(float).round(5).tolist()
        masks = None if found.cropped_masks is None else [mask.to_json() for mask in found.cropped_masks]
        width, height = found.searched.size
        return cls(width, height, found.names, boxes, scores, masks, list(found.truncated), frame, time)

    @property
    def masks(self) -> list[CroppedMask] | None:
        return None if self.stored_masks is None else list(map(CroppedMask.from_json, self.stored_masks))

    def objects(self) -> Iterator[tuple[str, list[float], float, CroppedMask | None]]:
        """Each one's name, box, score and mask."""
        return zip(self.names, self.boxes, self.scores, self.masks or repeat(None), strict=False)

    def drawable(self) -> tuple[np.ndarray, np.ndarray, list[str], list[CroppedMask] | None]:
        return np.array(self.boxes), np.array(self.scores), self.names, self.masks


class Journal:
    def __init__(self, folder: Path, sources: Iterable[Source]) -> None:
        self._folder, self._files = folder, {}
        for source in sources:  # a source that has changed since gets another file
            version = None
            with suppress(OSError):
                version = stamp(source.path)
            self._files[source] = digest(source.name, source.drawn, version)[:32]

    def file(self, source: Source) -> Path:
        return self._folder / f"{self._files[source]}.jsonl"

    def is_done(self, source: Source) -> bool:
        return self.file(source).exists() and self.file(source).stat().st_size > 0

    def resume(self, source: Source) -> int:
        """The number of whole records of a source that is not done. Half a line, as a kill can leave, is cut off."""
        whole = size = 0
        if self._partial(source).exists():
            with self._partial(source).open("rb+") as file:
                for line in file:
                    if line.endswith(b"\n"):
                        whole, size = whole + 1, size + len(line)
                file.truncate(size)
        return whole

    def add(self, source: Source, record: Record) -> None:
        with self._partial(source).open("a" if source.is_video else "w") as file:
            file.write(json.dumps(asdict(record)) + "\n")

    def finish(self, source: Source) -> None:
        self._partial(source).replace(self.file(source))

    def records(self, source: Source) -> Iterator[Record]:
        with self.file(source).open() as file:
            yield from (Record(**json.loads(line)) for line in file)

    def _partial(self, source: Source) -> Path:
        return self.file(source).with_suffix(".partial")
