"""A project's SQLite file: JSON values by key, the steps that undo them, and the bytes of added photos."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from threading import Lock

from filelock import FileLock, Timeout

from ait_osd.errors import InputError

FORMAT_VERSION = 1
UNDO_STEPS = 200
_APPLICATION = int.from_bytes(b"aito", "big")
_SCHEMA = f"""
    BEGIN;
    PRAGMA application_id = {_APPLICATION};
    PRAGMA user_version = {FORMAT_VERSION};
    CREATE TABLE entries (key TEXT PRIMARY KEY, value TEXT);
    CREATE TABLE steps (step INTEGER, undone INTEGER, key TEXT, other TEXT, PRIMARY KEY (undone, step, key));
    CREATE TABLE contents (checksum TEXT PRIMARY KEY, content BLOB NOT NULL);
    COMMIT;
"""

Entries = Mapping[str, str | None]


class Store(AbstractContextManager):
    """Each method is one transaction, which is on disk when it returns. One process at a time has the file.

    A row of `steps` has the `other` value of its key: the earlier one, or the later one once the step is undone.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, Lock()
        with ExitStack() as stack, _explained(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = stack.enter_context(closing(sqlite3.connect(path, check_same_thread=False)))
            is_new = _is_empty(self._database, path)
            stack.enter_context(FileLock(f"{path.resolve()}.lock", timeout=0))
            if is_new:
                self._database.executescript(_SCHEMA)
            self._opened = stack.pop_all()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._opened.close()

    def entries(self, prefix: str = "") -> dict[str, str]:
        """Those whose keys start with `prefix`, the oldest first."""
        with self._transaction() as database:
            return _entries(database, prefix)

    def write(self, step: Entries, lasting: Entries | None = None) -> None:
        """Undo takes the `step` back, but not what is `lasting`."""
        with self._transaction() as database:
            if step:
                database.execute("DELETE FROM steps WHERE undone")
                [number] = database.execute("SELECT IFNULL(MAX(step), 0) + 1 FROM steps WHERE undone = 0").fetchone()
                database.execute("DELETE FROM steps WHERE undone = 0 AND step <= ?", [number - UNDO_STEPS])
                _record(database, number, False, step)
            _put(database, {**step, **(lasting or {})})

    def travel(self, forwards: bool) -> Entries:
        """Undo the last step, or redo the next one. Returns the entries that this changes."""
        with self._transaction() as database:
            query = f"SELECT {'MIN' if forwards else 'MAX'}(step) FROM steps WHERE undone = ?"
            [number] = database.execute(query, [forwards]).fetchone()
            where = forwards, number
            changes = dict(database.execute("SELECT key, other FROM steps WHERE undone = ? AND step = ?", where))
            database.execute("DELETE FROM steps WHERE undone = ? AND step = ?", where)
            _record(database, number, not forwards, changes)
            _put(database, changes)
            return changes

    def can_travel(self, forwards: bool) -> bool:
        with self._transaction() as database:
            return bool(database.execute("SELECT 1 FROM steps WHERE undone = ? LIMIT 1", [forwards]).fetchone())

    def content(self, checksum: str) -> bytes:
        with self._transaction() as database:
            return database.execute("SELECT content FROM contents WHERE checksum = ?", [checksum]).fetchone()[0]

    def add_content(self, checksum: str, content: bytes, entries: Entries) -> None:
        with self._transaction() as database:
            database.execute("INSERT OR IGNORE INTO contents VALUES (?, ?)", [checksum, content])
            _put(database, entries)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, _explained(self.path), self._database:
            yield self._database


def peek(path: Path, prefix: str) -> dict[str, str]:
    """The `entries` of a project that another process may have open."""
    with _explained(path), closing(sqlite3.connect(path)) as database:
        return {} if _is_empty(database, path) else _entries(database, prefix)


def _entries(database: sqlite3.Connection, prefix: str) -> dict[str, str]:
    query = "SELECT key, value FROM entries WHERE key GLOB ? AND value NOTNULL ORDER BY rowid"
    return dict(database.execute(query, [f"{prefix}*"]))


def _is_empty(database: sqlite3.Connection, path: Path) -> bool:
    """Raises for any file but an empty one or a project that this release reads."""
    application, version, pages = (
        database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version", "page_count")
    )
    if pages and application != _APPLICATION:
        raise InputError(f"{path} is another program's database. Give --project another file.")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}; this release reads {FORMAT_VERSION}. Upgrade ait_osd.")
    return not pages


def _record(database: sqlite3.Connection, number: int, undone: bool, changes: Entries) -> None:
    query = "INSERT INTO steps VALUES (?, ?, ?, (SELECT value FROM entries WHERE key = ?))"
    database.executemany(query, [(number, undone, key, key) for key in changes])


def _put(database: sqlite3.Connection, entries: Entries) -> None:
    query = "INSERT INTO entries VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value"
    database.executemany(query, entries.items())


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except Timeout as error:
        raise InputError(f"Another ait-osd serve has the project {path} open. Use it, or give --project.") from error
    except (sqlite3.Error, OSError) as error:
        raise InputError(f"Cannot use the project {path}: {getattr(error, 'strerror', None) or error}.") from error
