"""The bodies of requests."""

from dataclasses import fields
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, create_model

from ait_osd.structures.options import SearchOptions

# What XML cannot hold is refused here, so that every export can be written.
Name = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f\uFFFE\uFFFF]*$")]
Corners = Annotated[tuple[FiniteFloat, ...], Field(min_length=4, max_length=4)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Example(Strict):
    """The (x0, y0, x1, y1) `box` in the image with this id, or all of it."""

    name: Name
    image: str
    box: Corners | None = None
    negative: bool = False


# The server's --tile holds for all requests, which share its encoded images.
_OPTIONS: dict[str, Any] = {
    each.name: (each.type, each.default) for each in fields(SearchOptions) if each.name != "tile"
}


class Search(create_model("Options", __base__=Strict, **_OPTIONS)):  # type: ignore[misc]
    """It has the options of `OneShotInferencer.detect`, two with tighter bounds. Without `images`, all are searched."""

    examples: list[Example] = Field(max_length=1000)
    images: list[str] | None = None
    first: str | None = None
    threshold: float | None = Field(None, ge=0, le=1)
    max_detections: int = Field(SearchOptions.max_detections, ge=1, le=10_000)

    @property
    def options(self) -> dict:
        return self.model_dump(include={*_OPTIONS})
