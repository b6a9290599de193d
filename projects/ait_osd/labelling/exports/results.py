"""What the exports read."""

import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from PIL import Image

from ait_osd.labelling.journal import Journal, Record
from ait_osd.labelling.sources import Source
from ait_osd.labelling.worker import frame_name
from ait_osd.pictures import is_plain_jpeg, read_picture
from ait_osd.video import read_video


@dataclass
class Results:
    """The finished `sources` of a job, which lie under `root`. Saved frames, if any, are in `frames`."""

    names: Sequence[str]
    sources: Sequence[Source]
    journal: Journal
    root: Path
    every: int = 1
    frames: Path | None = None

    def records(self) -> Iterator[tuple[Source, Record]]:
        return ((source, record) for source in self.sources for record in self.journal.records(source))

    def file_name(self, source: Source, record: Record) -> str:
        """An image's path from `root`. That of a frame leads to a file only if the frames were saved."""
        if record.frame is None:
            return source.name
        name = frame_name(source, record.frame)
        return (
            Path(os.path.relpath((self.frames / name).resolve(), self.root.resolve())).as_posix()
            if self.frames
            else name
        )

    def copy_images(self, folder: Path) -> Iterator[tuple[str, Record]]:
        """Write each image to `folder` as an upright JPEG, which any tool reads as we did, and yield its stem.

        They are copies because labelling tools write to the pictures that they are given.
        """
        folder.mkdir(parents=True)
        for source in self.sources:
            records = self.journal.records(source)
            if source.is_video:
                for frame, record in zip(read_video(source.path, self.every), records, strict=True):
                    stem = f"{source.stem}_frame{frame.number:06d}"
                    while (folder / f"{stem}.jpg").exists() or stem in self._stems:
                        stem += "_"
                    Image.fromarray(frame.pixels).save(folder / f"{stem}.jpg", quality=95)
                    yield stem, record
                continue
            if is_plain_jpeg(source.path):
                shutil.copyfile(source.path, folder / f"{source.stem}.jpg")
            else:
                read_picture(source.path).save(folder / f"{source.stem}.jpg", quality=95)
            yield from ((source.stem, record) for record in records)

    @cached_property
    def _stems(self) -> set[str]:
        return {source.stem for source in self.sources}
