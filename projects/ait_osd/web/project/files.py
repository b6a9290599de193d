"""Which stored labels belong to which photo. A file's bytes decide, so its date and its name may change."""

import json
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from ait_osd.web.album import Album
from ait_osd.web.photo import Photo
from .store import Store, peek

_LABELLED, _ADDED = "file/", "added/"


class _File(NamedTuple):
    name: str
    checksum: str
    length: int
    date: int  # 0 for an upload

    @classmethod
    def of(cls, photo: Photo) -> _File:
        return cls(photo.name, photo.checksum(), photo.stamp[0], 0 if photo.is_upload else photo.stamp[1])


def labelled_files(project: Path) -> list[tuple[str, str]]:
    """The name and checksum of each labelled photo that is in a folder, the latest last."""
    files = (_File(*json.loads(value)) for value in peek(project, _LABELLED).values())
    return [(file.name, file.checksum) for file in files if file.date]


class Files:
    """Puts the photos that were added to the project on offer, and gives each labelled photo a lasting key.

    Attributes:
        keys: By the photo's id.
        absent: The names of the files that were labelled, and have since changed or gone, by their keys.
    """

    def __init__(self, store: Store, album: Album) -> None:
        self._store, self._album = store, album
        self.keys: dict[str, str] = {}
        self.absent: dict[str, str] = {}
        added = {key.removeprefix(_ADDED): json.loads(value) for key, value in store.entries(_ADDED).items()}
        self._kept = set(added)
        album.add(*(self._unpacked(image, **entry) for image, entry in added.items()))

    def link(self) -> None:
        """Find each labelled file in the album: under its name if it is still there, and else under any."""
        stored = self._store.entries(_LABELLED)
        files = {key.removeprefix(_LABELLED): _File(*json.loads(value)) for key, value in stored.items()}
        by_name, by_length = {photo.name: photo for photo in self._album}, defaultdict(list)
        found: dict[Photo, str] = {}
        for key, file in files.items():
            if (photo := by_name.get(file.name)) and photo.stamp == (file.length, file.date):
                photo.known_checksum = photo.known_checksum or file.checksum
            if photo and photo not in found and photo.has_content(file.length, file.checksum):
                found[photo] = key
        for photo in by_name.values():
            by_length[photo.stamp[0]].append(photo)
        for key in sorted(files.keys() - {*found.values()}):
            _, checksum, length, _ = files[key]
            same = (photo for photo in by_length[length] if photo not in found and photo.has_content(length, checksum))
            if photo := next(same, None):
                found[photo] = key
        moved = {key: file for photo, key in found.items() if (file := _File.of(photo)) != files[key]}
        self._store.write({}, {_LABELLED + key: json.dumps(file) for key, file in moved.items()})
        self.keys = {photo.id: key for photo, key in found.items()}
        self.absent = {key: files[key].name for key in files.keys() - {*found.values()}}

    def register(self, photos: list[Photo]) -> None:
        """Give these a key, if they have none."""
        new = {photo: uuid4().hex for photo in photos if photo.id not in self.keys}
        for photo in new:
            self.keep(photo)
        self._store.write({}, {_LABELLED + key: json.dumps(_File.of(photo)) for photo, key in new.items()})
        self.keys = self.keys | {photo.id: key for photo, key in new.items()}

    def keep(self, photo: Photo) -> None:
        """Store an upload's bytes."""
        if photo.is_upload and photo.id not in self._kept:
            entry = {"name": photo.name, "size": photo.size, "length": photo.stamp[0], "checksum": photo.checksum()}
            with photo.opened() as path:
                self._store.add_content(photo.checksum(), path.read_bytes(), {_ADDED + photo.id: json.dumps(entry)})
            self._kept.add(photo.id)

    def _unpacked(self, image: str, name: str, size: list[int], length: int, checksum: str) -> Photo:
        path, content = self._album.temporary_path(), partial(self._store.content, checksum)
        return Photo(image, name, (size[0], size[1]), path, (length, 0), checksum, True, content)
