"""What a run has found so far, on disk: one file for each source, with a line of JSON for each image or frame.

A file gets its final name once its source is done. The exports are written from here, so memory does not grow.
"""

import json
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from itertools import repeat, zip_longest
from pathlib import Path

import numpy as np

from ait_osd.errors import InputError
from ait_osd.inference import Detections
from ait_osd.io.files import digest, stamp
from ait_osd.io.video import Frame, read_video
from ait_osd.labelling.sources import Source
from ait_osd.structures.masks import CroppedMask

GIVEN_SCORE = 1.0
"""The score of a box that a person gave. Such a box is not rounded."""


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
        for row in np.flatnonzero(found.scores == GIVEN_SCORE):  # as text, a float32's 0.1 stays 0.1
            boxes[row] = [float(str(value)) for value in found.boxes[row]]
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
    """It holds results for the `sources` as they are now. `search` is a digest of how they are searched."""

    def __init__(self, folder: Path, sources: Iterable[Source], search: str = "") -> None:
        self._folder, self._search = folder, search
        self._stamps = {source: _stamp(source) for source in sources}

    def file(self, source: Source) -> Path:
        """A source that has changed since an earlier run gets another file."""
        return self._folder / f"{digest(source.name, source.drawn, self._stamps[source])[:32]}.jsonl"

    def key(self, source: Source) -> str:
        """A digest of all that a source's results depend on."""
        return digest(self._search, self.file(source).name)[:32]

    def check_unchanged(self, source: Source) -> None:
        """Call this after reading a source, to be sure that the pixels and the records belong together."""
        if (now := _stamp(source)) != self._stamps[source]:
            change = "changed during the run. Repeat the call to search it" if now else "was removed during the run"
            raise InputError(f"{source.path} {change}.")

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

    def add(self, source: Source, record: Record) -> None:
        with self._partial(source).open("a" if source.is_video else "w") as file:
            file.write(json.dumps(asdict(record)) + "\n")

    def finish(self, source: Source) -> None:
        if self._partial(source).exists():  # a video that was only drawn again has no new records
            self._partial(source).replace(self.file(source))

    def records(self, source: Source) -> Generator[Record, None, None]:
        """Those so far, if the source is not done."""
        with self._latest(source).open() as file:
            yield from (Record(**json.loads(line)) for line in file)

    def frames(self, source: Source, every: int) -> Iterator[tuple[Frame, Record]]:
        """Decode a video again, and give each searched frame with its record."""
        with closing(self.records(source)) as records:
            for frame, record in zip_longest(read_video(source.path, every, on_damage=_ignore), records):
                self.check_unchanged(source)
                if frame is None or record is None or frame.number != record.frame:
                    break
                yield frame, record
            else:
                return
        self._latest(source).unlink()
        raise InputError(f"{source.path} gives other frames than were searched. Repeat the call to search it again.")

    def _latest(self, source: Source) -> Path:
        return self.file(source) if self.is_done(source) else self._partial(source)

    def _partial(self, source: Source) -> Path:
        return self.file(source).with_suffix(".partial")


def _stamp(source: Source) -> tuple[int, int] | None:
    try:
        return stamp(source.path)
    except OSError:
        return None


def _ignore(damage: str) -> None:
    """It was reported when the video was searched."""
