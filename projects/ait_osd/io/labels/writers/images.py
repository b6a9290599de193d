"""The labelled images as upright JPEGs, which any tool reads as we did.

They are copies because labelling tools write to the pictures that they are given.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from math import gcd
from pathlib import Path

from PIL import Image

from ait_osd.errors import InputError
from ait_osd.io.files import check_unchanged, is_video_file
from ait_osd.io.images.pil import is_plain_jpeg, read_pil
from ait_osd.io.labels import FRAMES
from ait_osd.io.ledger import Ledger
from ait_osd.io.video import Frame, read_video
from ait_osd.structures.detections import Detections
from ait_osd.structures.labels import FileLabels, ImageLabels
from .export import Export

LONGEST_JPEG = 65_500


def frame_name(file: FileLabels, image: ImageLabels) -> str:
    return f"{file.name}/{image.frame:06d}.jpg"


def labelled_frames(file: FileLabels) -> Iterator[tuple[Frame, ImageLabels]]:
    """Decode a video again, and give each labelled frame. Any damage was reported when it was labelled."""
    every = gcd(*(image.frame or 0 for image in file.images)) or 1
    with closing(read_video(file.path, every, on_damage=lambda _: None)) as frames:
        for image in file.images:
            frame = next((frame for frame in frames if frame.number == image.frame), None)
            check_unchanged(file.path, file.stamp)
            if frame is None:
                raise InputError(f"Frame {image.frame} of {file.path} does not decode now. Search it into a new --out.")
            yield frame, image


def write_frames(export: Export) -> None:
    for file in export.files():
        if is_video_file(file.path):
            with export.skipped.on_failure(file, "save the frames of"):
                _copy(file, export.ledger, lambda file, image: f"{FRAMES}/{frame_name(file, image)}")


def write_labelled_images(export: Export, image: str, label: str, text: Callable[[str, Detections], str]) -> None:
    """Write each image, and a file with the `text` for its stem and objects. The two names have `{}` for the stem."""
    for file in export.files():
        with export.skipped.on_failure(file, "export"):
            _copy(file, export.ledger, lambda *entry: image.format(export.stem(*entry)))
            for each in file.images:
                stem = export.stem(file, each)
                if not export.ledger.is_current(label.format(stem), file.key):
                    export.ledger.write_text(label.format(stem), text(stem, each.detections), file.key)


def _copy(file: FileLabels, ledger: Ledger, naming: Callable[[FileLabels, ImageLabels], str]) -> None:
    """Write the file's images that are not up to date. If all are, it is not even opened."""
    name_of = partial(naming, file)
    missing = {name for name in map(name_of, file.images) if not ledger.is_current(name, file.key)}
    if missing and is_video_file(file.path):
        for frame, image in labelled_frames(file):
            if name_of(image) in missing:
                with ledger.write(name_of(image), file.key) as staged:
                    _save(Image.fromarray(frame.pixels), staged, file)
    elif missing:
        with ledger.write(missing.pop(), file.key) as staged:
            if is_plain_jpeg(file.path):
                shutil.copyfile(str(file.path), staged)
            else:
                _save(read_pil(file.path), staged, file)
            check_unchanged(file.path, file.stamp)


def _save(picture: Image.Image, path: Path, file: FileLabels) -> None:
    if max(picture.size) > LONGEST_JPEG:
        raise InputError(f"Cannot export {file.path}: a JPEG is at most {LONGEST_JPEG:,} pixels long. Cut it up.")
    picture.save(path, "JPEG", quality=95)
