"""Detections drawn on their picture."""

import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.metadata import distribution
from itertools import product
from math import ceil

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .masks import CroppedMask

_COLOURS = ("#ff3b30", "#00c7be", "#ffcc00", "#5e9eff", "#ff7ad9", "#34e059", "#ff9500", "#bf8cff", "#c6f000")
_CROWD = 30  # among more objects, those whose captions would cover their neighbours go without
_SMALLEST_FONT = 9  # pixels: a caption shrinks towards its box's width, but stays legible

Rectangle = tuple[int, int, int, int]


def draw(
    picture: Image.Image,
    boxes: np.ndarray,
    scores: np.ndarray | None,
    names: Sequence[str],
    masks: Sequence[CroppedMask] | None,
) -> Image.Image:
    """Draw on `picture`, the best detection on top. A name has the same colour in every picture.

    No caption hides another: the better detection has the first choice of place.
    """
    colours = [_COLOURS[zlib.crc32(name.encode(errors="replace")) % len(_COLOURS)] for name in names]
    for index, mask in enumerate(masks or ()):  # a colour each, to tell neighbours apart
        picture.paste(_COLOURS[index % len(_COLOURS)], (mask.x, mask.y), Image.fromarray(mask.pixels * np.uint8(128)))

    canvas = ImageDraw.Draw(picture)
    # A small object in a large picture gets a line and a caption that do not hide it.
    lines = [max(2, round(min(max(picture.size) / 350, max(x1 - x0, y1 - y0) / 25))) for x0, y0, x1, y1 in boxes]
    for box, colour, line in reversed(list(zip(boxes.tolist(), colours, lines, strict=True))):
        canvas.rectangle(box, outline=colour, width=line)

    taken = np.zeros(picture.size[::-1], bool)
    for index, box in enumerate(boxes.tolist()):
        name = f" {' '.join(names[index].split())} "
        texts = [name] if scores is None else [f"{name}{scores[index]:.2f} ", name]
        for text, font, (x0, y0, x1, y1) in _captions(texts, box, 6 * lines[index], picture.size):
            is_too_wide = len(boxes) > _CROWD and x1 - x0 > 1.5 * (box[2] - box[0])
            if not is_too_wide and not taken[y0:y1, x0:x1].any():
                taken[y0:y1, x0:x1] = True
                canvas.rectangle((x0, y0, x1 - 1, y1 - 1), fill=colours[index])
                canvas.text((x0, y0), text, fill="black", font=font)
                break
    return picture


def _captions(
    texts: Sequence[str], box: Sequence[float], font_size: int, image_size: tuple[int, int]
) -> Iterator[tuple[str, ImageFont.FreeTypeFont, Rectangle]]:
    """The ways to caption `box`, best first: each of `texts` at each corner of it, and within the picture."""
    left, top, right, bottom = map(round, box)
    fitting = int(font_size * (right - left) / _font(font_size).getlength(texts[0]))
    font = _font(min(max(fitting, font_size // 2, _SMALLEST_FONT), font_size))
    for text in texts:
        width, height = ceil(font.getlength(text)), ceil(font.size * 7 / 6)
        for y, x in product((top - height, top, bottom - height, bottom), (left, right - width)):
            x, y = max(min(x, image_size[0] - width), 0), max(min(y, image_size[1] - height), 0)
            yield text, font, (x, y, x + width, y + height)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's, found without the time that importing it takes."""
    return ImageFont.truetype(
        str(distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")), size
    )
