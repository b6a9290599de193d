"""From a project's labels to queries, which go by the ids of their names."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ait_osd.errors import InputError
from ait_osd.structures.labels import FileLabels, ImageLabels, Labels
from ait_osd.structures.query import Query, merge_by_name
from ait_osd.web.photo import Photo
from ait_osd.web.searcher import Searcher
from .project import Project
from .records import Box, Settings, as_detections, as_given


class DonePhoto(NamedTuple):
    photo: Photo
    boxes: tuple[Box, ...]
    covers: tuple[str, ...]


class TrainingSet(NamedTuple):
    """All that suggestions depend on: the done photos, the loose examples in the others, and the threshold."""

    done: tuple[DonePhoto, ...] = ()
    examples: tuple[tuple[Photo, Box], ...] = ()
    threshold: float | None = None

    @classmethod
    def of(cls, project: Project) -> "TrainingSet":
        done, examples, names = [], [], project.settings.ids
        for photo, labels in project:
            boxes = (box for box in labels.boxes if box.name in names)
            if labels.status == "done":
                done.append(DonePhoto(photo, as_given(boxes), tuple(name for name in names if name in labels.covers)))
            else:
                examples += [(photo, box) for box in boxes if box.kind in ("given", "negative") and not box.ignore]
        return cls(tuple(done), tuple(examples), project.settings.threshold)

    @property
    def names(self) -> set[str]:
        """Those that there is an object of."""
        boxes = [*(box for photo in self.done for box in photo.boxes), *(box for _, box in self.examples)]
        return {box.name for box in boxes if box.is_object and not box.ignore}


class Teacher:
    """It learns from the done photos again only when they have changed."""

    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self._learnt: dict[tuple, list[Query]] = {}

    async def queries(self, training: TrainingSet, is_wanted: Callable[[], bool] = lambda: True) -> list[Query]:
        """One for each name that has an object. It stops early, with none, when they are no longer wanted."""
        searcher, queries, learnt = self._searcher, [], {}
        for names, done in _by_coverage(training.done):
            if not is_wanted():
                return []
            known = self._learnt.get((names, done))
            learnt[names, done] = await searcher.in_turn(self._learn, names, done) if known is None else known
            queries += learnt[names, done]
        self._learnt = learnt
        for photo, box in training.examples:
            if not is_wanted():
                return []
            with suppress(InputError):  # the photo's own search reports it
                corners, negative = inside(box.box, photo.size), box.kind == "negative"
                queries.append(await searcher.in_turn(searcher.example, photo, corners, box.name, negative))
        usable = {query.name for query in queries if query.positives}
        merged = merge_by_name(query for query in queries if query.name in usable) if usable else []
        return merged if training.threshold is None else [replace(q, threshold=training.threshold) for q in merged]

    def _learn(self, names: tuple[str, ...], done: tuple[DonePhoto, ...]) -> list[Query]:
        files = []
        for photo, boxes, _ in done:
            with suppress(InputError):  # one that cannot be read any more must not stop the others from teaching
                self._searcher.encoded(photo)
                with photo.opened() as path:
                    files.append(FileLabels(path, photo.name, [ImageLabels(as_detections(boxes, names, photo.size))]))
        return self._searcher.finder.learn(Labels(names, files, Path()), self._searcher.tile) if files else []


def with_real_names(queries: Sequence[Query], settings: Settings) -> list[Query]:
    """In the order of the page."""
    return [replace(query, name=entry.name) for entry in settings.names for query in queries if query.name == entry.id]


def inside(box: Sequence[float], size: tuple[int, int]) -> tuple[float, ...]:
    """A box as a valid example: within the image, and at least a pixel wide and high."""

    def span(start: float, stop: float, side: int) -> tuple[float, float]:
        start, stop = min(max(start, 0), side - 1), min(stop, side)
        return (start, stop) if stop - start >= 1 else (int(start), int(start) + 1)

    (x0, x1), (y0, y1) = span(box[0], box[2], size[0]), span(box[1], box[3], size[1])
    return x0, y0, x1, y1


def _by_coverage(done: Sequence[DonePhoto]) -> list[tuple[tuple[str, ...], tuple[DonePhoto, ...]]]:
    """Names with the photos that are fully labelled for them. Those that have the same photos are learnt together."""
    groups = defaultdict(list)
    for name in dict.fromkeys(name for photo in done for name in photo.covers):
        groups[tuple(photo for photo in done if name in photo.covers)].append(name)
    return [(tuple(names), photos) for photos, names in groups.items()]
