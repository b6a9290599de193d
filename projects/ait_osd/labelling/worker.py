"""One process's part of a job. A thread decodes ahead of the model, and another draws and writes behind it."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import starmap
from math import ceil
from typing import NamedTuple, TypeVar

import numpy as np
from mmengine.dist import is_main_process
from PIL import Image
from tqdm import tqdm

from ait_osd.errors import InputError
from ait_osd.inference import EncodedImage
from ait_osd.io.files import check_unchanged
from ait_osd.io.images.tensors import ImageSource
from ait_osd.io.labels.writers.images import LONGEST_JPEG, labelled_frames
from ait_osd.io.ledger import Ledger
from ait_osd.io.skipping import Skipped, report
from ait_osd.io.video import Frame, count_frames, read_video, write_video
from ait_osd.structures.detections import Detections
from ait_osd.structures.labels import ImageLabels
from .journal import Journal
from .options import LabelOptions
from .output import PICTURES
from .sources import Source

T = TypeVar("T")


class _Step(NamedTuple):
    """An image to search or, without one, the end of a video."""

    source: Source
    image: EncodedImage | None = None
    frame: int | None = None
    time: float | None = None


def drawn_name(source: Source) -> str:
    return f"{PICTURES}/{source.drawn}"


class Worker:
    def __init__(
        self,
        read: Callable[[ImageSource], EncodedImage],
        search: Callable[[EncodedImage], Detections],
        journal: Journal,
        ledger: Ledger,
        options: LabelOptions,
    ) -> None:
        self._read, self._search, self._journal, self._ledger, self._options = read, search, journal, ledger, options
        self._skipped = Skipped()

    def run(self, sources: Sequence[Source]) -> dict[str, str]:
        """Do what is left to do of `sources`. Returns the reason for each one that was skipped."""
        left = [source for source in sources if not self._is_done(source)]
        total = sum(ceil(count_frames(s.path) / self._options.every) if s.is_video else 1 for s in left)
        done = sum(self._journal.resume(source)[0] for source in left if source.is_video)
        written: Future | None = None
        with (
            tqdm(total=total, initial=done, unit="image", disable=None if is_main_process() else True) as bar,
            ThreadPoolExecutor(1) as writer,
            closing(_prefetched(step for source in left for step in self._steps(source))) as steps,
        ):
            for step in steps:
                found = None
                if step.image is not None:
                    found = self._find(step.source, step.image)
                    bar.update()
                if written:
                    written.result()
                written = writer.submit(self._write, step, found)
            if written:
                written.result()
        return dict(self._skipped)

    def _find(self, source: Source, image: EncodedImage) -> Detections | None:
        """An InputError is about the model, such as one that cannot be downloaded, unless the file has changed."""
        try:
            with self._skipped.on_failure(source, "search", fatal=(InputError,)):
                return self._search(image)
        except InputError:
            with self._skipped.on_failure(source, "read"):
                check_unchanged(source.path, self._journal.stamps[source])
            if source.name not in self._skipped:
                raise
        return None

    def _is_done(self, source: Source) -> bool:
        name, key = drawn_name(source), self._journal.labels(source).key
        return self._journal.is_done(source) and (
            not self._options.draw or self._ledger.is_current(name, key) or self._ledger.is_unverified(name)
        )

    def _steps(self, source: Source) -> Iterator[_Step]:
        with self._skipped.on_failure(source, "read"):
            if not source.is_video:
                image = self._read(source.path)
                check_unchanged(source.path, self._journal.stamps[source])
                yield _Step(source, image)
                return
            if not self._journal.is_done(source):
                recorded, start = self._journal.resume(source)
                for frame in read_video(source.path, self._options.every, start, on_damage=report):
                    check_unchanged(source.path, self._journal.stamps[source])
                    if source.name in self._skipped:
                        return
                    recorded += 1
                    yield _Step(source, self._read(frame.pixels), frame.number, frame.time)
                if not recorded:
                    raise InputError(f"Cannot read the video {source.path}: none of the chosen frames decodes.")
            yield _Step(source)

    def _write(self, step: _Step, found: Detections | None) -> None:
        """A source is marked as done last, so that what is done needs no doing again."""
        source = step.source
        if source.name in self._skipped:  # after a frame that failed, later ones must not be recorded
            return
        with self._skipped.on_failure(source, "write the results of"):
            if found is not None:
                self._journal.add(source, ImageLabels(found, step.frame, step.time))
            if step.frame is None:
                if self._options.draw:
                    self._draw(source, found)
                self._journal.finish(source)

    def _draw(self, source: Source, found: Detections | None) -> None:
        """A video is drawn from the journal in a pass of its own: half an MP4 file could not be carried on."""
        with self._ledger.write(drawn_name(source), self._journal.labels(source).key) as staged:
            if found is None:
                write_video(staged, starmap(_annotated, labelled_frames(self._journal.labels(source))))
            else:
                picture = found.plot()
                picture.thumbnail((LONGEST_JPEG, LONGEST_JPEG))
                picture.save(staged, "JPEG", quality=90)


def _annotated(frame: Frame, image: ImageLabels) -> Frame:
    return frame._replace(pixels=np.asarray(image.detections.plot(Image.fromarray(frame.pixels))))


def _prefetched(items: Iterator[T]) -> Generator[T, None, None]:
    """Make each item in a thread while the one before is in use."""
    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(next, items, None)
        while (item := upcoming.result()) is not None:
            upcoming = reader.submit(next, items, None)
            yield item
