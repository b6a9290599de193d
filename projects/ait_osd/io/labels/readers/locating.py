"""Finding the image that a label file names, though it was written on another machine or without its images."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from unicodedata import normalize
from urllib.parse import unquote, urlsplit

from ait_osd.errors import InputError
from ait_osd.io.files import is_image_file

_UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}(-|__)(?=.)")  # Label Studio puts it before the name of an uploaded file
_FROM_ELSEWHERE = re.compile(r"/|\.\./|[A-Za-z]+:")  # an absolute path, one that leaves its folder, or an address


class ImageLocator:
    """Looks in the places that the format has for its images, and then in `folders`."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders, self._listings = folders, dict[Path, dict[str, list[Path]]]()

    def find(self, names: Sequence[str], places: Sequence[Path], label_file: Path) -> Path:
        """The first image that has one of `names`. A name that ends in `.*` may have any picture's suffix."""
        bases = list(dict.fromkeys(map(absolute, (*places, *self._folders))))
        for path in (path for name in names for path in _candidates(name, bases)):
            if len(matches := self._matches(path)) > 1:
                raise InputError(f"{label_file} could be for {matches[0]} or {matches[1]}. Rename one of them.")
            if matches:
                return absolute(matches[0])
        searched = ", ".join(str(base) for base in bases if base.is_dir())
        raise InputError(f"{label_file} names the image {names[0]}, which is missing. It was looked for in {searched}.")

    def _matches(self, path: Path) -> list[Path]:
        """macOS and other systems spell an accent in different ways, and Windows ignores a suffix's case."""
        if os.path.isfile(path):  # noqa: PTH113 (pathlib raises for a long or odd text)
            return [path]
        if path.parent not in self._listings:
            listing = self._listings[path.parent] = {}
            files = path.parent.iterdir() if os.path.isdir(path.parent) else ()  # noqa: PTH112
            for file in sorted(filter(is_image_file, files)):
                listing.setdefault(normalize("NFC", file.stem), []).append(file)
        namesakes = self._listings[path.parent].get(normalize("NFC", path.stem), [])
        return [file for file in namesakes if path.suffix.lower() in (".*", file.suffix.lower())]


def absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)


def visible(files: Iterable[Path]) -> list[Path]:
    """In order, and without the hidden files that macOS and editors leave."""
    return sorted(file for file in files if not file.name.startswith(".") and file.is_file())


def with_folder_replaced(path: Path, old: str, new: str) -> Path:
    """With the last folder that is called `old`, in any case, called `new`. Without one it is unchanged."""
    index = max((index for index, part in enumerate(path.parts) if part.lower() == old), default=None)
    return path if index is None else Path(*path.parts[:index], new, *path.parts[index + 1 :])


def _candidates(name: str, bases: Sequence[Path]) -> Iterator[Path]:
    """The more of `name` a path keeps, the earlier it comes.

    A relative name loses its first folders only where the base stands for them, so that `day2/a.jpg` is never taken
    for `day1/a.jpg`.
    """
    yield from (base / name for base in bases)
    parts = PurePosixPath(name := _as_path(name)).parts
    is_upload = bool(parts and _UPLOAD_PREFIX.match(parts[-1]))
    for start in range(len(parts)):
        for base in bases:
            if not start or is_upload or _FROM_ELSEWHERE.match(name) or parts[start - 1] == base.name:
                yield base.joinpath(*parts[start:])
    if is_upload:
        yield from (base / _UPLOAD_PREFIX.sub("", parts[-1], count=1) for base in bases)


def _as_path(name: str) -> str:
    """Of an address, or of Label Studio's link to a local file, the path that it holds. Nothing is ever fetched."""
    if "local-files/?d=" in name:
        name = "/" + unquote(name.partition("?d=")[2])
    elif re.match(r"\w+://[^\[\]]*$", name):
        name = unquote(urlsplit(name).path)
    return name.replace("\\", "/")
