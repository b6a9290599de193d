"""What the default model learns from labelled images and from corrections, on scenes of gold and silver coins."""

import json
import random
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.ops import box_iou

from ait_osd import read_labels
from tests.scenes import thing
from tests.support import command
from .test_behaviour import COINS, coins, hits

MARGIN = 6  # the labeller leaves this much room around each coin


@cache
def tray(seed):
    """Twelve coins, and the boxes of each metal."""
    rng, picture, boxes = random.Random(seed), Image.new("RGB", (400, 300), (70,) * 3), {"gold": [], "silver": []}
    metals = rng.sample([*boxes] * 6, 12)
    for metal, (x, y) in zip(metals, product(range(10, 400, 100), range(10, 300, 100)), strict=True):
        piece = np.array(COINS.convert("RGB").crop(rng.choice(coins())))
        piece[:] = np.where(piece > 100, piece * [1, 0.8, 0.3] if metal == "gold" else piece, 70)
        x, y = x + rng.randrange(15), y + rng.randrange(15)
        picture.paste(Image.fromarray(piece), (x, y))
        boxes[metal].append([x - MARGIN, y - MARGIN, x + piece.shape[1] + MARGIN, y + piece.shape[0] + MARGIN])
    return picture, boxes


def write_labels(path, seeds, names=("gold", "silver"), most=None):
    images, annotations = [], []
    for seed in seeds:
        picture, boxes = tray(seed)
        picture.save(path.with_name(f"{seed}.png"))
        images.append({"id": seed, "file_name": f"{seed}.png", "width": 400, "height": 300})
        annotations += [
            {"image_id": seed, "category_id": number, "bbox": [x0, y0, x1 - x0, y1 - y0]}
            for number, name in enumerate(names)
            for x0, y0, x1, y1 in boxes[name][:most]
        ]
    categories = [{"id": number, "name": name} for number, name in enumerate(names)]
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
    return path


@pytest.fixture(scope="module")
def target(finder):
    return finder.encode_image(tray(9)[0])


@pytest.fixture(scope="module")
def silver(finder, tmp_path_factory):
    """Learnt from images in which the gold coins have no boxes."""
    [query] = finder.learn(write_labels(tmp_path_factory.mktemp("silver") / "labels.json", range(3), ["silver"]))
    return query


def counts(found):
    """Of the target's gold and silver coins, how many were found."""
    return [int(hits(found, boxes).sum()) for boxes in tray(9)[1].values()]


def test_unlabelled_look_alikes_are_learnt_as_negatives(finder, target, silver):
    examples_alone = replace(silver, learnt=(), threshold=None)
    assert counts(finder.detect(target, examples_alone, threshold=0.25))[0] >= 3
    assert counts(finder.detect(target, silver, threshold=0.25))[0] == 0
    assert counts(found := finder.detect(target, silver)) == [0, 6]
    assert len(found) == 6
    assert found.scores.min() > 0.8


def test_boxes_get_the_labellers_margin(finder, target, silver):
    def mean_iou(query):
        found = finder.detect(target, query, threshold=0.3)
        return box_iou(torch.tensor(tray(9)[1]["silver"]).double(), torch.tensor(found.boxes)).amax(1).mean()

    assert mean_iou(silver) > 0.84 > 0.8 > mean_iou(replace(silver, learnt=()))


def test_one_image_tells_two_names_apart_and_comes_back_as_given(finder, target, tmp_path):
    queries = finder.learn(write_labels(tmp_path / "labels.json", [0]))
    found = finder.detect(target, queries)
    assert [counts(found[found.class_ids == label]) for label in (0, 1)] == [[6, 0], [0, 6]]
    assert finder.detect(tmp_path / "0.png", queries).boxes.tolist() == [*tray(0)[1]["gold"], *tray(0)[1]["silver"]]


def test_a_single_object_is_enough_to_learn_from(finder, tmp_path):
    [query] = finder.learn(write_labels(tmp_path / "labels.json", [0], ["gold"], most=1))
    found = finder.detect(np.array(tray(0)[0]) ^ 1, query)  # not the same pixels, so no box is given
    assert hits(found, tray(0)[1]["gold"][:1]).tolist() == [1]


def test_learning_is_repeatable_and_is_saved_whole(finder, target, silver, tmp_path):
    finder.save_queries(
        finder.learn(write_labels(tmp_path / "l.json", range(3), ["silver"])), tmp_path / "q.safetensors"
    )
    [loaded] = finder.load_queries(tmp_path / "q.safetensors")
    assert loaded.equals(silver)
    assert 0.35 < loaded.threshold == silver.threshold <= 0.5


def test_what_was_learnt_apart_combines(finder, target, silver, tmp_path):
    [gold] = finder.learn(read_labels(write_labels(tmp_path / "labels.json", range(3), ["gold"])))
    found = finder.detect(target, [silver, replace(gold, name="silver")])
    assert (counts(found), len(found)) == ([6, 6], 12)


def test_loose_examples_go_into_what_was_learnt(finder, target, silver):
    picture, boxes = tray(8)
    gold = [finder.encode(picture, box, "silver") for box in boxes["gold"][:4]]
    assert counts(finder.detect(target, [silver, *gold]))[0] >= 3
    assert counts(finder.detect(target, [silver, *gold]))[1] == 6
    assert counts(finder.detect(target, [silver, finder.encode(picture, boxes["gold"][0], "silver", True)])) == [0, 6]


def test_a_further_example_keeps_every_match(finder, target):
    picture, boxes = tray(8)
    queries = [finder.encode(picture, boxes["gold"][0], "coin")]
    for example in (finder.encode(picture, box, "coin") for box in boxes["gold"][1:4]):
        before = finder.detect(target, queries)
        queries.append(example)
        assert hits(finder.detect(target, queries), before.boxes.tolist()).tolist() == [1] * len(before) != []


@pytest.mark.parametrize("wrong", ["group", "part"])
def test_a_wrong_box_on_right_objects_leaves_them(finder, wrong):
    coin, (x0, y0, x1, y1) = finder.encode(*[tray(8)[0], tray(8)[1]["silver"][0]], "coin"), coins()[13]
    box = (x0, y0, coins()[14][2], y1) if wrong == "group" else (x0, y0, (x0 + x1) // 2, y1)
    before, after = (finder.detect(COINS, [coin, *more]) for more in ([], [finder.encode(COINS, box, "coin", True)]))
    assert len(before) >= 16
    assert len(after) >= len(before) - 1  # that under the box


def test_a_box_on_a_look_alike_removes_its_like(finder, target):
    picture, boxes = tray(8)
    coin = finder.encode(picture, boxes["silver"][0], "coin")
    gold, silver = counts(finder.detect(target, coin, threshold=0.1))
    assert gold >= 5
    found = finder.detect(target, [coin, finder.encode(picture, boxes["gold"][0], "coin", True)], threshold=0.1)
    assert counts(found)[0] <= 2
    assert counts(found)[1] == silver


def test_the_command_names_examples_that_are_no_object_or_unlike_the_others(finder, tmp_path, capsys):
    COINS.save(photo := tmp_path / "coins.png")
    thing("motorcycle").save(tmp_path / "motorcycle.png")
    right = [f"coin={photo}@{','.join(map(str, box))}" for box in coins()[:3]]
    queries = [*right, f"coin={tmp_path}/motorcycle.png", f"gap={photo}@2,80,60,96"]
    assert command("detect", photo, *(f"--query={query}" for query in queries), "--out", tmp_path / "out") == 0
    unlike, no_object = (line for line in capsys.readouterr().err.splitlines() if line.startswith("Example"))
    assert unlike.startswith("Example 4 of 'coin' looks unlike the others")
    assert no_object.startswith("Example 1 of 'gap' (box 2,80,60,96) does not look like one object")
