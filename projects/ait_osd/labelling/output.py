"""The folder of one call's results: whether a run may use it, and which call it belongs to."""

import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from ait_osd.errors import InputError
from ait_osd.io.files import atomic, is_image_file, is_reached_directly
from ait_osd.io.labels import FORMATS, FRAMES
from ait_osd.io.ledger import EDITED, PROGRESS, Entry, Ledger, locked
from .migration import entries_from_seals

PICTURES, QUERIES = "pictures", "queries.safetensors"
_MARKER = ".ait-osd"  # holds the digest of the call whose results are beside it
_JOURNAL = f"{PROGRESS}/journal"
_EXPORTS = {*FORMATS.values()}
_PLACES = {PICTURES, FRAMES, QUERIES, *_EXPORTS}


def results_in(folder: Path) -> set[str]:
    """The files and folders in `folder` that a run has written, or was about to."""
    if not os.path.lexists(folder / _MARKER):
        return set()
    state = _read_state(folder)
    return _PLACES & {*state.get("results", (PICTURES, QUERIES, FORMATS["coco"])), *state.get("leftovers", ())}


class OutputFolder:
    """Creating one changes nothing, and raises if the folder does not suit the run. `claim` checks that again.

    Args:
        path: None for a folder in `runs/`: that of the same call if it was interrupted, or else a new one.
        call: A digest of what was asked.
        old_calls: Gives the digests that release 0.1.0 may have stored for the same call in a folder.
        results: The names of what the run will write.
    """

    def __init__(
        self,
        path: Path | None,
        call: str,
        old_calls: Callable[[Path], Iterable[str]],
        results: Collection[str],
        inputs: Sequence[Path],
        overwrite: bool,
    ) -> None:
        self._is_default, self.call, self._old_calls = path is None, call, old_calls
        self._asked, self._inputs, self._overwrite = results, inputs, overwrite
        self.path = path or self._interrupted_run() or _new_run()
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. --out takes a folder.")
        self._check()

    @property
    def journal(self) -> Path:
        return self.path / _JOURNAL

    @property
    def state(self) -> dict:
        return _read_state(self.path)

    @property
    def results(self) -> set[str]:
        """Exports that the same call wrote before are brought up to date, not left behind."""
        earlier = self.state.get("results", ()) if self._has_this_call(self.path) else ()
        return {*self._asked, *_EXPORTS.intersection(earlier)}

    def ledger(self) -> Ledger:
        return Ledger(self.path, self._overwrite, self._entries_without_ledger)

    def use(self, path: Path) -> None:
        """Go with the folder that another process of the run has chosen."""
        self.path, self._is_default = path, False

    @contextmanager
    def claim(self, fingerprint: str, run_id: str) -> Iterator[None]:
        """Take the folder. Earlier progress stands if the call and the `fingerprint` of model and queries do."""
        self._create()
        with locked(self.path):
            self._check().compact()
            if not self._has_this_call(self.path) or self.state.get("fingerprint") != fingerprint:
                for file in list(self.journal.glob("[0-9a-f]" * 32 + ".*")):
                    file.unlink()
            results = self.results
            leftovers = sorted(name for name in results_in(self.path) - results if (self.path / name).exists())
            self.update_state(
                fingerprint=fingerprint, run_id=run_id, results=sorted(results), leftovers=leftovers, finished=False
            )
            with atomic(self.path / _MARKER) as partial:
                partial.write_text(self.call)
            self.journal.mkdir(exist_ok=True)
            yield

    def finish(self) -> None:
        leftovers = [name for name in self.state["leftovers"] if (self.path / name).exists()]
        self.update_state(leftovers=leftovers, finished=True)

    def update_state(self, **changes: object) -> None:
        with atomic(self.path / PROGRESS / "state.json") as partial:
            partial.write_text(json.dumps(self.state | changes))

    def _check(self) -> Ledger:
        """Refuse now what would otherwise stop the run at its end. It is the ledger that keeps files safe."""
        ours, results = results_in(self.path), self.results
        if clash := _input_within(self._inputs, self.path, results | ours):
            raise InputError(f"The input {clash} lies where the results would go. Choose another --out.")
        if links := sorted(name for name in {*results, _JOURNAL} if not is_reached_directly(self.path, name)):
            raise InputError(f"{self.path / links[0]} is a link, and results are not written through one. Remove it.")
        if foreign := sorted(name for name in results - ours if (self.path / name).exists()):
            raise InputError(f"{self.path} has its own {foreign[0]}. Choose another --out.")
        if ours and not self._overwrite and not self._has_this_call(self.path):
            raise InputError(f"{self.path} holds a different call's results. Choose another --out, or add --overwrite.")
        ledger = self.ledger()
        if not self._overwrite and (edited := next(filter(ledger.is_edited, _labels(ledger.entries)), None)):
            raise InputError(EDITED.format(self.path / edited))
        return ledger

    def _entries_without_ledger(self) -> dict[str, Entry]:
        entries = entries_from_seals(self.path, results_in(self.path), self.state.get("seals", {}))
        if not self._overwrite and (unsure := [name for name in _labels(entries) if not entries[name].checksum]):
            raise InputError(
                f"{self.path / unsure[0].split('/')[0]} has been changed or copied since it was written. Choose "
                "another --out, or add --overwrite, which keeps each file that it replaces here as a .bak file."
            )
        return entries

    def _has_this_call(self, folder: Path) -> bool:
        stored = (folder / _MARKER).read_text() if (folder / _MARKER).is_file() else None
        return stored is not None and (stored == self.call or stored in self._old_calls(folder))

    def _interrupted_run(self) -> Path | None:
        runs = sorted(Path("runs").glob("detect*"))
        return next((folder for folder in runs if self._has_this_call(folder) and _is_interrupted(folder)), None)

    def _create(self) -> None:
        while self._is_default and not (self._has_this_call(self.path) and _is_interrupted(self.path)):
            try:
                self.path.mkdir(parents=True)
                break
            except FileExistsError:  # a run that started alongside this one took the name
                self.path = _new_run()


def _labels(names: Iterable[str]) -> Iterator[str]:
    """The files of the exports, other than their images."""
    return (name for name in names if name.split("/")[0] in _EXPORTS and not is_image_file(Path(name)))


def _input_within(inputs: Sequence[Path], folder: Path, names: Collection[str]) -> Path | None:
    """The file system says whether two paths are the same: their spelling may differ in separators and case."""
    places = {name: folder / name for name in names if (folder / name).exists()}
    for file in inputs:
        real = Path(os.path.realpath(file))
        for path in (real, *real.parents):
            if (place := places.get(path.name.lower())) and path.exists() and path.samefile(place):
                return file
    return None


def _read_state(folder: Path) -> dict:
    try:
        return json.loads((folder / PROGRESS / "state.json").read_bytes())
    except OSError, ValueError:
        return {}


def _is_interrupted(folder: Path) -> bool:
    if _read_state(folder).get("finished", True):
        return False
    try:
        with locked(folder):
            return True
    except InputError:
        return False


def _new_run() -> Path:
    return next(path for n in count(1) if not (path := Path("runs", f"detect{n}")).exists() and not path.is_symlink())
