"""The labels that the page shows, as a file. Nothing is searched for it, so it holds just those boxes."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from starlette.concurrency import run_in_threadpool

from ait_osd.errors import InputError
from ait_osd.io.labels.records import Records, to_record
from ait_osd.structures.labels import FileLabels, ImageLabels
from ait_osd.web.downloads import file_labels, write_export
from ait_osd.web.photo import Photo
from .assisting import masks_for
from .records import Box, as_detections
from .requests import Download
from .suggester import Suggester

_REPORT_EVERY = 0.2  # seconds


class Exporter:
    """One download. It takes the boxes when it is made, and later edits do not reach it.

    A photo that has neither been searched nor worked on is left out: a file would say that it holds nothing.
    """

    def __init__(self, suggester: Suggester, request: Download) -> None:
        self._suggester, self._format, self._settings = suggester, request.format, suggester.project.settings
        self._photos: dict[Photo, list[Box]] = {}
        for photo, labels in suggester.project:
            boxes = [box for box in suggester.shown(photo, labels) if box.is_object]
            is_known = boxes or not labels.takes_suggestions or suggester.is_searched(photo)
            if labels.status != "open" or (is_known and not request.only_done):
                self._photos[photo] = boxes
        if not self._photos:
            raise InputError("There are no labels to download yet.")
        if self._settings.masks:
            suggester.searcher.finder.model.check_can_segment()
        self._stage, self._reached, self._cancelled = "Reading", set[str](), False

    async def run(self, folder: Path) -> AsyncIterator[dict]:
        """Reports of progress, and last the `file` in `folder` with what it holds, or an `error`."""
        task = asyncio.create_task(self._write(folder))
        try:
            while not task.done():
                yield {"stage": self._stage, "reached": len(self._reached), "photos": len(self._photos)}
                await asyncio.wait([task], timeout=_REPORT_EVERY)
            yield task.result()
        finally:
            self._cancelled = not task.done()

    def reach(self, name: str) -> None:
        if self._cancelled:
            raise asyncio.CancelledError
        self._reached.add(name)

    async def _write(self, folder: Path) -> dict:
        names, files, failures = [entry.name for entry in self._settings.names], [], {}
        try:
            self._stage = "Making masks" if self._settings.masks else "Reading"
            for photo, boxes in self._photos.items():
                self.reach(photo.name)
                try:
                    files.append(await self._file(photo, boxes, names))
                except InputError as error:
                    failures[photo.name] = str(error)
            self._stage, self._reached = "Writing", set()
            folder.mkdir()
            path, skipped = await run_in_threadpool(write_export, self._format, names, files, folder)
        except BaseException as error:
            shutil.rmtree(folder, ignore_errors=True)
            if isinstance(error, OSError):
                return {"error": f"Cannot write the download: {error.strerror}."}
            raise
        held = [boxes for photo, boxes in self._photos.items() if photo.name not in failures | skipped]
        counts = {"photos": len(held), "boxes": sum(map(len, held))}
        return {"file": f"{folder.name}/{path.name}", **counts, "failures": [*failures.values(), *skipped.values()]}

    async def _file(self, photo: Photo, boxes: list[Box], names: list[str]) -> FileLabels:
        found, searcher = as_detections(boxes, self._settings.ids, photo.size), self._suggester.searcher
        if self._settings.masks:
            masks = await searcher.in_turn(masks_for, searcher, self._suggester.queries, photo, boxes)
            found = replace(found, cropped_masks=masks)
        images = _Watched(Records([to_record(ImageLabels(found))], names), photo.name, self)
        return await run_in_threadpool(file_labels, photo, images)


@dataclass
class _Watched:
    """A photo's labels, which tell the exporter when a writer has come to them."""

    records: Records
    name: str
    exporter: Exporter = field(repr=False)

    def __iter__(self) -> Iterator[ImageLabels]:
        self.exporter.reach(self.name)
        return iter(self.records)
