"""Where `ait-osd detect` reads and writes. It overwrites no input, and never reads its own output."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from ait_osd.errors import InputError
from ait_osd.files import is_image_file

_MARKER = ".ait-osd"  # holds a digest of the call whose results are beside it
_PICTURES = "pictures"
_DETECTIONS = "detections.json"


def find_images(sources: Sequence[Path]) -> dict[str, Path]:
    """Each image by its name in the results: its path from the folder that holds all of `sources`."""
    for source in sources:
        if not source.exists():
            raise InputError(f"{source} does not exist.")
    paths = [Path(os.path.abspath(source)) for source in sources]  # noqa: PTH100 (a link keeps its own name)
    root = os.path.commonpath([path if path.is_dir() else path.parent for path in paths])
    files = [file for path in paths for file in (_walk(path) if path.is_dir() else [path])]
    if not files:
        raise InputError(f"There are no images in {', '.join(map(str, sources))}.")
    return {file.relative_to(root).as_posix(): file for file in files}


def _walk(top: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot list {error.filename}: {error.strerror}.")

    for folder, subfolders, files in os.walk(top, onerror=refuse):
        drawn = _PICTURES if _MARKER in files else None
        subfolders[:] = sorted(name for name in subfolders if name != drawn and not name.startswith("."))
        yield from filter(is_image_file, (Path(folder, name) for name in sorted(files)))


class OutputFolder:
    """The folder of one call's results. Nothing in it changes until there is a result to write."""

    def __init__(self, path: Path | None, call: dict, inputs: Sequence[Path], overwrite: bool) -> None:
        self.path, self._is_default = path or _next_run(), path is None
        self._digest = hashlib.sha256(ascii((Path.cwd(), call)).encode()).hexdigest()
        self._claimed = False
        self._taken: set[str] = set()

        marker, pictures = self.path / _MARKER, (self.path / _PICTURES).resolve()
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. --out takes a folder.")
        if clash := next((file for file in inputs if file.resolve().is_relative_to(pictures)), None):
            raise InputError(f"The input {clash} lies where the drawn pictures would go. Choose another --out.")
        if not marker.exists():
            if pictures.exists() or (self.path / _DETECTIONS).exists():
                raise InputError(f"{self.path} has its own {_DETECTIONS} or {_PICTURES}/. Choose another --out.")
        elif marker.read_text() != self._digest and not overwrite:
            raise InputError(f"{self.path} holds a different call's results. Choose another --out, or add --overwrite.")

    def picture(self, file_name: str) -> Path:
        """Where to draw an image, as a JPEG: `a.jpg` keeps its name and `a.png` becomes `a.png.jpg`."""
        self._claim()
        while not file_name.lower().endswith((".jpg", ".jpeg")) or file_name in self._taken:
            file_name += ".jpg"
        self._taken.add(file_name)
        path = self.path / _PICTURES / file_name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def finish(self, detections: str) -> None:
        """Write `detections.json`, whole or not at all."""
        self._claim()
        partial = self.path / f".{_DETECTIONS}.partial"
        partial.write_text(detections, encoding="utf-8")
        partial.replace(self.path / _DETECTIONS)

    def _claim(self) -> None:
        if self._claimed:
            return
        try:
            self._create()
            if (self.path / _PICTURES).exists():
                shutil.rmtree(self.path / _PICTURES)
            (self.path / _MARKER).write_text(self._digest)
        except OSError as error:
            raise InputError(f"Cannot write to {self.path}: {error.strerror}. Choose another --out.") from error
        self._claimed = True

    def _create(self) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=not self._is_default)
        except FileExistsError:
            if not self._is_default:
                raise
            self.path = _next_run()  # a run that started alongside this one took the name
            self._create()


def _next_run() -> Path:
    return next(path for n in count(1) if not os.path.lexists(path := Path("runs", f"detect{n}")))
