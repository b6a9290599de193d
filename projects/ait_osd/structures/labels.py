"""Labelled images and videos: what readers make and writers take."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .detections import Detections


class ImageLabels(NamedTuple):
    """Those of an image, or of the `frame` at `time` seconds of a video."""

    detections: Detections
    frame: int | None = None
    time: float | None = None


class FileLabels(NamedTuple):
    """Those of one image file or video.

    Attributes:
        name: Its path from the root of all the files.
        images: One entry, or one for each labelled frame. It may be read from disk each time that it is iterated.
        stamp: The file's size and time when it was labelled, if a later change is to be noticed.
        key: A digest of all that the labels depend on, if exports need not be rewritten while that is the same.
        id: What an annotation file calls it.
    """

    path: Path
    name: str
    images: Iterable[ImageLabels]
    stamp: tuple[int, int] | None = None
    key: str | None = None
    id: Any = None


class Labels(NamedTuple):
    """The class ids of all its detections are indices into `classes`."""

    classes: Sequence[str]
    files: Sequence[FileLabels]
    root: Path
