"""How closely to look for a query's objects, judged by the size of its own examples."""

from math import inf
from statistics import median

from ait_osd.io.images.tensors import size_in
from ait_osd.structures.query import Origin, Query


def expected_side(query: Query, size: tuple[int, int]) -> float:
    """The side of the objects to expect in an image of this size, in its pixels. Infinite if the examples do not say.

    Labelled images count by their median. Each loose example counts alone, so that a further one loses no matches.
    """
    labelled = {origin.picture for origin in query.origins if origin.complete}
    sides = [(origin.picture in labelled, _side(origin, max(size))) for origin in query.origins if origin.is_positive]
    usual = median([side for is_labelled, side in sides if is_labelled] or [inf])
    return min([usual, *(side for is_labelled, side in sides if not is_labelled)])


def _side(origin: Origin, longest: int) -> float:
    """An example's picture may have the target's resolution, or show as much of a scene. The smaller guess counts."""
    x0, y0, x1, y1 = origin.box or (0, 0, *size_in(origin.picture))
    return ((x1 - x0) * (y1 - y0)) ** 0.5 * min(1, longest / max(size_in(origin.picture)))
