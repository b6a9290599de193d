"""Tells from a checkpoint's bytes who wrote it. It does not need PyTorch, so a wrong file is refused at once."""

import zipfile
from contextlib import suppress
from os import PathLike

from ait_osd.errors import InputError


def is_our_checkpoint(path: str | PathLike) -> bool:
    """A quick look. `read_checkpoint` has the last word."""
    return b"format_version" in _pickle_in(path)


def is_mmengine_checkpoint(path: str | PathLike) -> bool:
    """Its runner saves the log's buffers, as objects."""
    return b"mmengine.logging.history_buffer" in _pickle_in(path)


def refuse_mmengine_checkpoint(path: str | PathLike) -> None:
    if is_mmengine_checkpoint(path):
        raise InputError(
            f"{path} was written by mmengine's stock Runner. It holds Python objects, so loading it could run code. "
            f"Convert it with: ait-osd convert CONFIG {path} NEW.pth"
        )


def _pickle_in(path: str | PathLike) -> bytes:
    with suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(path) as archive:
        return b"".join(archive.read(name) for name in archive.namelist() if name.endswith(".pkl"))
    return b""
