"""What a model is given to learn from, and the scale at which a query is searched for."""

import numpy as np
import pytest

from ait_osd import Detections, OneShotInferencer
from ait_osd.inference.learning import MOST_IMAGES
from ait_osd.structures.labels import FileLabels, ImageLabels, Labels
from tests.blobs import CONFIG, assert_same_boxes, painted

ROW = [(x, 40, x + 20, 60) for x in range(5, 200, 25)]


def labelled(folder, images, classes=("red",), size=(200, 100), **extra):
    files = []
    for index, boxes in enumerate(images):
        painted(size, boxes).save(path := folder / f"{classes[0]}{index}.png")
        found = Detections.labelled(boxes, [0] * len(boxes), classes, size, **extra)
        files.append(FileLabels(path, path.name, [ImageLabels(found)]))
    return Labels(classes, files, folder)


@pytest.fixture
def lessons(monkeypatch):
    """Learns, and returns each name's examples' folds and its windows."""

    def learn(labels):
        finder, seen = OneShotInferencer(CONFIG), {}

        def record(query, folds, windows):
            seen[query.name] = folds, list(windows)
            return query

        monkeypatch.setattr(finder.model, "learn", record)
        finder.learn(labels)
        return seen

    return learn


def test_a_fold_is_an_image_or_else_a_strip_of_the_only_one(lessons, tmp_path):
    _, (first, second) = lessons(labelled(tmp_path, [ROW[:3], ROW[3:]]))["red"]
    assert len({*first.folds.tolist()}) == len({*second.folds.tolist()}) == 1
    assert first.folds[0] != second.folds[0]

    folds, (only, empty) = lessons(labelled(tmp_path, [ROW[::-1], []]))["red"]
    assert only.folds.tolist() == folds[::-1] == [3, 3, 2, 2, 1, 1, 0, 0]
    assert empty.fold not in folds


def test_a_large_set_is_sampled_but_every_image_comes_back_as_given(lessons, tmp_path):
    labels = labelled(tmp_path, [[]] * 30 + [[(x, 10, x + 30, 40)] for x in range(70)])
    _, windows = lessons(labels)["red"]
    assert (len(windows), sum(len(window.boxes) for window in windows)) == (MOST_IMAGES, 48)
    finder = OneShotInferencer(CONFIG)
    queries = finder.learn(labels)
    assert sum(finder.detect(file.path, queries).given.sum() for file in labels.files) == 70


def test_a_set_says_nothing_of_a_name_that_it_does_not_list(lessons, tmp_path):
    seen = lessons([labelled(tmp_path, [ROW], ("a",)), labelled(tmp_path, [ROW[:2]], ("b", "a"))])
    assert [[len(window.boxes) for window in seen[name][1]] for name in "ab"] == [[8, 0], [2]]


def test_crowds_and_objects_that_a_window_cuts_are_ignored(lessons, tmp_path):
    boxes = [(20, 20, 32, 32), (60, 20, 72, 32), (234, 20, 246, 32)]
    labels = labelled(tmp_path, [boxes], size=(400, 400), ignore=np.array([False, True, False]))
    folds, (whole, top_left, *others) = lessons(labels)["red"]
    assert (whole.ignored.tolist(), top_left.ignored.tolist()) == ([False, True, False], [False, True, True])
    assert (len(folds), len(others)) == (2, 3)


@pytest.mark.parametrize(("side", "tile", "windows"), [(40, None, 1), (12, None, 5), (12, 0, 1)])
def test_a_small_example_is_searched_for_more_closely(side, tile, windows):
    finder, box = OneShotInferencer(CONFIG), (30, 30, 30 + side, 30 + side)
    query = [finder.encode(painted((400, 400), [each]), each) for each in (box, (30, 30, 130, 130))]
    found = finder.detect(painted((400, 400), boxes := [(100, 100, 140, 140), (301, 301, 307, 307)]), query, tile=tile)
    assert finder.model.images_read == windows
    assert_same_boxes(found.boxes, boxes[: 1 + (windows > 1)], tolerance=2)
