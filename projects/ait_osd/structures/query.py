"""What is searched for: examples as pixels, and as a model has encoded them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from ait_osd.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor


class Patch(NamedTuple):
    """An object in its picture: a (3, H, W) uint8 RGB image, and a box or None for the whole image."""

    image: Tensor
    box: Sequence[float] | None = None

    def crop(self) -> Tensor:
        """The pixels in the box, at least one. Coordinates are truncated, and the end row and column excluded."""
        if self.box is None:
            return self.image
        height, width = self.image.shape[1:]
        x0, y0, x1, y1 = (max(int(value), 0) for value in self.box)
        x0, y0 = min(x0, width - 1), min(y0, height - 1)
        return self.image[:, y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)]


class Template(NamedTuple):
    """An example's pixels (3, h, w), which may be scaled down from its `size`, as (width, height)."""

    pixels: Tensor
    size: tuple[int, int]


class Origin(NamedTuple):
    """Where an example was taken from."""

    picture: str  # its `image_digest`
    box: tuple[float, ...] | None
    negative: bool
    file: str = ""  # its `path_digest`, if it came from one
    complete: bool = False  # no example, but the fact that the picture holds no others than the given boxes
    ignored: bool = False  # a box that was marked as a crowd or as difficult, and teaches nothing

    @property
    def is_positive(self) -> bool:
        return not (self.negative or self.complete or self.ignored)


@dataclass(frozen=True, eq=False)
class Query:
    """One thing to look for: encoded examples of it, and of look-alikes that are not it.

    Attributes:
        learnt: What the model learnt from each set of labelled images, as tensors by name.
        threshold: The lowest score to report, unless a search is given another. None leaves it to the model.
        templates: Of the examples that the model takes for no object.
    """

    name: str
    positives: tuple[Tensor, ...]
    negatives: tuple[Tensor, ...] = ()
    origins: tuple[Origin, ...] = ()
    learnt: tuple[dict[str, Tensor], ...] = ()
    threshold: float | None = None
    templates: tuple[Template, ...] = ()

    def equals(self, other: Query) -> bool:
        """Whether a model gives both the same scores."""
        counts = [
            (query.name, len(query.positives), len(query.negatives), len(query.learnt)) for query in (self, other)
        ]
        pairs = zip(self._tensors(), other._tensors(), strict=False)
        return counts[0] == counts[1] and all(ours is theirs or ours.equal(theirs) for ours, theirs in pairs)

    def _tensors(self) -> list[Tensor]:
        return [*self.positives, *self.negatives, *(tensor for learnt in self.learnt for tensor in learnt.values())]


Queries = Query | Iterable[Query]


def merge_by_name(queries: Queries) -> list[Query]:
    """One query for each name, in order of first appearance. Of its thresholds, the last one counts."""
    merged: dict[str, Query] = {}
    for query in [queries] if isinstance(queries, Query) else queries:
        known = merged.get(query.name, Query(query.name, ()))
        parts = (getattr(known, key) + getattr(query, key) for key in ("positives", "negatives", "origins", "learnt"))
        threshold = known.threshold if query.threshold is None else query.threshold
        merged[query.name] = replace(
            Query(query.name, *parts), threshold=threshold, templates=known.templates + query.templates
        )
    if not merged:
        raise InputError("Give at least one query.")
    for query in merged.values():
        if not query.positives:
            raise InputError(f"{query.name!r} has negative examples only. Give a positive one the same name.")
    return list(merged.values())
