"""The worst mistakes as one picture: a close view of each, among the labels around it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import ceil
from pathlib import Path

import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from ait_osd.io.images.pil import read_pil
from .scoring import Comparison, Mistake

_SHOWN, _COLUMNS = 24, 6
_VIEW, _CAPTION, _GAP, _FONT = 256, 38, 6, 13  # pixels
_CONTEXT = 2.5  # a view's side, in the box's longer side
_SMALLEST_VIEW = 64  # pixels of the image, so that a tiny object still has its surroundings
_MISTAKE, _LABEL, _REPORTED = "#ff3b30", "#34e059", "#5e9eff"


def worst(mistakes: Sequence[tuple[Path, Mistake]]) -> list[tuple[Path, Mistake]]:
    """Of `mistakes`, which come worst first: as many as a sheet holds, with an even share for each name."""
    seen, ranks = Counter[str](), []
    for _, mistake in mistakes:
        ranks.append(seen[mistake.name])
        seen[mistake.name] += 1
    return [mistakes[index] for index in sorted(np.argsort(ranks, kind="stable")[:_SHOWN].tolist())]


def contact_sheet(mistakes: Sequence[tuple[Path, Mistake]], comparisons: Mapping[Path, Comparison]) -> Image.Image:
    """The mistake is red, labels are green, and other detections are blue."""
    width, height = _VIEW + _GAP, _VIEW + _CAPTION + _GAP
    size = min(len(mistakes), _COLUMNS) * width + _GAP, ceil(len(mistakes) / _COLUMNS) * height + _GAP
    sheet, font = Image.new("RGB", size, "white"), ImageFont.truetype(findfont("DejaVu Sans"), _FONT)
    for path in {path for path, _ in mistakes}:
        picture = read_pil(path)
        for index, mistake in ((index, mistake) for index, (own, mistake) in enumerate(mistakes) if own == path):
            cell = Image.new("RGB", (_VIEW, _VIEW + _CAPTION), "white")
            cell.paste(_view(picture, mistake, comparisons[path], font))
            caption = f"{mistake.score:.2f} {_one_line(mistake.name)}\n{_one_line(path.name)}"
            ImageDraw.Draw(cell).text((0, _VIEW + 2), caption, "black", font)
            sheet.paste(cell, (_GAP + index % _COLUMNS * width, _GAP + index // _COLUMNS * height))
    return sheet


def _view(picture: Image.Image, mistake: Mistake, comparison: Comparison, font: ImageFont.FreeTypeFont) -> Image.Image:
    box = np.array(mistake.box)
    side = ceil(min(max(_CONTEXT * (box[2:] - box[:2]).max(), _SMALLEST_VIEW), max(picture.size)))
    room = np.subtract(picture.size, side)
    centred = (box[:2] + box[2:] - side) / 2
    x, y = map(int, np.where(room < 0, room / 2, centred.clip(0, room)))  # within the picture, if that has room
    view = picture.crop((x, y, x + side, y + side)).resize((_VIEW, _VIEW))
    canvas = ImageDraw.Draw(view)

    def outline(box: np.ndarray, colour: str, line: int) -> list[float]:
        canvas.rectangle(corners := ((box - [x, y, x, y]) * _VIEW / side).tolist(), outline=colour, width=line)
        return corners

    for found, colour, anchor in ((comparison.reported, _REPORTED, "ld"), (comparison.truth, _LABEL, "la")):
        for other, name in zip(found.boxes, found.names, strict=True):
            left, top, _, bottom = outline(other, colour, 1)
            if name != mistake.name:
                place = left + 2, top if anchor == "la" else bottom
                canvas.text(place, _one_line(name), colour, font, anchor, stroke_width=1, stroke_fill="black")
    outline(box, _MISTAKE, 3)
    return view


def _one_line(text: str) -> str:
    return " ".join(text.split())
