"""One process's part of a job. Threads decode a batch ahead of the model, and others draw and write behind it."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from itertools import batched, chain, groupby, starmap
from math import ceil
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from mmengine.dist import is_main_process
from PIL import Image
from tqdm import tqdm

from ait_osd.errors import InputError
from ait_osd.inference import EncodedImage, OneShotInferencer
from ait_osd.inference.batching import batch_size
from ait_osd.io.files import check_unchanged
from ait_osd.io.labels.writers.images import LONGEST_JPEG, labelled_frames
from ait_osd.io.ledger import Ledger
from ait_osd.io.skipping import Skipped, report
from ait_osd.io.video import Frame, count_frames, read_video, write_video
from ait_osd.structures.detections import Detections
from ait_osd.structures.labels import ImageLabels
from ait_osd.structures.query import Queries
from .journal import Journal
from .options import LabelOptions
from .output import PICTURES
from .sources import Source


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
        self, finder: OneShotInferencer, queries: Queries, journal: Journal, ledger: Ledger, options: LabelOptions
    ) -> None:
        self._finder, self._journal, self._ledger, self._options = finder, journal, ledger, options
        self._read = partial(finder.open_image, decode=options.draw or options.masks)
        self._queries, self._batch_size, self._skipped = queries, batch_size(finder.device), Skipped()

    def run(self, sources: Sequence[Source]) -> dict[str, str]:
        """Do what is left to do of `sources`. Returns the reason for each one that was skipped."""
        left = [source for source in sources if not self._is_done(source)]
        total = sum(ceil(count_frames(s.path) / self._options.every) if s.is_video else 1 for s in left)
        done = sum(self._journal.resume(source)[0] for source in left if source.is_video)
        written: Iterator[None] = iter(())
        with (
            tqdm(total=total, initial=done, unit="image", disable=None if is_main_process() else True) as bar,
            ThreadPoolExecutor(self._batch_size) as readers,
            ThreadPoolExecutor(self._batch_size) as writers,
            closing(_prefetched(self._batches(left, readers))) as batches,
        ):
            for batch in batches:
                if len(images := [step.image for step in batch if step.image]) > 1:
                    with suppress(Exception):  # the image that is to blame fails again on its own
                        self._finder.read_ahead(images, self._options.tile)
                results = defaultdict(list)
                for step in batch:
                    results[step.source].append((step, step.image and self._find(step.source, step.image)))
                bar.update(len(images))
                list(written)
                written = writers.map(self._write_in_order, results.values())
            list(written)
        return dict(self._skipped)

    def _batches(self, sources: Sequence[Source], readers: Executor) -> Iterator[Sequence[_Step]]:
        """A batch's photos are decoded side by side."""
        for is_video, group in groupby(sources, attrgetter("is_video")):
            steps = map(self._steps, group)
            if is_video:
                yield from batched(chain.from_iterable(steps), self._batch_size, strict=False)
            else:
                yield from (
                    list(chain(*readers.map(list, some))) for some in batched(steps, self._batch_size, strict=False)
                )

    def _find(self, source: Source, image: EncodedImage) -> Detections | None:
        """An InputError is about the model, such as one that cannot be downloaded, unless the file has changed."""
        try:
            with self._skipped.on_failure(source, "search", fatal=(InputError,)):
                return self._finder.detect(image, queries=self._queries, **self._options.search)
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

    def _write_in_order(self, results: Sequence[tuple[_Step, Detections | None]]) -> None:
        for step, found in results:
            self._write(step, found)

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


def _prefetched[T](items: Iterator[T]) -> Generator[T]:
    """Make each item in a thread while the one before is in use."""
    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(next, items, None)
        while (item := upcoming.result()) is not None:
            upcoming = reader.submit(next, items, None)
            yield item
