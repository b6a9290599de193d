"""How closely to look for a query's objects, judged by the size of its own examples."""

from math import inf
from statistics import median

from ait_osd.io.images.tensors import size_in
from ait_osd.structures.query import Origin, Query


def expected_side(query: Query, size: tuple[int, int]) -> float:
    """The side of a typical object in an image of this size, in its pixels. Infinite if the examples do not say."""
    return median([_side(origin, max(size)) for origin in query.origins if origin.is_positive] or [inf])


def _side(origin: Origin, longest: int) -> float:
    """An example's picture may have the target's resolution, or show as much of a scene. The smaller guess counts."""
    x0, y0, x1, y1 = origin.box or (0, 0, *size_in(origin.picture))
    return ((x1 - x0) * (y1 - y0)) ** 0.5 * min(1, longest / max(size_in(origin.picture)))
