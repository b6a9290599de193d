"""From a project's labels to queries, which go by the ids of their names."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache

from ait_osd.errors import InputError
from ait_osd.structures.labels import FileLabels, ImageLabels, Labels
from ait_osd.structures.query import Query, merge_by_name
from ait_osd.web.photo import Photo
from ait_osd.web.searcher import Searcher
from .records import Box, PhotoLabels, Settings, as_detections, as_given, inside

_VERSIONS = 3  # of what was learnt for a name: the one in use, one for undo, and one that was learnt ahead

DonePhotos = tuple[tuple[Photo, tuple[Box, ...]], ...]
"""The photos that are fully labelled for a name, each with its boxes of that name."""


class TrainingSet(NamedTuple):
    """All that suggestions depend on: each name's done photos, the single examples, and the threshold."""

    done: Mapping[str, DonePhotos] = {}
    examples: tuple[tuple[Photo, Box], ...] = ()
    threshold: float | None = None

    @classmethod
    def of(cls, photos: Iterable[tuple[Photo, PhotoLabels]], settings: Settings) -> TrainingSet:
        """Once a name has done photos, what is added to a started one waits until that is done too."""
        done, loose, names = defaultdict(list), [], settings.ids
        for photo, labels in photos:
            if labels.status == "done":
                for name in (name for name in names if name in labels.covers):
                    done[name].append((photo, as_given(box for box in labels.boxes if box.name == name)))
            else:
                loose += [(photo, box, labels.held) for box in labels.boxes if box.name in names and not box.ignore]
        learnt = {name: tuple(own) for name, own in done.items() if any(not b.ignore for _, bs in own for b in bs)}
        examples = (
            (photo, box)
            for photo, box, is_started in loose
            if box.kind == "negative" or (box.kind == "given" and not (is_started and box.name in learnt))
        )
        return cls(learnt, tuple(examples), settings.threshold)

    @property
    def names(self) -> set[str]:
        """Those that there is an object of."""
        return {*self.done, *(box.name for _, box in self.examples if box.is_object)}

    def merged(self, parts: Sequence[Query]) -> list[Query]:
        """One query for each name, from what a `Teacher` made of this set."""
        usable = {query.name for query in parts if query.positives}
        merged = merge_by_name(query for query in parts if query.name in usable) if usable else []
        return merged if self.threshold is None else [replace(query, threshold=self.threshold) for query in merged]


class Teacher:
    """It learns a name at a time, so that other requests get their turns, and only if its done photos have changed."""

    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self._learnt: dict[str, LRUCache[DonePhotos, list[Query]]] = defaultdict(lambda: LRUCache(_VERSIONS))

    async def teach(self, training: TrainingSet, is_wanted: Callable[[], bool] = lambda: True) -> list[Query]:
        """A query for each learnt name and for each example. It gives up, with none, once they are not wanted."""
        searcher, queries = self._searcher, []
        for name, done in training.done.items():
            if not is_wanted():
                return []
            if done not in self._learnt[name]:
                self._learnt[name][done] = await searcher.in_turn(self._learn, name, done)
            queries += self._learnt[name][done]
        for photo, box in training.examples:
            if not is_wanted():
                return []
            with suppress(InputError):  # the photo's own search reports it
                corners, negative = inside(box.box, photo.size), box.kind == "negative"
                queries.append(await searcher.in_turn(searcher.example, photo, corners, box.name, negative))
        return queries

    def _learn(self, name: str, done: DonePhotos) -> list[Query]:
        finder, files = self._searcher.finder, []
        for photo, boxes in done:
            with suppress(InputError), photo.opened() as path:
                finder.open_image(path)  # one that cannot be read must not stop the others from teaching
                files.append(FileLabels(path, photo.name, [ImageLabels(as_detections(boxes, [name], photo.size))]))
        return finder.learn(Labels([name], files, Path()), self._searcher.tile)


def with_real_names(queries: Sequence[Query], settings: Settings) -> list[Query]:
    """In the order of the page."""
    return [replace(query, name=entry.name) for entry in settings.names for query in queries if query.name == entry.id]
