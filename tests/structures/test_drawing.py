from itertools import combinations, product

import numpy as np
import pytest
from PIL import Image, ImageDraw

from ait_osd.structures.drawing import draw


@pytest.fixture
def captions(monkeypatch):
    """The text and the bounds of all that is written."""
    written, write = [], ImageDraw.ImageDraw.text

    def record(canvas, corner, text, **options):
        written.append((text, canvas.textbbox(corner, text, options["font"])))
        write(canvas, corner, text, **options)

    monkeypatch.setattr(ImageDraw.ImageDraw, "text", record)
    return written


@pytest.mark.parametrize(
    ("boxes", "fewest"),
    [
        ([(x, y, x + 46, y + 46) for x, y in product(range(0, 350, 50), range(0, 240, 70))], 28),
        ([(50, 50, 250, 200)] * 3, 3),
        ([(100 + i, 100 + i, 140 + i, 190 + i) for i in range(25)], 6),
    ],
    ids=["side by side", "one box", "a crowd"],
)
def test_no_caption_hides_another_or_leaves_the_picture(captions, boxes, fewest):
    scores = np.linspace(0.99, 0.5, len(boxes))
    draw(Image.new("RGB", (350, 260)), np.array(boxes, float), scores, ["sheep"] * len(boxes), None)
    assert len(captions) >= fewest
    assert " sheep 0.99 " in dict(captions)
    bounds = np.array([bounds for _, bounds in captions])
    assert ((bounds >= 0) & (bounds <= [350, 260] * 2)).all()
    for first, second in combinations(bounds, 2):
        assert (np.minimum(first[2:], second[2:]) <= np.maximum(first[:2], second[:2])).any()
