"""Detections drawn on their picture."""

import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ait_osd.masks import CroppedMask

_COLOURS = ("#ff3b30", "#00c7be", "#ffcc00", "#5e9eff", "#ff7ad9", "#34e059", "#ff9500", "#bf8cff", "#c6f000")
_CROWD = 30  # among more objects, those whose labels would cover their neighbours go without


def draw(
    picture: Image.Image,
    boxes: np.ndarray,
    scores: np.ndarray | None,
    names: Sequence[str],
    masks: Sequence[CroppedMask] | None,
) -> Image.Image:
    """Draw on `picture`, the best detection on top. A name has the same colour in every picture."""
    colours = [_COLOURS[zlib.crc32(name.encode(errors="replace")) % len(_COLOURS)] for name in names]
    for index, mask in enumerate(masks or ()):  # a colour each, to tell neighbours apart
        picture.paste(_COLOURS[index % len(_COLOURS)], (mask.x, mask.y), Image.fromarray(mask.pixels * np.uint8(128)))

    canvas = ImageDraw.Draw(picture)
    for index, box in reversed(list(enumerate(boxes.tolist()))):
        # A small object in a large picture gets a line and a label that do not hide it.
        line = max(2, round(min(max(picture.size) / 350, max(box[2] - box[0], box[3] - box[1]) / 25)))
        colour, font = colours[index], _font(6 * line)
        canvas.rectangle(box, outline=colour, width=line)
        text = f" {' '.join(names[index].split())} " + ("" if scores is None else f"{scores[index]:.2f} ")
        if len(boxes) > _CROWD and font.getlength(text) > 1.5 * (box[2] - box[0]):
            continue
        width, height = font.getlength(text), 7 * line
        x, y = max(min(box[0], picture.width - width), 0), max(box[1] - height, 0)
        canvas.rectangle((x, y, x + width, y + height), fill=colour)
        canvas.text((x, y), text, fill="black", font=font)
    return picture


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)
