"""The record of the files that we wrote in a folder. Every result is written and deleted through it.

A file is ours while it has the checksum that is recorded for its name and no link leads to it. That is judged by
reading the file just before it is replaced or deleted, so file times play no part, and a copied folder stays ours.

The record is a snapshot, and a write-ahead log for each process. A file is written under a temporary name, logged, and
then renamed. A line of the log counts only if its temporary file is gone, so a kill at any point leaves it true.
"""

import json
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from filelock import FileLock, Timeout

from ait_osd.errors import InputError
from .files import atomic, checksum, is_reached_directly

PROGRESS = ".ait-osd-progress"
EDITED = "{} has been changed since it was written. Move it, choose another --out, or add --overwrite."
_FOREIGN = "A file or link that ait-osd did not write is in the way of {}. Move it, or choose another --out."


class Entry(NamedTuple):
    """What we wrote under one name.

    Attributes:
        checksum: None for a file from before there was a record, which may have been changed. Such a file is
            never deleted, and gets the suffix `.1.bak` if its name is needed.
        key: A digest of all that the file was made from, if it need not be made again while that stays the same.
    """

    checksum: str | None
    key: str | None = None


class Ledger:
    """Names are paths from `root`, with forward slashes. Whatever changes files needs the folder to be `locked`.

    Args:
        overwrite: Also replace and delete files of ours that someone has edited.
        initial: Gives the entries of a folder that has no record yet.

    Attributes:
        wanted: The names that were written, or found to be up to date.
        blocked: For each name that could not be written without loss, what is in the way and what to do.
    """

    def __init__(self, root: Path, overwrite: bool = False, initial: Callable[[], dict[str, Entry]] = dict) -> None:
        self.root, self._overwrite, self._initial = root, overwrite, initial
        self._folder = root / PROGRESS
        self._snapshot, self._log = self._folder / "files.json", self._folder / f"{uuid4().hex}.files.jsonl"
        self.entries = self._read()
        self.wanted: set[str] = set()
        self.blocked: dict[str, str] = {}

    def is_current(self, name: str, key: str | None) -> bool:
        """Whether the file was made from what `key` stands for. An edit since then stands, unless we overwrite."""
        self.wanted.add(name)
        is_made = key is not None and self._is_recorded(name) and self.entries[name].key == key
        return is_made and not (self._overwrite and self.is_edited(name))

    def is_edited(self, name: str) -> bool:
        return self._is_verifiable(name) and checksum(self.root / name) != self.entries[name].checksum

    def is_unverified(self, name: str) -> bool:
        return self._is_recorded(name) and self.entries[name].checksum is None

    @contextmanager
    def write(self, name: str, key: str | None = None) -> Iterator[Path]:
        """Give a file to write, which then becomes `name` unless that would lose anything."""
        self.wanted.add(name)
        self._folder.mkdir(exist_ok=True)
        staged = self._folder / f"{uuid4().hex}.partial"
        try:
            yield staged
        except BaseException:
            staged.unlink(missing_ok=True)
            raise
        entry = Entry(checksum(staged), key)
        if self._holds(name, entry):
            staged.unlink()  # first, so that the line counts
            self._record(name, entry, staged)
        elif self._make_room(name):
            self._record(name, entry, staged)
            staged.replace(self.root / name)
        else:
            staged.unlink()
            self.blocked[name] = (EDITED if self._is_recorded(name) else _FOREIGN).format(self.root / name)

    def write_text(self, name: str, text: str, key: str | None = None) -> None:
        with self.write(name, key) as staged:
            staged.write_bytes(text.encode())

    def prune(self, keep: Collection[str]) -> None:
        """Delete our files other than those to `keep`, and the folders that this leaves empty."""
        self.compact()
        for name in self.entries:
            if name not in keep and self._may_delete(name):
                (self.root / name).unlink()
                with suppress(OSError):
                    for folder in Path(name).parents[:-1]:
                        (self.root / folder).rmdir()
        self._save()

    def compact(self) -> None:
        """Merge the logs into the snapshot, and clear up after a kill. No other process may be writing."""
        self.entries = self._read()
        self._save()
        for pattern in ("*.files.jsonl", "*.partial"):  # in this order, since a log depends on its temporary files
            for file in list(self._folder.glob(pattern)):
                file.unlink()

    def _is_recorded(self, name: str) -> bool:
        return name in self.entries and is_reached_directly(self.root, name) and (self.root / name).is_file()

    def _is_verifiable(self, name: str) -> bool:
        return self._is_recorded(name) and self.entries[name].checksum is not None

    def _may_delete(self, name: str) -> bool:
        return self._is_verifiable(name) and (self._overwrite or not self.is_edited(name))

    def _holds(self, name: str, entry: Entry) -> bool:
        """Whether there is nothing new to write under `name`."""
        if not self._is_recorded(name):
            return False
        if self._overwrite or self.is_unverified(name):
            return checksum(self.root / name) == entry.checksum
        return self.entries[name].checksum == entry.checksum

    def _make_room(self, name: str) -> bool:
        path = self.root / name
        if not is_reached_directly(self.root, name):
            return False
        if self.is_unverified(name):
            backups = (Path(f"{path}.{number}.bak") for number in count(1))
            path.rename(next(backup for backup in backups if not os.path.lexists(backup)))
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except FileExistsError, NotADirectoryError:
            return False
        return not path.exists() or self._may_delete(name)

    def _record(self, name: str, entry: Entry, staged: Path) -> None:
        with self._log.open("a") as log:
            log.write(json.dumps([name, entry, staged.name]) + "\n")
        self.entries[name] = entry

    def _read(self) -> dict[str, Entry]:
        if not self._snapshot.exists():
            entries = self._initial()
        else:
            try:
                entries = {name: Entry(*entry) for name, entry in json.loads(self._snapshot.read_bytes()).items()}
            except ValueError as error:
                raise InputError(f"{self._snapshot} is damaged. Delete it, or choose another --out.") from error
        for log in self._folder.glob("*.files.jsonl"):
            # A kill can leave half a line at the end, and a run that is under way can take its log away.
            with suppress(ValueError, FileNotFoundError), log.open() as lines:
                for name, entry, staged in map(json.loads, lines):
                    if not (self._folder / staged).exists():
                        entries[name] = Entry(*entry)
        return entries

    def _save(self) -> None:
        self.entries = {name: entry for name, entry in self.entries.items() if os.path.lexists(self.root / name)}
        with atomic(self._snapshot) as partial:
            partial.write_text(json.dumps(self.entries))


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Keep other runs out of a folder, which is made if need be."""
    (root / PROGRESS).mkdir(parents=True, exist_ok=True)
    if not is_reached_directly(root, PROGRESS):
        raise InputError(f"{root / PROGRESS} is a link. Choose another --out.")
    try:
        lock = FileLock(root / PROGRESS / "lock", timeout=0).acquire()
    except Timeout as error:
        raise InputError(f"Another run is writing to {root}. Wait for it, or choose another --out.") from error
    with lock:
        yield
