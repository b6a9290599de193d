"""Small things about files. This imports nothing heavy, so that the command can check its arguments at once."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from os import PathLike
from pathlib import Path

from ait_osd.errors import InputError

PUBLISHED = "model.pth"
"""The checkpoint in a model's folder, or in its repository on the hub."""

_LONGEST_NAME = 200  # in bytes, which leaves a frame's number and a suffix room within a file system's 255
IMAGE_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".avif", ".heic", ".heif"}
_VIDEOS = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".mts", ".m2ts", ".3gp", ".wmv"}


def is_image_file(path: Path) -> bool:
    """Whether a file in a folder counts as one of its pictures. Hidden files, such as macOS's `._*`, do not."""
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")


def is_video_file(path: Path) -> bool:
    return path.suffix.lower() in _VIDEOS and not path.name.startswith(".")


def is_hub_name(text: str) -> bool:
    """Whether this is OWNER/NAME. What may be a mistyped path is not, so that it is never sent anywhere."""
    path = Path(text)
    local = (
        path.suffix in (".py", ".pth", ".pt", ".safetensors") or path.parent.exists() or path.parent.name == "work_dirs"
    )
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", text)) and not local


def digest(*values: object) -> str:
    """A name for plain values, the same in every process."""
    return sha256(ascii(values).encode()).hexdigest()


def path_digest(path: str | PathLike) -> str:
    """Tells files apart without giving their names away."""
    return digest(os.path.realpath(path))[:32]


def stamp(path: Path) -> tuple[int, int]:
    """What changes when a file does."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def checksum(path: Path) -> str:
    content = sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 16):
            content.update(chunk)
    return content.hexdigest()


def is_reached_directly(root: Path, name: str) -> bool:
    """Whether `name` lies inside `root`, with no link on the way from there. It need not exist."""
    real_root, real = Path(os.path.realpath(root)), Path(os.path.realpath(root / name))
    return real == real_root / name and real.is_relative_to(real_root) and not os.path.islink(real)  # noqa: PTH114


@contextmanager
def atomic(path: Path, replace: bool = True) -> Iterator[Path]:
    """Give a hidden file to write, which then takes the place of `path`: that is always whole.

    Without `replace`, a file or link that is there by then stays, and FileExistsError is raised.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{digest(path.name, os.getpid())[:16]}.partial")
    try:
        yield partial
        if not replace:
            path.touch(exist_ok=False)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def stamp_or_none(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        return stamp(path)
    return None


def check_unchanged(path: Path, earlier: tuple[int, int] | None) -> None:
    """Call this after reading a file, to be sure that its pixels and its labels belong together."""
    if earlier and (now := stamp_or_none(path)) != earlier:
        change = "changed during the run. Repeat the call to search it" if now else "was removed during the run"
        raise InputError(f"{path} {change}.")


def shortened(name: str) -> str:
    encoded = os.fsencode(name)
    if len(encoded) <= _LONGEST_NAME:
        return name
    return f"{encoded[: _LONGEST_NAME - 10].decode(errors='ignore')}_{digest(name)[:8]}"
