"""One process's part of a job. A thread decodes ahead of the model, and another draws and writes behind it."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from math import ceil
from typing import NamedTuple, TypeVar

import numpy as np
from mmengine.dist import is_main_process
from PIL import Image
from torch import Tensor
from tqdm import tqdm

from ait_osd.errors import InputError
from ait_osd.inference import Detections
from ait_osd.io.images.tensors import read_image
from ait_osd.io.ledger import Ledger
from ait_osd.io.skipping import Skipped, report
from ait_osd.io.video import Frame, count_frames, read_video, write_video
from ait_osd.labelling.journal import Journal, Record
from ait_osd.labelling.output import PICTURES
from ait_osd.labelling.sources import Source
from ait_osd.structures.drawing import draw
from ait_osd.structures.options import Options

T = TypeVar("T")
LONGEST_JPEG = 65_500


class _Step(NamedTuple):
    """An image to search or, without one, the end of a video."""

    source: Source
    image: Tensor | None = None
    frame: int | None = None
    time: float | None = None


def drawn_name(source: Source) -> str:
    return f"{PICTURES}/{source.drawn}"


class Worker:
    def __init__(
        self, search: Callable[[Tensor], Detections], journal: Journal, ledger: Ledger, options: Options
    ) -> None:
        self._search, self._journal, self._ledger, self._options = search, journal, ledger, options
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
            closing(_ahead(step for source in left for step in self._steps(source))) as steps,
        ):
            for step in steps:
                found = None
                if step.image is not None:
                    # An InputError here is about the model, such as one that cannot be downloaded.
                    with self._skipped.on_failure(step.source, "search", fatal=(InputError,)):
                        found = self._search(step.image)
                    bar.update()
                if written:
                    written.result()
                written = writer.submit(self._write, step, found)
            if written:
                written.result()
        return dict(self._skipped)

    def _is_done(self, source: Source) -> bool:
        name, key = drawn_name(source), self._journal.key(source)
        return self._journal.is_done(source) and (
            not self._options.draw or self._ledger.is_current(name, key) or self._ledger.is_unverified(name)
        )

    def _steps(self, source: Source) -> Iterator[_Step]:
        with self._skipped.on_failure(source, "read"):
            if not source.is_video:
                image = read_image(source.path)
                self._journal.check_unchanged(source)
                yield _Step(source, image)
                return
            if not self._journal.is_done(source):
                recorded, start = self._journal.resume(source)
                for frame in read_video(source.path, self._options.every, start, on_damage=report):
                    self._journal.check_unchanged(source)
                    if source.name in self._skipped:
                        return
                    recorded += 1
                    yield _Step(source, read_image(frame.pixels), frame.number, frame.time)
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
                self._journal.add(source, Record.of(found, step.frame, step.time))
            if step.frame is None:
                if self._options.draw:
                    self._draw(source, found)
                self._journal.finish(source)

    def _draw(self, source: Source, found: Detections | None) -> None:
        """A video is drawn from the journal in a pass of its own: half an MP4 file could not be carried on."""
        with self._ledger.write(drawn_name(source), self._journal.key(source)) as staged:
            if found is None:
                frames = self._journal.frames(source, self._options.every)
                write_video(staged, (_annotated(frame, record) for frame, record in frames))
            else:
                picture = found.plot()
                picture.thumbnail((LONGEST_JPEG, LONGEST_JPEG))
                picture.save(staged, "JPEG", quality=90)


def _annotated(frame: Frame, record: Record) -> Frame:
    return frame._replace(pixels=np.asarray(draw(Image.fromarray(frame.pixels), *record.drawable())))


def _ahead(items: Iterator[T]) -> Generator[T, None, None]:
    """Make each item in a thread while the one before is in use."""
    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(next, items, None)
        while (item := upcoming.result()) is not None:
            upcoming = reader.submit(next, items, None)
            yield item
