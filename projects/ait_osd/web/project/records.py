"""What a project stores, and what the page sends. Boxes refer to names by id, so a rename touches none of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ait_osd.structures.detections import Detections
from ait_osd.web.schema import Corners

Score = Annotated[float, Field(ge=0, le=1)]
Status = Literal["open", "done", "accepted"]

_COLOURS = "#00c7be", "#ffcc00", "#ff7ad9", "#5e9eff", "#ff9500", "#34e059", "#bf8cff", "#c6f000", "#ff6b61"


@dataclass(frozen=True, slots=True)
class Box:
    """A person has "given" it, or the model has "suggested" it with a `score`. The other kinds are no objects.

    A "deleted" one only keeps the same suggestion from coming back. A "negative" one also teaches the model.
    `ignore` marks a crowd or a difficult object from a label file.
    """

    name: str
    box: Corners
    kind: Literal["given", "suggested", "deleted", "negative"] = "given"
    score: Score | None = None
    ignore: bool = False

    @property
    def is_object(self) -> bool:
        return self.kind in ("given", "suggested")


@dataclass(frozen=True)
class PhotoLabels:
    """All that a person did to one photo.

    Attributes:
        status: A "done" photo teaches the model. An "accepted" one is finished too, but nobody has checked it.
        held: Whether `boxes` include the suggestions, so that no new ones come. The first correction brings that about.
        covers: The names that there were when it was finished. It says nothing about later ones.
        offered: The suggestions that it had before any correction, if it had been searched by then.
        finished: When, in seconds since 1970.
        revision: Differs after each edit, so that one from a tab that is behind can be refused.
    """

    boxes: tuple[Box, ...] = ()
    status: Status = "open"
    held: bool = False
    removed: bool = False
    covers: tuple[str, ...] = ()
    offered: tuple[Box, ...] | None = None
    finished: float = 0
    revision: str = ""

    @property
    def takes_suggestions(self) -> bool:
        return self.status == "open" and not self.held and not self.removed

    def without(self, name: str) -> PhotoLabels:
        boxes = tuple(box for box in self.boxes if box.name != name)
        return replace(self, boxes=boxes) if boxes != self.boxes else self


@dataclass(frozen=True)
class Name:
    id: str
    name: str
    colour: str


@dataclass(frozen=True)
class Settings:
    """`waiting` has examples from a browser's storage whose photos are not here, each with its photo's id."""

    names: tuple[Name, ...] = (Name("first", "object", _COLOURS[0]),)
    threshold: Score | None = None
    masks: bool = False
    waiting: tuple[tuple[str, Box], ...] = ()

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(entry.id for entry in self.names)

    def id_of(self, name: str) -> str | None:
        return next((entry.id for entry in self.names if entry.name == name), None)

    def with_name(self, key: str, name: str, colour: str | None = None) -> Settings:
        unused = (each for each in (colour, *_COLOURS) if each and all(entry.colour != each for entry in self.names))
        colour = next(unused, f"hsl({len(self.names) * 137 % 360} 90% 68%)")
        return replace(self, names=(*self.names, Name(key, name, colour)))


def as_detections(boxes: Iterable[Box], names: Sequence[str], size: tuple[int, int]) -> Detections:
    """Those of the `boxes` that have one of these `names`, in their order."""
    boxes = [box for box in boxes if box.name in names]
    class_ids, ignore = [names.index(box.name) for box in boxes], np.array([box.ignore for box in boxes], bool)
    return replace(
        Detections.labelled([box.box for box in boxes], class_ids, names, size, ignore=ignore),
        scores=np.array([1 if box.score is None else box.score for box in boxes], float),
        given=np.array([box.kind != "suggested" for box in boxes], bool),
    )


def as_given(boxes: Iterable[Box]) -> tuple[Box, ...]:
    """The objects among `boxes`, as facts."""
    return tuple(replace(box, kind="given", score=None) for box in boxes if box.is_object)


def inside(box: Sequence[float], size: tuple[int, int]) -> tuple[float, ...]:
    """A box within the image, and at least a pixel wide and high."""

    def span(start: float, stop: float, side: int) -> tuple[float, float]:
        start, stop = min(max(start, 0), side - 1), min(stop, side)
        return (start, stop) if stop - start >= 1 else (int(start), int(start) + 1)

    (x0, x1), (y0, y1) = span(box[0], box[2], size[0]), span(box[1], box[3], size[1])
    return x0, y0, x1, y1
