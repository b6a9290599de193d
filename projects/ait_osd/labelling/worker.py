"""One process's part of a job. A thread decodes ahead of the model, and another draws and writes behind it."""

import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from math import ceil
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from mmengine.dist import is_main_process
from PIL import Image
from torch import Tensor
from tqdm import tqdm

from ait_osd.errors import InputError
from ait_osd.files import atomic
from ait_osd.images import read_image, to_pil
from ait_osd.inference import Detections
from ait_osd.inference.drawing import draw
from ait_osd.labelling.journal import Journal, Record
from ait_osd.labelling.output import FRAMES, PICTURES
from ait_osd.labelling.sources import Source
from ait_osd.options import Options
from ait_osd.video import Frame, count_frames, read_video, write_video

T = TypeVar("T")
_LONGEST_JPEG = 65_500


class _Step(NamedTuple):
    """An image to search. With an `error` instead, the source is skipped; with neither, it is complete."""

    source: Source
    image: Tensor | None = None
    frame: int | None = None
    time: float | None = None
    error: str | None = None


def frame_name(source: Source, frame: int) -> str:
    return f"{source.name}/{frame:06d}.jpg"


def save_jpeg(picture: Image.Image, path: Path, quality: int) -> None:
    with atomic(path) as partial:
        picture.save(partial, "JPEG", quality=quality)


class Worker:
    def __init__(self, search: Callable[[Tensor], Detections], journal: Journal, out: Path, options: Options) -> None:
        self._search, self._journal, self._out, self._options = search, journal, out, options

    def run(self, sources: Sequence[Source]) -> dict[str, str]:
        """Do what is left to do of `sources`. Returns the reason for each one that was skipped."""
        left = [source for source in sources if not self._is_done(source)]
        total = sum(ceil(count_frames(s.path) / self._options.every) if s.is_video else 1 for s in left)
        done = sum(self._journal.resume(source) for source in left if source.is_video)
        skipped: dict[str, str] = {}
        written: Future | None = None
        with (
            tqdm(total=total, initial=done, unit="image", disable=None if is_main_process() else True) as bar,
            ThreadPoolExecutor(1) as writer,
            closing(_ahead(step for source in left for step in self._steps(source))) as steps,
        ):
            for step in steps:
                if step.error:
                    skipped[step.source.name] = step.error
                    bar.write(f"Skipped. {step.error}", file=sys.stderr)
                    continue
                found = None if step.image is None else self._search(step.image)
                if written:
                    written.result()
                written = writer.submit(self._write, step, found)
                bar.update(found is not None)
            if written:
                written.result()
        return skipped

    def _is_done(self, source: Source) -> bool:
        return self._journal.is_done(source) and (not self._options.draw or self._drawn(source).exists())

    def _drawn(self, source: Source) -> Path:
        return self._out / PICTURES / source.drawn

    def _steps(self, source: Source) -> Iterator[_Step]:
        try:
            if not source.is_video:
                yield _Step(source, read_image(source.path))
                return
            if not self._journal.is_done(source):
                every = self._options.every
                for number, time, pixels in read_video(source.path, every, self._journal.resume(source) * every):
                    yield _Step(source, read_image(pixels), number, time)
            yield _Step(source)
        except InputError as error:
            yield _Step(source, error=str(error))

    def _write(self, step: _Step, found: Detections | None) -> None:
        """The journal comes last, so that what it holds needs no doing again."""
        source = step.source
        if found is None:
            self._finish_video(source)
        elif step.frame is not None:
            if self._options.save_frames:
                picture = to_pil(found.image)
                save_jpeg(picture, self._out / FRAMES / frame_name(source, step.frame), 95)
            self._journal.add(source, Record.of(found, step.frame, step.time))
        else:
            if self._options.draw:
                picture = found.plot()
                picture.thumbnail((_LONGEST_JPEG, _LONGEST_JPEG))
                save_jpeg(picture, self._drawn(source), 90)
            self._journal.add(source, Record.of(found))
            self._journal.finish(source)

    def _finish_video(self, source: Source) -> None:
        """The video is drawn from the journal in a pass of its own: half an MP4 file could not be carried on."""
        if not self._journal.is_done(source):
            self._drawn(source).unlink(missing_ok=True)
            self._journal.finish(source)
        if self._options.draw:
            frames = zip(read_video(source.path, self._options.every), self._journal.records(source), strict=True)
            with atomic(self._drawn(source)) as partial:
                write_video(partial, (_annotated(frame, record) for frame, record in frames))


def _annotated(frame: Frame, record: Record) -> Frame:
    return frame._replace(pixels=np.asarray(draw(Image.fromarray(frame.pixels), *record.drawable())))


def _ahead(items: Iterator[T]) -> Generator[T, None, None]:
    """Make each item in a thread while the one before is in use."""
    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(next, items, None)
        while (item := upcoming.result()) is not None:
            upcoming = reader.submit(next, items, None)
            yield item
