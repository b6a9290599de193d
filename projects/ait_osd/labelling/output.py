"""The folder of one call's results. It replaces only what it wrote itself, and only while nobody has changed that."""

import json
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from ait_osd.errors import InputError
from ait_osd.files import atomic, digest, stamp
from ait_osd.options import FORMATS

PICTURES, FRAMES, QUERIES = "pictures", "frames", "queries.safetensors"
_MARKER = ".ait-osd"  # holds the digest of the call whose results are beside it
_PROGRESS = ".ait-osd-progress"
_ALWAYS = {PICTURES, FORMATS["coco"]}


def results_in(folder: Path) -> set[str]:
    """The files and folders in `folder` that a run has written, or was about to."""
    if not (folder / _MARKER).exists():
        return set()
    return _ALWAYS | ({*_read_state(folder).get("results", ())} & {FRAMES, QUERIES, *FORMATS.values()})


class OutputFolder:
    """Creating one changes nothing, and raises if running would destroy anything.

    Args:
        path: None for a folder in `runs/`: that of the same call if it was interrupted, or else a new one.
        call: A digest of what was asked.
        results: The names of what the run will write.
    """

    def __init__(
        self, path: Path | None, call: str, results: Collection[str], inputs: Sequence[Path], overwrite: bool
    ) -> None:
        self._is_default, self._call = path is None, call
        self.path = path or _interrupted_run(call) or _new_run()
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. --out takes a folder.")
        ours = results_in(self.path)
        # Exports that the same call wrote before are brought up to date, not left behind.
        self.results = {*results, *_ALWAYS, *(ours if self._is_same_call() else ())}

        places = tuple(f"{(self.path / name).resolve()}/" for name in self.results | ours)
        if clash := next((file for file in inputs if f"{file.resolve()}/".startswith(places)), None):
            raise InputError(f"The input {clash} lies where the results would go. Choose another --out.")
        if foreign := sorted(name for name in self.results - ours if (self.path / name).exists()):
            raise InputError(f"{self.path} has its own {foreign[0]}. Choose another --out.")
        if ours and not overwrite:
            if not self._is_same_call():
                raise InputError(
                    f"{self.path} holds a different call's results. Choose another --out, or add --overwrite."
                )
            if edited := self._edited():
                raise InputError(
                    f"{self.path / edited} has been changed since it was written, and this run would replace it. "
                    "Choose another --out, or add --overwrite."
                )

    @property
    def journal(self) -> Path:
        return self.path / _PROGRESS / "journal"

    @contextmanager
    def claim(self, fingerprint: str) -> Iterator[None]:
        """Take the folder. Earlier progress stands if the call and the `fingerprint` of model and queries do."""
        self._create()
        try:
            lock = _lock(self.path).acquire()
        except Timeout as error:
            raise InputError(f"Another run is writing to {self.path}. Wait for it, or choose another --out.") from error
        with lock:
            self.join(fingerprint)
            yield

    def join(self, fingerprint: str) -> None:
        """Prepare the folder for writing, on a machine where another process may have done so already."""
        if not self._is_same_call() or _read_state(self.path).get("fingerprint") != fingerprint:
            for path in (self.journal, *(self.path / name for name in results_in(self.path))):
                remove(path)
        self._write_state(fingerprint=fingerprint, results=sorted(self.results), finished=False)
        with atomic(self.path / _MARKER) as partial:
            partial.write_text(self._call)
        self.journal.mkdir(exist_ok=True)

    @contextmanager
    def export(self, name: str) -> Iterator[Path]:
        """Give a place to write a file or folder, which then replaces `name`."""
        staged = self.path / _PROGRESS / "export"
        remove(staged)
        yield staged
        # Renaming keeps the stamps. Were the run to die between these lines, the export would seem edited, not lost.
        seals = _read_state(self.path).get("seals", {}) | {name: _seal(staged)}
        if staged.is_dir():
            remove(self.path / name)
        staged.replace(self.path / name)
        self._write_state(seals=seals)

    def finish(self) -> None:
        self._write_state(finished=True)

    def _is_same_call(self) -> bool:
        return _call_in(self.path) == self._call

    def _edited(self) -> str | None:
        seals = _read_state(self.path).get("seals", {})
        present = (name for name in FORMATS.values() if name in seals and (self.path / name).exists())
        return next((name for name in present if _seal(self.path / name) != seals[name]), None)

    def _write_state(self, **changes: object) -> None:
        with atomic(self.path / _PROGRESS / "state.json") as partial:
            partial.write_text(json.dumps(_read_state(self.path) | changes))

    def _create(self) -> None:
        while self._is_default and not (self._is_same_call() and _is_interrupted(self.path)):
            try:
                self.path.mkdir(parents=True)
                break
            except FileExistsError:  # a run that started alongside this one took the name
                self.path = _new_run()
        (self.path / _PROGRESS).mkdir(parents=True, exist_ok=True)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _read_state(folder: Path) -> dict:
    try:
        return json.loads((folder / _PROGRESS / "state.json").read_bytes())
    except (OSError, ValueError):
        return {}


def _call_in(folder: Path) -> str | None:
    return (folder / _MARKER).read_text() if (folder / _MARKER).is_file() else None


def _seal(path: Path) -> str:
    files = sorted(file for file in path.rglob("[!.]*") if file.is_file()) if path.is_dir() else [path]
    return digest([(file.relative_to(path).as_posix(), stamp(file)) for file in files])


def _lock(folder: Path) -> FileLock:
    return FileLock(folder / _PROGRESS / "lock", timeout=0)


def _is_interrupted(folder: Path) -> bool:
    if _read_state(folder).get("finished", True):
        return False
    try:
        with _lock(folder):
            return True
    except Timeout:
        return False


def _interrupted_run(call: str) -> Path | None:
    runs = sorted(Path("runs").glob("detect*"))
    return next((folder for folder in runs if _call_in(folder) == call and _is_interrupted(folder)), None)


def _new_run() -> Path:
    return next(path for n in count(1) if not (path := Path("runs", f"detect{n}")).exists() and not path.is_symlink())
