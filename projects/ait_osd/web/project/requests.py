"""The bodies of the page's requests."""

from typing import Annotated, Literal

from pydantic import Field, FiniteFloat

from ait_osd.io.labels import FORMATS
from ait_osd.web.schema import Corners, Name, Strict
from .records import Box, Score, Status

Key = Annotated[str, Field(pattern=r"^[a-z0-9]{1,40}$")]


class Edit(Strict):
    """A photo's labels as they are to be. The page chooses their `revision`, and says which one it started from."""

    base: str
    revision: Key
    boxes: tuple[Box, ...]
    status: Status = "open"
    held: bool = False
    removed: bool = False


class Rejection(Strict):
    image: str
    name: Key
    box: Corners


class Naming(Strict):
    id: Key
    name: Name


class Options(Strict):
    """Those that are left out stay as they are."""

    threshold: Score | None = None
    masks: bool = False


class Click(Strict):
    name: Key
    point: tuple[FiniteFloat, FiniteFloat]


class Download(Strict):
    format: Literal[tuple(FORMATS)]  # type: ignore[valid-type]
    only_done: bool = False
