"""Which of the user's projects belongs to a folder. A few of its photos tell, if the folder was renamed or moved."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_data_path

from ait_osd.errors import InputError
from ait_osd.io.files import checksum
from ait_osd.web.album import Album
from .files import labelled_files
from .store import Store, peek

_KEY = "folders"
_SAMPLE = 5  # photos


class _Folder(NamedTuple):
    """One that a project was used for, with the checksums of some photos in it, by name."""

    path: str
    sample: dict[str, str]

    def is_at(self, place: str) -> bool:
        same = 0
        for name, wanted in self.sample.items():
            with suppress(OSError):
                same += Path(place, name).is_file() and checksum(Path(place, name)) == wanted
        return same > len(self.sample) / 2

    def likeness(self, place: str) -> int:
        """3 if it is still at `place`, 2 if it has moved there, 1 if other photos are there now, and else 0."""
        if self.path == place:
            return 3 if self.is_at(place) else 1
        return 2 if self.is_at(place) and not self.is_at(self.path) else 0


def open_usual_store(album: Album) -> Store:
    """The folder's project among the user's data, which is made if there is none."""
    home = user_data_path("ait-osd", appauthor=False) / "projects"
    with suppress(OSError):  # the store will name the cause
        home.mkdir(0o700, parents=True, exist_ok=True)
    if not album.folder:
        return Store(home / "added-photos.sqlite")
    place = str(album.folder)
    known = [(each.likeness(place), path) for path in home.glob("*.sqlite") for each in _signs_of(path)]
    likeness, path = max(known, default=(0, home))
    if not likeness:
        path = home / f"{re.sub(r'[^A-Za-z0-9]+', '-', album.folder.name)[:40]}-{album.folder_id[:8]}.sqlite"
    store = Store(path)
    if likeness < 3:
        folder = _Folder(place, _sample(album))
        store.write({}, {_KEY: json.dumps([*(each for each in _folders_of(path) if each != folder), folder])})
    return store


def _folders_of(path: Path) -> list[_Folder]:
    return [_Folder(*entry) for entry in json.loads(peek(path, _KEY).get(_KEY, "[]"))]


def _signs_of(path: Path) -> list[_Folder]:
    """A project's folders, and the latest again with the photos last labelled, which may have come to it since."""
    with suppress(InputError):  # a damaged project of another folder is no concern of this one
        folders, labelled = _folders_of(path), dict(labelled_files(path)[-_SAMPLE:])
        return folders + [_Folder(latest.path, labelled) for latest in folders[-1:]]
    return []


def _sample(album: Album) -> dict[str, str]:
    photos, sample = list(album), {}
    for photo in photos[:: max(len(photos) // _SAMPLE, 1)][:_SAMPLE]:
        with suppress(InputError):
            sample[photo.name] = photo.checksum()
    return sample
