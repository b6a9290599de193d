"""The photos on offer: those of one folder, and uploads. A request names one by its id, and never by a path."""

from collections.abc import AsyncIterable, Iterator
from itertools import count
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from threading import Lock
from uuid import uuid4

from starlette.concurrency import run_in_threadpool

from ait_osd.errors import InputError
from ait_osd.io.files import checksum, digest, is_video_file, stamp
from ait_osd.io.images.pil import image_size
from ait_osd.labelling.sources import walk
from .photo import NoSuchPhotoError, Photo, called


class Album:
    """Nothing is written to `folder`. Uploads and downloads lie in a temporary one until `close`."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder.resolve() if folder else None
        self.folder_id = _id(self.folder) if folder else ""
        self.skipped: list[str] = []
        self._photos: dict[str, Photo] = {}
        self._lock = Lock()
        self._temporary = TemporaryDirectory(prefix=".ait-osd-uploads-")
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
            known = {photo.path: photo for photo in self}
            for name, path in self._files(skipped):
                try:
                    photo = self._listed(name, path, known.get(path))
                    photos[photo.id] = photo
                except InputError as error:
                    skipped.append(str(error))
            self._photos, self.skipped = _with_uploads(photos, *(photo for photo in self if photo.is_upload)), skipped

    async def receive(self, name: str, content: AsyncIterable[bytes]) -> Photo:
        """An upload that is not on offer yet."""
        path = self.temporary_path()
        try:
            with called(name, path), path.open("wb") as file:
                async for chunk in content:
                    file.write(chunk)
            return await run_in_threadpool(as_upload, name, path)
        except BaseException:
            path.unlink(missing_ok=True)
            raise

    def add(self, *uploads: Photo) -> None:
        with self._lock:
            self._photos = _with_uploads(self._photos, *uploads)

    def temporary_path(self) -> Path:
        return Path(self._temporary.name, uuid4().hex)

    def close(self) -> None:
        self._temporary.cleanup()

    def _files(self, skipped: list[str]) -> Iterator[tuple[str, Path]]:
        if not (top := self.folder):
            return

        def note(folder: Path, cause: str) -> None:
            skipped.append(f"Cannot list {folder.relative_to(top).as_posix()}: {cause}.")

        yield from ((path.relative_to(top).as_posix(), path) for path in walk(top, note))

    def _listed(self, name: str, path: Path, known: Photo | None) -> Photo:
        with called(name, path):
            if known and known.is_unchanged():
                return known
            if is_video_file(path):
                raise InputError(f"{name} is a video. Search it with ait-osd detect.")
            if not (path.is_file() and path.resolve().is_relative_to(str(self.folder))):
                raise InputError(f"{name} does not lead to a file inside the folder.")
            return Photo(_id(name, version := stamp(path)), name, image_size(path), path, version)


def as_upload(name: str, path: Path) -> Photo:
    """The same file with the same last part of its name gets the same id, also from a later server."""
    with called(name, path):
        content = checksum(path)
        photo = Photo(_id(PurePosixPath(name).name, content), name, image_size(path), path, stamp(path), content, True)
    photo.preview(64)  # the header of a file that is cut short looks whole
    return photo


def name_parts(name: str) -> list[str]:
    """The subfolders and the file's name in what a client calls an upload. None of them leads upwards."""
    return [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")] or ["photo"]


def _with_uploads(photos: dict[str, Photo], *uploads: Photo) -> dict[str, Photo]:
    """A name that is taken gets a number, since the exports tell images apart by their names."""
    photos, taken = dict(photos), {photo.name for photo in photos.values()}
    for upload in (upload for upload in uploads if upload.id not in photos):
        given, numbers = PurePosixPath(upload.name), count(2)
        while upload.name in taken:
            upload.name = str(given.with_stem(f"{given.stem} ({next(numbers)})"))
        taken.add(upload.name)
        photos[upload.id] = upload
    return photos


def _id(*values: object) -> str:
    return digest(*values)[:20]
