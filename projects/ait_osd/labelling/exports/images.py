"""The searched images as upright JPEGs, which any tool reads as we did.

They are copies because labelling tools write to the pictures that they are given.
"""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PIL import Image

from ait_osd.errors import InputError
from ait_osd.io.images.pil import is_plain_jpeg, read_pil
from ait_osd.io.ledger import Ledger
from ait_osd.labelling.exports.results import Results
from ait_osd.labelling.journal import Record
from ait_osd.labelling.output import FRAMES
from ait_osd.labelling.sources import Source
from ait_osd.labelling.worker import LONGEST_JPEG

Naming = Callable[[Source, Record], str]


def frame_name(source: Source, record: Record) -> str:
    return f"{source.name}/{record.frame:06d}.jpg"


def write_frames(results: Results, ledger: Ledger) -> None:
    for source in results.done():
        if source.is_video:
            with results.skipped.on_failure(source, "save the frames of"):
                _copy(results, source, ledger, lambda source, record: f"{FRAMES}/{frame_name(source, record)}")


def write_labelled_images(
    results: Results, ledger: Ledger, image: str, label: str, label_text: Callable[[str, Record], str]
) -> None:
    """Write each image, and a file with the `label_text` of its stem and record.

    `image` and `label` are the names of the two files, with `{}` for the stem.
    """
    for source in results.done():
        with results.skipped.on_failure(source, "export"):
            _copy(results, source, ledger, lambda source, record: image.format(results.stem(source, record)))
            key = results.journal.key(source)
            for record in results.journal.records(source):
                stem = results.stem(source, record)
                if not ledger.is_current(label.format(stem), key):
                    ledger.write_text(label.format(stem), label_text(stem, record), key)


def _copy(results: Results, source: Source, ledger: Ledger, naming: Naming) -> None:
    """Write the source's images that are not up to date. If all are, it is not even opened."""
    journal, name_of = results.journal, partial(naming, source)
    key = journal.key(source)
    missing = {name for name in map(name_of, journal.records(source)) if not ledger.is_current(name, key)}
    if missing and source.is_video:
        for frame, record in journal.frames(source, results.every):
            if name_of(record) in missing:
                with ledger.write(name_of(record), key) as staged:
                    _save(Image.fromarray(frame.pixels), staged, source)
    elif missing:
        with ledger.write(missing.pop(), key) as staged:
            if is_plain_jpeg(source.path):
                shutil.copyfile(str(source.path), staged)
            else:
                _save(read_pil(source.path), staged, source)
            journal.check_unchanged(source)


def _save(picture: Image.Image, path: Path, source: Source) -> None:
    if max(picture.size) > LONGEST_JPEG:
        raise InputError(f"Cannot export {source.path}: a JPEG is at most {LONGEST_JPEG:,} pixels long. Cut it up.")
    picture.save(path, "JPEG", quality=95)
