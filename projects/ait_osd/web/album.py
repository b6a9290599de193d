"""The photos on offer: those of one folder, and uploads. A request names one by its id, and never by a path."""

import io
from collections.abc import AsyncIterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import BoundedSemaphore, Lock
from typing import NamedTuple
from uuid import uuid4

from starlette.concurrency import run_in_threadpool

from ait_osd.errors import InputError
from ait_osd.io.files import digest, is_video_file, stamp
from ait_osd.io.images.pil import image_size, read_preview
from ait_osd.labelling.sources import walk

_DECODING = BoundedSemaphore(2)  # a picture at the size limit takes gigabytes


class NoSuchPhotoError(InputError):
    pass


class Photo(NamedTuple):
    """Its `id` changes when its file does, so a box or a cached encoding is never applied to other pixels."""

    id: str
    name: str
    size: tuple[int, int]
    path: Path
    stamp: tuple[int, int]

    @contextmanager
    def opened(self) -> Iterator[Path]:
        """Give the path of the file, if that is still the one that was listed."""
        with _called(self.name, self.path):
            if stamp(self.path) != self.stamp:
                raise NoSuchPhotoError(f"{self.name} has changed. Reload the page.")
            yield self.path

    def preview(self, side: int) -> bytes:
        """An upright sRGB JPEG without metadata, so that any browser shows what the model sees."""
        with _DECODING, self.opened() as path:
            read_preview(path, side).save(jpeg := io.BytesIO(), "JPEG", quality=88)
        return jpeg.getvalue()


class Album:
    """Nothing is written to `folder`. Uploads lie in a temporary one until `close`."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder.resolve() if folder else None
        self.skipped: list[str] = []
        self._photos: dict[str, Photo] = {}
        self._uploads: dict[str, Photo] = {}
        self._lock = Lock()
        self._store = TemporaryDirectory(prefix=".ait-osd-uploads-")
        self.scan()

    def __iter__(self) -> Iterator[Photo]:
        return iter(self._photos.values())

    def __getitem__(self, key: str) -> Photo:
        if key not in self._photos:
            raise NoSuchPhotoError("There is no image with that id. Its file may have changed: reload the page.")
        return self._photos[key]

    def scan(self) -> None:
        """List the folder again."""
        with self._lock:
            photos, skipped = {}, list[str]()
            for name, path in self._files(skipped):
                try:
                    photo = self._listed(name, path)
                    photos[photo.id] = photo
                except InputError as error:
                    skipped.append(str(error))
            self._photos, self.skipped = _with_uploads(photos, *self._uploads.values()), skipped

    async def upload(self, name: str, content: AsyncIterable[bytes]) -> Photo:
        """The same file under the same name gets the same id, also from a later server."""
        name = name.replace("\\", "/").rpartition("/")[2] or "photo"
        path, checksum = Path(self._store.name, uuid4().hex), sha256()
        try:
            with _called(name, path):
                with path.open("wb") as file:
                    async for chunk in content:
                        file.write(chunk)
                        checksum.update(chunk)
                return await run_in_threadpool(self._admit, _id(name, checksum.hexdigest()), name, path)
        except BaseException:
            path.unlink(missing_ok=True)
            raise

    def close(self) -> None:
        self._store.cleanup()

    def _files(self, skipped: list[str]) -> Iterator[tuple[str, Path]]:
        if not (top := self.folder):
            return

        def note(folder: Path, cause: str) -> None:
            skipped.append(f"Cannot list {folder.relative_to(top).as_posix()}: {cause}.")

        yield from ((path.relative_to(top).as_posix(), path) for path in walk(top, note))

    def _listed(self, name: str, path: Path) -> Photo:
        with _called(name, path):
            if is_video_file(path):
                raise InputError(f"{name} is a video. Search it with ait-osd detect.")
            if not (path.is_file() and path.resolve().is_relative_to(str(self.folder))):
                raise InputError(f"{name} does not lead to a file inside the folder.")
            key = _id(name, version := stamp(path))
            return self._photos.get(key) or Photo(key, name, image_size(path), path, version)

    def _admit(self, key: str, name: str, path: Path) -> Photo:
        photo = Photo(key, name, image_size(path), path, stamp(path))
        photo.preview(64)  # the header of a file that is cut short looks whole
        with self._lock:
            if self._uploads.setdefault(key, photo) is photo:
                self._photos = _with_uploads(self._photos, photo)
            else:
                path.unlink()
            return self._photos[key]


def _with_uploads(photos: dict[str, Photo], *uploads: Photo) -> dict[str, Photo]:
    """A name that is taken gets a number, since the exports tell images apart by their names."""
    photos, taken = dict(photos), {photo.name for photo in photos.values()}
    for upload in uploads:
        name, given, numbers = upload.name, Path(upload.name), count(2)
        while name in taken:
            name = f"{given.stem} ({next(numbers)}){given.suffix}"
        taken.add(name)
        photos[upload.id] = upload._replace(name=name)
    return photos


def _id(*values: object) -> str:
    return digest(*values)[:20]


@contextmanager
def _called(name: str, path: Path) -> Iterator[None]:
    """Let errors speak of a photo by its name, and not of where the server keeps it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot use {name}: {error.strerror}.") from error
    except InputError as error:
        raise type(error)(str(error).replace(str(path), name)) from error
