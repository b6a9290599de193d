from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.ops import box_iou

from ait_osd import InputError, OneShotInferencer, label
from ait_osd.io import saved_queries
from tests.blobs import CONFIG
from tests.scenes import LAYOUTS, scene

PICTURE, BOXES = scene(LAYOUTS[0], 30)  # a person and a cup


@pytest.fixture(scope="module")
def finder(checkpoint):
    return OneShotInferencer(checkpoint)


@pytest.fixture(scope="module")
def cup(finder):
    return finder.encode(PICTURE.crop(BOXES[1]), name="cup")


def overlap(found, box):
    return box_iou(torch.from_numpy(found), torch.tensor([box])).max().item()


def test_each_object_takes_its_querys_name(finder, cup):
    found = finder.detect(PICTURE, [cup, finder.encode(PICTURE.crop(BOXES[0]), name="person")])
    assert sorted(found.names) == ["cup", "person"]
    for name, box in zip(LAYOUTS[0], BOXES, strict=True):
        assert overlap(found.boxes[[found.names.index(name)]], box) > 0.5
    assert found.scores[0] >= found.scores[1]


def test_a_given_box_takes_the_place_of_the_models_own(finder):
    box = [side + 0.3 for side in BOXES[1]]
    found = finder.detect(PICTURE, finder.encode(PICTURE, box))
    assert (found.boxes.tolist(), found.scores.tolist()) == ([box], [1])


def test_boxes_are_in_the_given_images_pixels(finder, cup):
    found = finder.detect(PICTURE.resize((5 * PICTURE.width, 5 * PICTURE.height)), cup)
    assert overlap(found.boxes / 5, BOXES[1]) > 0.5


def test_a_file_a_picture_and_an_array_agree(finder, cup, tmp_path):
    PICTURE.save(tmp_path / "scene.png")
    first, *others = (finder.detect(image, cup) for image in (tmp_path / "scene.png", PICTURE, np.array(PICTURE)))
    assert all(np.array_equal(found.scores, first.scores) for found in others)
    assert finder.encode(tmp_path / "scene.png").name == "scene"


def test_multi_label_lets_two_names_share_an_object(finder, cup):
    mug = finder.encode(PICTURE.crop(BOXES[1]), name="mug")
    assert finder.detect(PICTURE, [cup, mug]).names == ["cup"]
    assert finder.detect(PICTURE, [cup, mug], multi_label=True).names == ["cup", "mug"]
    assert finder.detect(PICTURE, [cup, cup], multi_label=True).names == ["cup"]


def test_threshold_and_limit(finder, cup):
    assert len(finder.detect(PICTURE, cup, threshold=0)) > 2
    assert len(finder.detect(PICTURE, cup, threshold=0, max_detections=2)) == 2
    nothing = finder.detect(PICTURE, cup, threshold=1.1)
    assert (nothing.boxes.shape, nothing.names) == ((0, 4), [])
    np.testing.assert_array_equal(nothing.plot(), PICTURE)
    assert not np.array_equal(finder.detect(PICTURE, cup).plot(), PICTURE)


@pytest.mark.parametrize("size", [(1, 1), (3000, 600), (2, 3000)])
def test_extreme_shapes_give_boxes_inside_the_image(finder, size):
    image = Image.new("RGB", size, "red")
    found = finder.detect(image, finder.encode(image), threshold=0, tile=0)
    assert len(found)
    assert ((found.boxes >= 0) & (found.boxes <= [*size, *size])).all()
    assert found.plot().size == size


@pytest.mark.parametrize(
    ("box", "message"), [((50, 9, 10, 40), "reversed"), ((5, 5, 5, 9), "empty"), ((0, 0, 193, 9), "192x128")]
)
def test_a_bad_box_says_why(finder, box, message):
    with pytest.raises(InputError, match=message):
        finder.encode(PICTURE, box)


def test_ait_refuses_masks_and_negatives(finder, cup):
    with pytest.raises(InputError, match="boxes only"):
        finder.detect(PICTURE, cup, masks=True)
    with pytest.raises(InputError, match="negative examples"):
        finder.detect(PICTURE, [cup, finder.encode(PICTURE, BOXES[0], "cup", negative=True)])


def test_saved_queries_state_their_model_and_version(finder, cup, tmp_path, monkeypatch):
    finder.save_queries([cup, cup], path := tmp_path / "cup.safetensors")
    [loaded] = finder.load_queries(path)
    assert (loaded.name, loaded.origins) == ("cup", cup.origins * 2)
    np.testing.assert_array_equal(finder.detect(PICTURE, loaded).scores, finder.detect(PICTURE, [cup, cup]).scores)
    with pytest.raises(InputError, match="encoded by SiameseRCNN"):
        OneShotInferencer(CONFIG).load_queries(path)

    with monkeypatch.context() as patch:
        patch.setattr(saved_queries, "FORMAT_VERSION", 3)
        finder.save_queries(cup, path)
    with pytest.raises(InputError, match="format version 3"):
        finder.load_queries(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="cut short"):
        finder.load_queries(path)


def test_a_querys_own_threshold_is_saved_and_gives_way_to_the_searchs(scripted, tmp_path):
    finder = scripted({(0, 0, 9, 9): {"a": 0.7}, (20, 0, 29, 9): {"a": 0.4}})
    plain = finder.encode(PICTURE.crop(BOXES[0]), name="a")
    finder.save_queries([replace(plain, threshold=0.3), plain], tmp_path / "a.safetensors")
    [saved] = finder.load_queries(tmp_path / "a.safetensors")
    assert [len(finder.detect(PICTURE, query)) for query in (plain, saved)] == [1, 2]
    assert len(finder.detect(PICTURE, saved, threshold=0.8)) == 0


def test_the_best_score_below_the_threshold_is_reported(scripted, tmp_path):
    finder = scripted({(0, 0, 9, 9): {"cup": 0.75, "cat": 0.25}, (20, 0, 29, 9): {"cup": 0.125, "cat": 0.375}})
    PICTURE.save(photo := tmp_path / "photo.png")
    queries = [finder.encode(PICTURE, name=name) for name in ("cup", "dog")] + [
        finder.encode(photo, (40, 0, 49, 9), "cat")
    ]
    assert finder.detect(photo, queries, tile=0).best_rejected == {"cup": 0.125, "cat": 0.375}
    summary = label(finder, photo, queries, tmp_path / "out", tile=0)
    assert (summary.objects["cat"], summary.near_misses) == (1, {"cat": (0.375, "photo.png")})
    assert "cat: nothing reached the threshold. The best score was 0.38, in photo.png." in str(summary)
