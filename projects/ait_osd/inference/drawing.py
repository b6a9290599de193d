"""Detections drawn on their picture."""

import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

_COLOURS = ("#ff3b30", "#00c7be", "#ffcc00", "#5e9eff", "#ff7ad9", "#34e059", "#ff9500", "#bf8cff", "#c6f000")


def draw(
    picture: Image.Image, boxes: np.ndarray, scores: np.ndarray, names: Sequence[str], masks: np.ndarray | None
) -> Image.Image:
    """Draw on `picture`, the best detection on top. A name has the same colour in every picture."""
    colours = [_COLOURS[zlib.crc32(name.encode(errors="replace")) % len(_COLOURS)] for name in names]
    for index, mask in enumerate(() if masks is None else masks):  # a colour each, to tell neighbours apart
        picture.paste(_COLOURS[index % len(_COLOURS)], mask=Image.fromarray(mask * np.uint8(128)))

    line = max(2, max(picture.size) // 350)
    font = _font(6 * line)
    canvas = ImageDraw.Draw(picture)
    for box, score, name, colour in reversed(list(zip(boxes.tolist(), scores, names, colours, strict=True))):
        canvas.rectangle(box, outline=colour, width=line)
        text = f" {' '.join(name.split())} {score:.2f} "
        width, height = font.getlength(text), 7 * line
        x, y = max(min(box[0], picture.width - width), 0), max(box[1] - height, 0)
        canvas.rectangle((x, y, x + width, y + height), fill=colour)
        canvas.text((x, y), text, fill="black", font=font)
    return picture


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)
