"""The bodies of requests."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

# What XML cannot hold is refused here, so that every export can be written.
Name = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f\uFFFE\uFFFF]*$")]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Example(_Strict):
    """The (x0, y0, x1, y1) `box` in the image with this id, or all of it."""

    name: Name
    image: str
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None = None
    negative: bool = False


class Search(_Strict):
    """The options are those of `OneShotInferencer.detect`. Without `images`, all are searched."""

    examples: list[Example] = Field(max_length=1000)
    images: list[str] | None = None
    first: str | None = None
    threshold: float | None = Field(None, ge=0, le=1)
    masks: bool = False
    multi_label: bool = False
    max_detections: int = Field(100, ge=1, le=10_000)

    @property
    def options(self) -> dict:
        return self.model_dump(exclude={"examples", "images", "first"})
