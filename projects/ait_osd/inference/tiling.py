"""Where to look in a large image. A window is (x0, y0, x1, y1) in its pixels."""

from itertools import product
from math import ceil

Window = tuple[int, int, int, int]

OVERLAP = 0.2
"""The share of a tile that its neighbour sees too. Anything smaller is whole in some tile."""
LEVEL_RATIO = 3
"""From one size of tile to the next. What is too large for one level is large enough for the next."""
_SLACK = 1.25  # a side that exceeds the tile's by no more is not cut
_LONGEST_ASPECT = 3


def automatic_tile(width: int, height: int, input_size: int) -> int:
    """Twice the model's input, or less in a strip, whose objects would else be squashed or shrunk."""
    if max(width, height) <= _LONGEST_ASPECT * min(width, height):
        return 2 * input_size
    return min(2 * input_size, max(2 * min(width, height), input_size // 2))


def pyramid(width: int, height: int, tile: int) -> list[Window]:
    """The whole image, then tiles of ever smaller sizes down to `tile`. With a `tile` of 0, only the whole."""
    tiles: list[Window] = []
    while tile and max(width, height) > _SLACK * tile:
        tiles = _cover(_spans(width, tile), _spans(height, tile)) + tiles
        tile *= LEVEL_RATIO
    return [(0, 0, width, height), *tiles]


def quarters(window: Window) -> list[Window]:
    """Four overlapping parts of a crowded window, or two halves of a long one."""
    x0, y0, x1, y1 = window
    longest = max(x1 - x0, y1 - y0)

    def halves(start: int, stop: int) -> list[tuple[int, int]]:
        size = ceil((stop - start) * (1 + OVERLAP) / 2)
        return [(start, start + size), (stop - size, stop)] if 2 * (stop - start) > longest else [(start, stop)]

    return _cover(halves(x0, x1), halves(y0, y1))


def _spans(length: int, tile: int) -> list[tuple[int, int]]:
    """Even spans with the full overlap. They grow by a few percent where that spares a further row of them."""
    if length <= _SLACK * tile:
        return [(0, length)]
    count = ceil((length / tile - OVERLAP) / (1 - OVERLAP) - 0.1)
    size = max(tile, ceil(length / (count - (count - 1) * OVERLAP)))
    return [(start, start + size) for start in (round(i * (length - size) / (count - 1)) for i in range(count))]


def _cover(columns: list[tuple[int, int]], rows: list[tuple[int, int]]) -> list[Window]:
    return [(x0, y0, x1, y1) for (y0, y1), (x0, x1) in product(rows, columns)]
