"""A box that a person gave comes back from its own picture as it was given."""

import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ait_osd import OneShotInferencer, label
from tests.blobs import CONFIG, RED, assert_same_boxes, painted, swatch
from tests.support import command

PICTURE = painted((300, 260), [])
FRONT, BEHIND, BOTH = (55, 152, 215, 249), (36, 135, 200, 235), (43, 148, 224, 247)  # sheep, whose IoUs exceed 0.5
DISCS = [(20 + 70 * x, 20 + 70 * y, 70 + 70 * x, 70 + 70 * y) for x, y in product(range(4), range(3))]
corners = st.tuples(st.floats(0, 200), st.floats(0, 160), st.floats(2, 99), st.floats(2, 99))
any_box = corners.map(lambda box: (box[0], box[1], box[0] + box[2], box[1] + box[3])) | st.sampled_from(DISCS[:3])


@pytest.fixture(scope="module")
def finder():
    return OneShotInferencer(CONFIG)


def listed(found):
    return list(zip(found.names, map(tuple, found.boxes.tolist()), strict=True))


@given(
    drawn=st.lists(st.tuples(st.sampled_from("abc"), any_box), min_size=1, max_size=6),
    refused=any_box,
    options=st.fixed_dictionaries(
        {
            "threshold": st.sampled_from([None, 0, 1.1]),
            "masks": st.booleans(),
            "multi_label": st.booleans(),
            "max_detections": st.sampled_from([1, 100]),
            "tile": st.sampled_from([None, 0, 150]),
        }
    ),
)
def test_each_comes_back_once_and_exactly_whatever_the_options(finder, drawn, refused, options):
    picture = painted(PICTURE.size, DISCS)
    queries = [finder.encode(swatch(RED), name="a"), *(finder.encode(picture, box, name) for name, box in drawn)]
    found = finder.detect(picture, [*queries, finder.encode(picture, refused, "a", negative=True)], **options)
    count = len(set(drawn))
    assert sorted(listed(found)[:count]) == sorted(set(drawn))
    assert found.scores.tolist() == [1] * count + [pytest.approx(0.9)] * (len(found) - count)
    assert not set(listed(found)[count:]) & set(drawn)
    if options["masks"]:
        for mask, (x0, y0, x1, y1) in zip(found.masks[:count], found.boxes, strict=False):
            assert mask.sum() == mask[int(y0) : int(np.ceil(y1)), int(x0) : int(np.ceil(x1))].sum() > 0


@pytest.mark.parametrize(
    ("drawn", "detected", "further"),
    [
        ([(55, 165, 215, 249)], [BOTH], []),
        ([FRONT, BEHIND], [BOTH], []),
        ([FRONT], [BEHIND, (57, 150, 214, 246)], [BEHIND]),
        ([FRONT], [(57, 150, 214, 246), (54, 155, 210, 250)], []),
        ([(10, 10, 90, 90)], [(25, 25, 75, 75)], []),
        ([(10, 10, 90, 90)], [(25, 25, 75, 75), (11, 11, 88, 88)], [(25, 25, 75, 75)]),
        ([(10, 10, 90, 90)], [(25, 25, 45, 45)], [(25, 25, 45, 45)]),
    ],
    ids=["a double", "two given", "a neighbour", "two doubles", "drawn loosely", "one in front", "a small one"],
)
def test_the_models_double_goes_and_another_object_stays(scripted, drawn, detected, further):
    finder = scripted({box: {"sheep": 0.9} for box in detected})
    found = finder.detect(PICTURE, [finder.encode(PICTURE, box, "sheep") for box in drawn])
    assert listed(found) == [("sheep", box) for box in drawn + further]


@pytest.mark.parametrize("drawn", [(25, 25, 76, 76), (10, 10, 90, 90)], ids=["tight", "loose"])
def test_the_model_adds_a_name_to_a_given_object_only_with_multi_label(scripted, drawn):
    finder = scripted({(25, 25, 75, 75): {"goat": 1.0, "sheep": 0.6}})
    queries = [finder.encode(swatch(RED), name="goat"), finder.encode(PICTURE, drawn, "sheep")]
    assert finder.detect(PICTURE, queries).names == ["sheep"]
    assert finder.detect(PICTURE, queries, multi_label=True).names == ["sheep", "goat"]


def test_a_negative_box_removes_its_object_from_its_own_name(scripted):
    finder = scripted({BOTH: {"sheep": 0.9, "goat": 0.6}})
    queries = [finder.encode(swatch(RED), name=name) for name in ("sheep", "goat")]
    assert finder.detect(PICTURE, [*queries, finder.encode(PICTURE, FRONT, "sheep", negative=True)]).names == ["goat"]


def test_given_boxes_count_towards_the_limit_and_in_their_own_picture_alone(finder):
    picture = painted(PICTURE.size, DISCS)
    queries = [finder.encode(picture, box) for box in DISCS[:2]]
    results = [finder.detect(picture, queries, max_detections=limit) for limit in (1, 5, 12)]
    assert [(len(found), found.truncated) for found in results] == [(2, ("object",)), (5, ("object",)), (12, ())]
    assert_same_boxes(finder.detect(painted(PICTURE.size, DISCS[5:]), queries).boxes, DISCS[5:], tolerance=2)


def test_the_command_saved_queries_and_label_keep_them(finder, tmp_path):
    painted(PICTURE.size, DISCS[:1]).save(photo := tmp_path / "photo.png")
    examples = f"a={photo}@18.5,19.25,72,71", f"a={photo}@22,22,74,74", f"b={photo}@22,22,74,74"
    arguments = [text for example in examples for text in ("--query", example)]
    assert command("detect", photo, *arguments, "--model", CONFIG, "--out", tmp_path / "first") == 0
    label(finder, photo, finder.load_queries(tmp_path / "first/queries.safetensors"), tmp_path / "second")
    for out in ("first", "second"):
        annotations = json.loads((tmp_path / out / "detections.json").read_text())["annotations"]
        assert [(entry["category_id"], entry["bbox"], entry["score"]) for entry in annotations] == [
            (1, [18.5, 19.25, 53.5, 51.75], 1),
            (1, [22, 22, 52, 52], 1),
            (2, [22, 22, 52, 52], 1),
        ]
