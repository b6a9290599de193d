import random
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ait_osd import InputError, OneShotInferencer
from ait_osd.inference.overlaps import merge_windows
from ait_osd.inference.tiling import OVERLAP, pyramid
from tests.blobs import BLUE, CONFIG, RED, assert_same_boxes, painted, swatch


@pytest.fixture(scope="module")
def finder():
    return OneShotInferencer(CONFIG)


@pytest.fixture(scope="module")
def red(finder):
    return finder.encode(swatch(RED), name="red")


@given(st.integers(1, 9000), st.integers(1, 9000), st.integers(300, 2000), st.floats(0, 1), st.floats(0, 1))
def test_whatever_is_smaller_than_the_overlap_is_whole_in_a_smallest_tile(width, height, tile, across, down):
    side = min(int(OVERLAP * tile) - 1, width, height)
    x, y = int(across * (width - side)), int(down * (height - side))
    windows = np.array(pyramid(width, height, tile))
    assert (windows[:, :2] >= 0).all()
    assert (windows[:, 2:] <= [width, height]).all()
    smallest = windows[(windows[:, 2:] - windows[:, :2]).max(1) <= 1.25 * tile]
    assert ((smallest[:, :2] <= [x, y]) & (smallest[:, 2:] >= [x + side, y + side])).all(1).any()


@given(seed=st.integers(0, 1000), size=st.sampled_from([(1500, 1100), (2600, 130), (140, 1900), (640, 480)]))
def test_each_object_is_found_once_and_in_its_place_whatever_the_seams(finder, red, seed, size):
    rng = random.Random(seed)
    cells = rng.sample(list(product(range(size[0] // 110), range(size[1] // 110))), 12)
    boxes = []
    for column, row in cells:
        x, y = 110 * column + rng.randint(0, 30), 110 * row + rng.randint(0, 30)
        boxes.append((x, y, x + rng.randint(16, 56), y + rng.randint(16, 56)))
    found = finder.detect(painted(size, boxes), red)
    # A coarse window may be the one that stands for an object: it is good to one of its pixels.
    assert_same_boxes(found.boxes, boxes, tolerance=max(size) / 200 + 1)


def test_small_and_large_objects_and_their_masks(finder, red):
    boxes = [(100, 100, 1300, 1000), (2000, 1500, 2020, 1520), (1790, 380, 1830, 420)]
    picture = painted((2400, 1800), boxes)
    found, truth = finder.detect(picture, red, masks=True), (np.array(picture) == RED).all(2)
    assert_same_boxes(found.boxes, boxes, tolerance=13)
    for mask, (x0, y0, x1, y1) in zip(found.masks, found.boxes.round().astype(int), strict=True):
        assert (mask & truth).sum() > 0.7 * max(mask.sum(), truth[y0:y1, x0:x1].sum())
    assert len(finder.detect(picture, red, tile=0)) == 1
    with pytest.raises(InputError, match="at least 64"):
        finder.detect(picture, red, tile=5)


def test_a_crowd_is_counted_beyond_the_models_proposals_and_a_cut_result_says_so(finder, red):
    boxes = [(x, y, x + 16, y + 16) for x, y in product(range(4, 480, 24), range(4, 360, 24))]
    picture, blue = painted((480, 360), boxes), finder.encode(swatch(BLUE), name="blue")
    found = finder.detect(picture, [red, blue])
    assert_same_boxes(found.boxes, boxes, tolerance=4)
    assert (len(boxes), found.truncated) == (300, ())
    cut = finder.detect(picture, [red, blue], max_detections=100)
    assert (len(cut), cut.truncated) == (100, ("red",))


@pytest.mark.parametrize(
    ("scores", "windows", "kept"),
    [
        ([0.9, 0.8, 0.8], [0, 1, 1], [True, False, False]),  # a whole and its parts
        ([0.6, 0.9, 0.9], [0, 1, 2], [False, True, True]),  # a group and its members
        ([0.9, 0.8, 0.8], [0, 0, 0], [True, True, True]),  # seen together
    ],
)
def test_boxes_inside_another_windows_box(scores, windows, kept):
    boxes = np.array([[0, 0, 100, 100], [0, 0, 45, 90], [55, 0, 100, 90]], float)
    order = np.argsort(scores)[::-1]
    keep = merge_windows(boxes[order], np.array(scores)[order], np.array(windows)[order])
    assert keep[order.argsort()].tolist() == kept
