"""What a person has done in a folder: in memory to be read, and in the store before any change counts."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from threading import RLock
from uuid import uuid4

from pydantic import TypeAdapter, ValidationError

from ait_osd.errors import InputError
from ait_osd.web.album import Album
from ait_osd.web.photo import Photo
from .files import Files
from .records import PhotoLabels, Settings
from .store import Entries, Store

_SETTINGS, _LABELS = "settings", "labels/"
_SETTINGS_JSON, _LABELS_JSON = TypeAdapter(Settings), TypeAdapter(PhotoLabels)
_UNTOUCHED = PhotoLabels()


class Project:
    """Any thread may read it, since a change replaces values and alters none. To read and then write, hold `lock`.

    Attributes:
        photos: The album's as they were last linked to their labels, the removed ones too.
        version: Grows with each change.
    """

    def __init__(self, store: Store, album: Album) -> None:
        self.store, self.album, self.lock, self.version = store, album, RLock(), 0
        self.settings, self._labels, self._files = Settings(), dict[str, PhotoLabels](), Files(store, album)
        try:
            self._take(store.entries(_SETTINGS) | store.entries(_LABELS))
        except ValidationError as error:
            raise InputError(f"The project {store.path} is damaged: {error.errors()[0]['msg']}.") from error
        self._link()

    def __getitem__(self, photo: Photo) -> PhotoLabels:
        return self._labels.get(self._files.keys.get(photo.id, ""), _UNTOUCHED)

    def __iter__(self) -> Iterator[tuple[Photo, PhotoLabels]]:
        """Without the removed photos."""
        return ((photo, labels) for photo in self.photos if not (labels := self[photo]).removed)

    def absent(self) -> list[str]:
        """The names of the files that have labels here, but have changed or gone."""
        labelled = ((name, self._labels.get(key, _UNTOUCHED)) for key, name in self._files.absent.items())
        return sorted(name for name, labels in labelled if labels.boxes and not labels.removed)

    def scan(self) -> None:
        self.album.scan()
        self._link()

    def add(self, upload: Photo) -> Photo:
        """Keep it in the project. If a photo has the same bytes, that one is returned in its place."""
        with self.lock:
            same = (photo for photo in self.album if photo.has_content(upload.stamp[0], upload.checksum()))
            self.album.add(photo := next(same, upload))
            self._files.keep(photo)
            if self._files.absent:
                self._link()
            self.photos, self.version = list(self.album), self.version + 1
            return photo

    def write(
        self, labels: Mapping[Photo, PhotoLabels], settings: Settings | None = None, lasting: Entries | None = None
    ) -> bool:
        """One step for undo, if it changes anything, which is returned. Labels get a revision unless they bring one."""
        with self.lock:
            changed = {photo: new for photo, new in labels.items() if new != self[photo]}
            self._files.register(list(changed))
            step = {}
            for photo, new in changed.items():
                if new.revision in ("", self[photo].revision):
                    new = replace(new, revision=uuid4().hex)
                step[_LABELS + self._files.keys[photo.id]] = _LABELS_JSON.dump_json(new).decode()
            if settings not in (None, self.settings):
                step[_SETTINGS] = _SETTINGS_JSON.dump_json(settings or self.settings).decode()
            self.store.write(step, lasting)
            self._take(step)
            return bool(step)

    def travel(self, forwards: bool) -> list[Photo]:
        """Undo or redo a step. Returns the photos that it changes."""
        with self.lock:
            self._take(changes := self.store.travel(forwards))
            return [photo for photo in self.photos if _LABELS + self._files.keys.get(photo.id, "") in changes]

    def _take(self, entries: Entries) -> None:
        labels = dict(self._labels)
        for key, value in entries.items():
            if key == _SETTINGS:
                self.settings = _SETTINGS_JSON.validate_json(value or "{}")
            else:
                labels[key.removeprefix(_LABELS)] = _LABELS_JSON.validate_json(value or "{}")
        self.can_undo, self.can_redo = map(self.store.can_travel, (False, True))
        self._labels = labels
        self.version += 1

    def _link(self) -> None:
        with self.lock:
            self._files.link()
            self.photos, self.version = list(self.album), self.version + 1
