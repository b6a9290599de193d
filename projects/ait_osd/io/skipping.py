"""One file that fails does not stop the others."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ait_osd.errors import InputError, is_out_of_memory


def report(sentence: str) -> None:
    tqdm.write(sentence, file=sys.stderr)


class Skipped(dict[str, str]):
    """The reason for each source that is left out, by its name."""

    def add(self, name: str, reason: str) -> None:
        if name not in self:
            self[name] = reason
            report(f"Skipped. {reason}")

    @contextmanager
    def on_failure(self, source: Any, action: str, fatal: tuple[type[Exception], ...] = ()) -> Iterator[None]:
        """If the block fails, skip `source`, which has a `name` and a `path`, with "Cannot `action` FILE"."""
        try:
            yield
        except fatal:
            raise
        except InputError as error:
            self.add(source.name, str(error))
        except Exception as error:
            if _is_fault_of_the_output(error, source.path):
                raise
            self.add(source.name, f"Cannot {action} {source.path}: {_cause(error)}.")


def _is_fault_of_the_output(error: Exception, path: Path) -> bool:
    """A full or read-only disk, for instance, on which every other file would fail too."""
    own = None, errno.ENOMEM, errno.ENAMETOOLONG
    return isinstance(error, OSError) and error.errno not in own and error.filename != str(path)


def _cause(error: Exception) -> str:
    if is_out_of_memory(error):
        return "there is not enough memory"
    return " ".join(str(getattr(error, "strerror", None) or repr(error)).split())
