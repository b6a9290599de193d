"""One photo on offer."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import BoundedSemaphore, Lock

from ait_osd.errors import InputError
from ait_osd.io.files import atomic, checksum, stamp
from ait_osd.io.images.pil import read_preview

_DECODING = BoundedSemaphore(2)  # a picture at the size limit takes gigabytes
_UNPACKING = Lock()


class NoSuchPhotoError(InputError):
    pass


@dataclass(eq=False)
class Photo:
    """Its `id` changes when its file does, so a box or a cached encoding is never applied to other pixels.

    Attributes:
        known_checksum: That of its file, once something has needed it. From then on the file's date may change.
        content: Gives the bytes of an upload that a project holds. They are written to `path` on first use.
    """

    id: str
    name: str
    size: tuple[int, int]
    path: Path
    stamp: tuple[int, int]
    known_checksum: str | None = None
    is_upload: bool = False
    content: Callable[[], bytes] | None = None

    @contextmanager
    def opened(self) -> Iterator[Path]:
        """Give the path of the file, if that is still the one that was listed."""
        with called(self.name, self.path):
            if self.content:
                with _UNPACKING:
                    if not self.path.exists():
                        with atomic(self.path) as partial:
                            partial.write_bytes(self.content())
            if not self.is_unchanged():
                raise NoSuchPhotoError(f"{self.name} has changed. Reload the page.")
            yield self.path

    def is_unchanged(self) -> bool:
        now = stamp(self.path)
        if now != self.stamp and self.known_checksum and self.known_checksum == checksum(self.path):
            self.stamp = now
        return now == self.stamp

    def checksum(self) -> str:
        if not self.known_checksum:
            with self.opened() as path:
                self.known_checksum = checksum(path)
        return self.known_checksum

    def has_content(self, length: int, wanted: str) -> bool:
        """Whether its file is this many bytes long, with this checksum."""
        try:
            return self.stamp[0] == length and self.checksum() == wanted
        except InputError:
            return False

    def preview(self, side: int) -> bytes:
        """An upright sRGB JPEG without metadata, so that any browser shows what the model sees."""
        with _DECODING, self.opened() as path:
            read_preview(path, side).save(jpeg := io.BytesIO(), "JPEG", quality=88)
        return jpeg.getvalue()


@contextmanager
def called(name: str, path: Path) -> Iterator[None]:
    """Let errors speak of a photo by its name, and not of where the server keeps it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot use {name}: {error.strerror}.") from error
    except InputError as error:
        raise type(error)(str(error).replace(str(path), name)) from error
