"""What the default model promises, on scikit-image's photos, none of which it was trained on."""

import json
import random
from functools import cache
from itertools import product

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from scipy import ndimage
from skimage import data, filters
from torchvision.ops import box_iou

from ait_osd.io.labels.records import to_record
from ait_osd.structures.labels import ImageLabels
from tests.scenes import thing
from tests.support import command

COINS = Image.fromarray(data.coins())
COIN = (303, 14, 367, 75)
GARAGE, MOTORCYCLE = Image.fromarray(data.stereo_motorcycle()[1]), (75, 70, 660, 455)


@cache
def coins():
    """The 24 coins' boxes, by thresholding."""
    edges = ndimage.binary_fill_holes(filters.sobel(filters.gaussian(data.coins(), 1)) > 0.04)
    regions, _ = ndimage.label(ndimage.binary_opening(edges, iterations=6))
    boxes = [(x.start + 1, y.start + 1, x.stop - 1, y.stop - 1) for y, x in ndimage.find_objects(regions)]
    assert len(boxes) == 24
    return boxes


def hits(found, boxes):
    """For each of `boxes`, the number of detections on it."""
    return (box_iou(torch.tensor(boxes).float(), torch.from_numpy(found.boxes)) > 0.5).sum(1)


def coins_among(found):
    """How many were found, given that each detection is a coin of its own."""
    counts = hits(found, coins())
    assert counts.max() == 1
    assert counts.sum() == len(found)
    return len(found)


@pytest.fixture(scope="module")
def coin(finder):
    return finder.encode(COINS.crop(COIN), name="coin")


@pytest.fixture(scope="module")
def motorcycle(finder):
    return finder.encode(thing("motorcycle"), name="motorcycle")


def test_one_coin_finds_each_other_coin_once_with_its_mask(finder, coin):
    found = finder.detect(COINS, coin, masks=True)
    assert coins_among(found) >= 23
    discs = np.pi / 4 * (found.boxes[:, 2:] - found.boxes[:, :2]).prod(1)
    np.testing.assert_allclose(found.masks.sum((1, 2)), discs, rtol=0.2)


def test_many_names_take_one_pass_and_absent_ones_find_nothing(finder, coin, motorcycle, monkeypatch):
    queries, passes = [coin, motorcycle, finder.encode(thing("cat"), name="cat")], []
    propose = finder.model.proposer.propose_all
    monkeypatch.setattr(finder.model.proposer, "propose_all", lambda images: passes.append(1) or propose(images))
    found = finder.detect(GARAGE, queries)
    assert (found.names, hits(found, [MOTORCYCLE]).tolist(), passes) == (["motorcycle"], [1], [1])  # not its parts


def test_nothing_found_is_an_empty_result_and_costs_no_masks(finder, motorcycle, monkeypatch):
    monkeypatch.setattr(finder.model.mask_head, "segment", None)
    found = finder.detect(data.chelsea(), motorcycle, masks=True)
    assert (found.boxes.shape, found.masks.shape) == ((0, 4), (0, 300, 451))


def test_a_mirrored_query_gives_the_same_answer(finder, motorcycle):
    mirrored = finder.encode(ImageOps.mirror(thing("motorcycle")))
    first, second = (finder.detect(GARAGE, query, threshold=0.1) for query in (motorcycle, mirrored))
    np.testing.assert_allclose(first.scores[:1], second.scores[:1], atol=0.02)
    np.testing.assert_allclose(first.boxes[:1], second.boxes[:1], atol=1)


@pytest.mark.parametrize(
    ("box", "least", "most"), [(coins()[13], 20, 24), ((2, 80, 60, 96), 0, 0)], ids=["coin", "no object"]
)
def test_a_box_in_the_target_itself_comes_back_once_and_finds_its_like(finder, box, least, most):
    found = finder.detect(COINS, finder.encode(COINS, box))
    assert (tuple(found.boxes[0]), found.scores[0], hits(found, [box]).item()) == (box, 1, 1)
    assert least <= hits(found, coins()).sum() <= most


def test_a_wrong_example_among_five_changes_little(finder, coin, motorcycle):
    right = [coin, *(finder.encode(COINS.crop(box), name="coin") for box in coins()[1:4])]
    wrong = type(motorcycle)("coin", motorcycle.positives)
    assert coins_among(finder.detect(COINS, [*right, wrong])) >= 23
    assert len(finder.detect(GARAGE, [*right, wrong])) == len(finder.detect(GARAGE, [wrong, *right])) == 0


def test_a_negative_example_removes_look_alikes_and_keeps_the_rest(finder, coin, motorcycle):
    picture, golden = np.array(COINS.convert("RGB")), coins()[::2]
    for x0, y0, x1, y1 in golden:
        metal = picture[y0:y1, x0:x1]
        metal[:] = np.where(metal > 100, metal * [1, 0.8, 0.3], metal)
    picture, silver = Image.fromarray(picture), coins()[1::2]
    asked = finder.encode(picture.crop(silver[2]), name="coin")
    assert hits(finder.detect(picture, asked), golden).sum() >= 6
    found = finder.detect(picture, [asked, finder.encode(picture.crop(golden[2]), name="coin", negative=True)])
    assert hits(found, golden).sum() <= 1
    assert hits(found, silver).sum() >= 11
    assert coins_among(finder.detect(COINS, [coin, type(coin)("coin", (), motorcycle.positives)])) >= 23


def test_a_shelf_of_300_is_counted(finder, coin):
    rng, shelf, boxes = random.Random(0), Image.new("L", (1400, 1050), 60), []
    for x, y in product(range(4, 1400, 70), range(4, 1050, 70)):
        piece = COINS.crop(rng.choice(coins()))
        shelf.paste(piece, (x, y))
        boxes.append((x, y, x + piece.width, y + piece.height))
    found = finder.detect(shelf, coin)
    assert len(found) == pytest.approx(300, abs=9)
    assert (hits(found, boxes) == 1).sum() >= 291


def test_small_objects_in_a_large_photo_need_the_tiles(finder, coin):
    photo, boxes = Image.fromarray(data.moon()).resize((3600, 1500)), []
    for index, x in enumerate(range(100, 3500, 275)):  # some lie on the seams
        piece, y = COINS.crop(coins()[index]).resize((90, 90)), 100 + 330 * (index % 4)
        photo.paste(piece, (x, y))
        boxes.append((x, y, x + 90, y + 90))
    tiled = hits(finder.detect(photo, coin, threshold=0.6), boxes)
    assert tiled.max() == 1
    assert tiled.sum() >= 11 > hits(finder.detect(photo, coin, threshold=0.6, tile=0), boxes).sum()


def test_the_command_needs_no_model(tmp_path):
    COINS.save(photo := tmp_path / "coins.png")
    assert command("detect", photo, "--query", f"{photo}@303,14,367,75", "--out", tmp_path / "out") == 0
    assert 20 <= len(json.loads((tmp_path / "out/detections.json").read_text())["annotations"]) <= 24


def test_an_encoded_file_holds_no_pixels_and_gives_the_same_masks(finder, tmp_path):
    COINS.resize((1536, 1212)).save(path := tmp_path / "coins.png")
    coin, encoded = finder.encode(path, [4 * side for side in COIN]), finder.encode_image(path)
    assert 2e6 < encoded.nbytes < 3 * 1536 * 1212
    found, expected = (finder.detect(image, coin, masks=True) for image in (encoded, path))
    assert found.scores[0] == 1
    assert found.cropped_masks[0].pixels.mean() == pytest.approx(np.pi / 4, abs=0.05)  # a disc, not the given box
    assert to_record(ImageLabels(found)) == to_record(ImageLabels(expected))


@pytest.mark.parametrize("size", [(1, 1), (3000, 2)])
def test_extreme_shapes_give_boxes_inside_the_image(finder, coin, size):
    found = finder.detect(Image.new("RGB", size, "red"), coin, threshold=0, tile=0)
    assert len(found)
    assert ((found.boxes >= 0) & (found.boxes <= size * 2)).all()


def test_an_example_that_is_no_object_is_found_by_its_pixels_also_after_saving(finder, tmp_path):
    wall, corner = Image.fromarray(data.brick()), (200, 200, 260, 250)
    finder.save_queries(finder.encode(wall, corner), path := tmp_path / "corner.safetensors")
    found = finder.detect(wall.crop((150, 100, 450, 400)), finder.load_queries(path))
    np.testing.assert_allclose(found.boxes[0], [50, 100, 110, 150], atol=2)


def test_a_box_is_moved_onto_its_mask(finder):
    page = Image.new("RGB", (800, 600), "white")
    page.paste("black", square := (300, 200, 500, 400))
    found = finder.detect(
        page, finder.encode(page.crop((290, 190, 510, 410))), threshold=0, max_detections=1, masks=True
    )
    np.testing.assert_allclose(found.boxes[0], square, atol=3)
