"""Which pictures and videos a call names, and what they are called in its results."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ait_osd.errors import InputError
from ait_osd.io.files import is_image_file, is_video_file, shortened
from .output import results_in

# Thumbnails, trash and snapshots. Those whose names start with a dot are left out as hidden.
_SYSTEM_FOLDERS = re.compile(
    r"lost\+found"  # Linux
    r"|\$recycle\.bin|system volume information"  # Windows
    r"|__macosx|network trash folder|temporary items"  # macOS
    r"|@eadir|#recycle|#snapshot|@recycle|@recently-snapshot|@__thumb|~snapshot",  # network drives
    re.IGNORECASE,
)


class Source(NamedTuple):
    """A picture or a video.

    Attributes:
        name: Its path from the folder that holds all the call's sources.
        drawn: Its path among the drawn pictures: `a.jpg` keeps its name, `a.png` is `a.png.jpg`, `a.mov` `a.mov.mp4`.
    """

    path: Path
    name: str
    drawn: str

    @property
    def is_video(self) -> bool:
        return is_video_file(self.path)


def find_sources(given: Sequence[Path]) -> tuple[Path, list[Source], dict[str, str]]:
    """The folder that holds all of `given`, the files that they name or hold, and why a subfolder was not listed."""
    for path in given:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
    if not given:
        raise InputError("Give at least one image, video or folder.")
    paths = [Path(os.path.abspath(path)) for path in given]  # noqa: PTH100 (a link keeps its own name)
    root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
    unlisted: dict[str, str] = {}

    def note(folder: Path, cause: str) -> None:
        unlisted[folder.relative_to(root).as_posix()] = f"Cannot list {folder}: {cause}."

    files = dict.fromkeys(file for path in paths for file in (walk(path, note) if path.is_dir() else [path]))
    if not files:
        raise InputError(
            " ".join([f"There are no images or videos in {', '.join(map(str, given))}.", *unlisted.values()])
        )
    return root, _as_sources({file: file.relative_to(root).as_posix() for file in files}), unlisted


def _as_sources(names: Mapping[Path, str]) -> list[Source]:
    """Give files, whose `names` differ, names among the drawn pictures."""
    sources, drawn_names = [], set[str]()
    for file, name in names.items():
        folder, slash, base = name.rpartition("/")
        suffixes = (".mp4",) if is_video_file(file) else (".jpg", ".jpeg")
        drawn = folder + slash + shortened(base)
        while not drawn.lower().endswith(suffixes) or drawn.casefold() in drawn_names:
            drawn += suffixes[0]
        drawn_names.add(drawn.casefold())
        sources.append(Source(file, name, drawn))
    return sources


def walk(top: Path, on_unlisted: Callable[[Path, str], None]) -> Iterator[Path]:
    """The pictures and videos under `top`, without what is hidden, a system's own, or written by any run.

    `on_unlisted` is told of each subfolder that cannot be listed, and the cause.
    """

    def report(error: OSError) -> None:
        if Path(error.filename) == top:
            raise InputError(f"Cannot list {top}: {error.strerror}.")
        on_unlisted(Path(error.filename), str(error.strerror))

    for folder, subfolders, files in os.walk(top, onerror=report):
        visible = {name for name in subfolders if not name.startswith(".") and not _SYSTEM_FOLDERS.fullmatch(name)}
        subfolders[:] = sorted(visible - results_in(Path(folder)))
        paths = (Path(folder, name) for name in sorted(files))
        yield from (path for path in paths if is_image_file(path) or is_video_file(path))
