import pytest
import torch
from PIL import Image, ImageDraw
from torchvision.ops import box_iou

from ait_osd.inference.templates import make_template, match_templates
from ait_osd.io.images.tensors import read_image


def drawing(*symbols):
    """Each is (x, y, side, points, colour): a polygon with a cross in it."""
    picture = Image.new("RGB", (500, 300), "white")
    for x, y, side, points, colour in symbols:
        canvas = ImageDraw.Draw(picture)
        canvas.regular_polygon((x + side / 2, y + side / 2, side / 2 - 1), points, outline=colour, width=4)
        canvas.line([x + side / 2, y + side / 4, x + side / 2, y + 3 * side / 4], colour, 4)
    return read_image(picture)


def test_copies_of_about_its_size_are_found_but_no_other_or_faint_symbol():
    copies = [(20, 30, 60), (200, 210, 60), (400, 20, 66)]
    image = drawing(*((*copy, 3, "black") for copy in copies), (200, 40, 60, 6, "black"), (40, 200, 60, 3, "#eee"))
    boxes, scores = match_templates(image, [make_template(image[:, 30:90, 20:80])])
    expected = torch.tensor([[x, y, x + side, y + side] for x, y, side in copies])
    assert (scores > 0.5).sum() == 3
    assert box_iou(expected, boxes[scores > 0.5]).amax(1).min() > 0.9


@pytest.mark.parametrize("crop", [drawing(), drawing((0, 0, 14, 4, "black"))[:, :14, :14]], ids=["plain", "tiny"])
def test_what_would_match_noise_is_no_template(crop):
    assert make_template(crop) is None


def test_an_image_smaller_than_the_template_has_no_match():
    image = drawing((0, 0, 60, 4, "black"))
    boxes, scores = match_templates(image[:, :20, :1], [make_template(image[:, :60, :60])])
    assert (boxes.shape, scores.shape) == ((0, 4), (0,))
