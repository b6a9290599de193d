from math import isnan

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from ait_osd import Detections
from ait_osd.evaluation.scoring import Comparison, false_alarms, misses, score

SIZE, CUT = (200, 200), 0.5


def detections(boxes, scores, class_ids, classes):
    return Detections(
        np.reshape(boxes, (-1, 4)), np.array(scores), np.array(class_ids), np.zeros(len(scores), bool), classes, SIZE
    )


def random_image(rng):
    """Overlapping objects, loose and repeated detections of them, tied scores, and the names in two orders."""
    corners = rng.uniform(0, 60, (rng.integers(9), 2))
    boxes, ids = np.hstack([corners, corners + rng.uniform(30, 60, corners.shape)]), rng.integers(2, size=len(corners))
    truth = Detections.labelled(boxes, ids, ["a", "b"], SIZE, ignore=rng.random(len(ids)) < 0.15)
    rows = rng.integers(len(ids) + 1, size=rng.integers(14))
    found = np.vstack([boxes, [100, 100, 150, 150]])[rows] + rng.uniform(-12, 12, (len(rows), 4))
    ranked = detections(found, rng.integers(1, 20, len(rows)) / 20, 1 - np.append(ids, 0)[rows], ["b", "a"])
    return Comparison(truth, ranked[ranked.scores >= CUT], ranked)


def by_pycocotools(images, name, threshold):
    """AP50, F1, and the boxes of the false alarms and of the misses."""

    def data_set(each_image):
        entries = [
            dict(
                image_id=number,
                category_id=1,
                bbox=[*box[:2], *(box[2:] - box[:2])],
                area=1,
                score=value,
                iscrowd=crowd,
                box=box.tolist(),
            )
            for number, found in enumerate(each_image)
            for own, box, value, crowd in zip(
                found.names, found.boxes, found.scores, found.extra.get("ignore", [0] * len(found)), strict=True
            )
            if own == name and value >= threshold
        ]
        coco = COCO()
        coco.dataset = dict(images=[dict(id=number) for number in range(len(images))], categories=[dict(id=1)])
        coco.dataset["annotations"] = [entry | dict(id=number) for number, entry in enumerate(entries, 1)]
        coco.createIndex()
        return coco

    truth, found = data_set(image.truth for image in images), data_set(image.ranked for image in images)
    judge = COCOeval(truth, found, "bbox")
    judge.params.iouThrs, judge.params.areaRng, judge.params.maxDets = np.array([0.5]), [[0, 1e10]], [100]
    judge.evaluate(), judge.accumulate()
    right, wrong, missed = 0, [], []
    for each in filter(None, judge.evalImgs):
        right += ((each["dtMatches"] > 0) & ~each["dtIgnore"].astype(bool)).sum()
        wrong += [found.anns[key]["box"] for key in np.array(each["dtIds"])[each["dtMatches"][0] == 0]]
        missed += [
            truth.anns[key]["box"] for key in np.array(each["gtIds"])[each["gtMatches"][0] + each["gtIgnore"] == 0]
        ]
    return judge.eval["precision"].mean(), 2 * right / (2 * right + len(wrong) + len(missed)), wrong, missed


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", "ab")
def test_the_figures_and_the_mistakes_are_those_of_pycocotools(seed, name):
    rng = np.random.default_rng(seed)
    images = [random_image(rng) for _ in range(12)]
    ours, (_, f1, wrong, missed) = score(images)[name], by_pycocotools(images, name, CUT)
    right = ours.objects - len(missed)
    assert (ours.precision, ours.recall, ours.f1) == pytest.approx(
        (right / (right + len(wrong)), right / ours.objects, f1)
    )
    assert ours.ap50 == pytest.approx(by_pycocotools(images, name, 0)[0])
    for kind, expected in ((false_alarms, wrong), (misses, missed)):
        assert sorted(each.box for image in images for each in kind(image) if each.name == name) == sorted(expected)
    best = max(by_pycocotools(images, name, step / 20)[1] for step in range(20))
    assert (ours.best_f1, by_pycocotools(images, name, ours.best_threshold)[1]) == pytest.approx((best, best))


def test_names_without_objects_detections_or_a_search():
    truth = Detections.labelled([[0, 0, 9, 9]] * 2, [0, 2], ["unfound", "absent", "unasked"], SIZE)
    ranked = detections([[50, 50, 60, 60], [0, 0, 9, 8]], [0.9, 0.2], [0, 1], ["absent", "unfound", "unlabelled"])
    scores = score([image := Comparison(truth, ranked[:1], ranked)])
    assert {name: [None if isnan(value) else value for value in scores[name]] for name in scores} == {
        "absent": [0, 0, None, 0, None, None, None],
        "unfound": [1, None, 0, 0, 1, 0.1, 1],
    }
    assert list(misses(image)) == [("unfound", [0, 0, 9, 9], 0.2)]
