import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmengine.structures import InstanceData
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from ait_osd import datasets
from ait_osd.evaluation import DecisionMetric, OneShotMetric
from ait_osd.evaluation.average_precision import RULES
from ait_osd.evaluation.coco import SUMMARY, CocoOutcome, summary
from ait_osd.evaluation.search import Search
from ait_osd.structures.masks import encode_masks
from tests.scenes import HEIGHT, LAYOUTS, WIDTH, write_coco


def voc_ap(searches):
    return RULES["voc"].average_precision(list(map(RULES["voc"].evaluate, searches)))


def voc_rule(searches):
    """The VOC 2007 evaluation, step by step."""

    def iou(a, b):
        common = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]) + 1, 0))
        return common / (np.prod(np.subtract(a[2:], a[:2]) + 1) + np.prod(np.subtract(b[2:], b[:2]) + 1) - common)

    wanted = sum(not item["ignore_flag"] for search in searches for item in search.objects)
    found = [(s, i, b) for i, search in enumerate(searches) for s, b in zip(search.scores, search.boxes, strict=True)]
    taken, hits, misses, curve = set(), 0, 0, []
    for _, image, box in sorted(found, key=lambda entry: -entry[0]):
        overlap, index = max(((iou(box, o["bbox"]), i) for i, o in enumerate(searches[image].objects)), default=(0, 0))
        if overlap > 0.5 and searches[image].objects[index]["ignore_flag"]:
            continue
        if overlap > 0.5 and (image, index) not in taken:
            taken.add((image, index))
            hits += 1
        else:
            misses += 1
        curve.append((hits / wanted, hits / (hits + misses)))
    return np.mean([max((p for r, p in curve if r >= level), default=0) for level in np.arange(0, 1.1, 0.1)])


@given(st.integers(0, 10_000))
def test_voc_ap_follows_the_rule(seed):
    rng, searches = np.random.default_rng(seed), []
    for count in (3, 0, 2, 1, 2):
        corners = rng.uniform(0, 80, (count, 2))
        truth = np.hstack([corners, corners + rng.uniform(20, 50, (count, 2))])
        objects = [dict(bbox=box, ignore_flag=int(i and rng.random() < 0.4)) for i, box in enumerate(truth)]
        boxes = np.vstack([truth.repeat(2, 0) + rng.uniform(-8, 8, (2 * count, 4)), [[0, 0, 30, 30]]])
        searches.append(Search((130, 130), objects, boxes, rng.random(len(boxes)), np.ones(len(boxes), bool)))
    assert voc_ap(searches) == pytest.approx(voc_rule(searches), abs=1e-6)


def test_voc_needs_more_than_half_overlap():
    objects = [dict(bbox=[0, 0, 9, 9], ignore_flag=0)]
    one = np.ones(1)
    scores = [voc_ap([Search((9, 9), objects, np.array([[0, 0, 9, y]]), one, one > 0)]) for y in (4.0, 4.1)]
    assert scores == pytest.approx([0, 1])


@given(st.integers(0, 10_000))
def test_cocos_summary_equals_pycocotools_with_crowds_and_objects_of_every_size(seed):
    rng, truth, found, outcomes = np.random.default_rng(seed), [], [], []
    for image, count in enumerate((6, 0, 3, 1)):
        objects = np.hstack([rng.uniform(0, 60, (count, 2)), rng.choice([28, 36, 90, 110], (count, 1)).repeat(2, 1)])
        boxes = np.vstack([objects.repeat(3, 0) * rng.uniform(0.85, 1.15, (3 * count, 4)), [[0, 0, 30, 30]]])
        scores, crowds = rng.random(len(boxes)).round(1), rng.random(count) < 0.2
        areas, where = objects[:, 2] ** 2 * rng.uniform(0.6, 1, count), dict(image_id=image, category_id=1)
        own = [dict(where, bbox=[*b], area=a, iscrowd=int(c)) for b, a, c in zip(objects, areas, crowds, strict=True)]
        truth += own
        found += [dict(where, bbox=[*box], score=score) for box, score in zip(boxes, scores, strict=True)]
        for corners in (objects, boxes):
            corners[:, 2:] += corners[:, :2]
        items = [dict(bbox=b, area=a, ignore_flag=c) for b, a, c in zip(objects, areas, crowds, strict=True)]
        outcomes.append(CocoOutcome.of(Search((200, 200), items, boxes, scores, scores > 0)))
    coco = COCO()
    annotations = [item | dict(id=number) for number, item in enumerate(truth, 1)]
    coco.dataset = dict(
        info={}, images=[dict(id=i) for i in range(4)], categories=[dict(id=1)], annotations=annotations
    )
    coco.createIndex()
    evaluation = COCOeval(coco, coco.loadRes(found), "bbox")
    evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
    np.testing.assert_allclose(np.nan_to_num(summary(outcomes), nan=-1), evaluation.stats[[0, 2, 3, 4, 5]])


def evaluate(dataset, answer, kind=OneShotMetric):
    metric = kind("coco")
    metric.dataset_meta = dataset.metainfo
    for image in map(dataset.__getitem__, range(len(dataset))):
        answers = [answer(image.info, pair) for pair in image.pairs]
        for found in answers:
            found.accepted = found.scores >= 0.5
        metric.process(None, [{"image": image, "found": answers}])
    return metric.evaluate(len(dataset))


def test_box_and_mask_ap_equal_pycocotools_run_by_run(tmp_path):
    source = write_coco(tmp_path, "val", LAYOUTS * 3)
    file = Path(source["ann_file"])
    content = json.loads(file.read_text())
    content["annotations"].append(content["annotations"][0] | dict(id=1, iscrowd=1, bbox=[0, 0, 96, 128]))
    file.write_text(json.dumps(content))
    truth, runs = COCO(file), [[], []]
    dataset = datasets.TestPairs(source=source, split=dict(unseen=["cat"]), runs=2)

    def answer(info, pair):
        boxes = torch.tensor([item["bbox"] for item in info["instances"]]).repeat(3, 1)
        boxes = (boxes + torch.randint(-18, 19, boxes.shape)).clamp(min=0)
        rows, columns = torch.arange(HEIGHT)[:, None], torch.arange(WIDTH)
        masks = [
            (rows >= y0) & (columns >= x0) & (rows + columns < (x0 + y0 + x1 + y1) / 2) for x0, y0, x1, y1 in boxes
        ]
        found = InstanceData(bboxes=boxes.float(), scores=torch.rand(len(boxes)), masks=torch.stack(masks))
        [category] = truth.getCatIds([dataset.classes[pair.label]])
        for (x0, y0, x1, y1), score, mask in zip(boxes.tolist(), found.scores, encode_masks(found.masks), strict=True):
            shape = dict(bbox=[x0, y0, x1 - x0, y1 - y0], segmentation=mask)
            runs[pair.run].append(dict(image_id=info["img_id"], category_id=category, score=score.item(), **shape))
        return found

    def reference(found, names, kind):
        unused = "bbox" if kind == "segm" else "segmentation"  # as in CocoMetric, so that a mask has its own area
        found = [{key: value for key, value in item.items() if key != unused} for item in found]
        evaluation = COCOeval(truth, truth.loadRes(found), kind)
        evaluation.params.catIds = truth.getCatIds(names)
        evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
        return 100 * evaluation.stats

    metrics = evaluate(dataset, answer)
    for group, names in (("seen", ["person", "cup", "motorcycle"]), ("unseen", ["cat"])):
        for key, kind in ((f"{group}_mAP", "bbox"), (f"{group}_mask_mAP", "segm")):
            overall, expected, strict, *sizes = np.array([reference(found, names, kind) for found in runs]).T[:6]
            for name, values in zip(SUMMARY, (overall, strict, *sizes), strict=True):
                assert metrics.get(f"{key}_{name}", -100) == pytest.approx(values.mean())  # pycocotools' mark for none
            assert 1 < metrics[key] < 99
            assert (metrics[key], metrics[f"{key}_std"]) == pytest.approx((np.mean(expected), np.std(expected)))


def test_the_controls_tell_a_detector_that_reads_its_query_from_one_that_does_not(tmp_path):
    source = write_coco(tmp_path, "val", [("cat",), ("cup",)] * 2)
    dataset = datasets.TestPairs(source=source, absent_classes="all", wrong_query=True)

    def any_object(info, pair):
        return InstanceData(bboxes=torch.tensor([info["instances"][0]["bbox"]]).float(), scores=torch.rand(1))

    def the_object(info, pair):
        return any_object(info, pair)[: int(pair.example in dataset.pools[info["instances"][0]["bbox_label"]])]

    blind, sighted = evaluate(dataset, any_object), evaluate(dataset, the_object)
    keys = ("seen_mAP", "wrong_query/seen_mAP", "all_images/seen_mAP")
    assert [sighted[key] for key in keys] == pytest.approx([100, 0, 100])
    assert [blind[key] for key in keys[:2]] == pytest.approx([100, 100])
    assert blind[keys[2]] < 90


def test_false_alarms_recall_and_calibration(tmp_path):
    source = write_coco(tmp_path, "val", [("cat",), ("cat",), ("cup",), ("cup",), ("person",), ("person",)])
    dataset = datasets.TestPairs(source=source, absent_classes="all", runs=1)

    def answer(info, pair):
        """Always the object. Right at 0.85 but for persons, and wrong at 0.85 when a cup is asked of a cat."""
        asked, held = dataset.classes[pair.label], dataset.classes[info["instances"][0]["bbox_label"]]
        score = {("cat", "cat"): 0.85, ("cup", "cup"): 0.85, ("cup", "cat"): 0.85, ("person", "person"): 0.35}
        return InstanceData(
            bboxes=torch.tensor([info["instances"][0]["bbox"]]).float(),
            scores=torch.tensor([score.get((asked, held), 0.05)]),
        )

    metrics = {
        key.removeprefix("all_images/"): value for key, value in evaluate(dataset, answer, DecisionMetric).items()
    }
    assert (metrics["false_alarms"], metrics["recall"]) == pytest.approx((100 * 2 / 12, 100 * 4 / 6))
    assert (metrics["threshold_at_3_percent"], metrics["recall_at_3_percent"]) == pytest.approx((0.85, 0))
    # Twelve searches lack the class and six hold it, so the two false alarms weigh as one.
    assert metrics["calibration_error"] == pytest.approx((5 * abs(0.85 - 4 / 5) + 2 * 0.65) / 7)
    assert metrics["calibration_error_holding"] == pytest.approx((4 * 0.15 + 2 * 0.65) / 6)


def test_further_examples_come_from_other_images_and_a_wrong_one_from_another_class(tmp_path):
    source = write_coco(tmp_path, "val", LAYOUTS * 3)
    dataset = datasets.TestPairs(source=source, absent_classes="all", other_images=True, several=[(5, 0), (5, 1)])
    counts = Counter()
    for image in map(dataset.get_data_info, range(len(dataset))):
        for pair in dataset.pairs(image):
            right = {example for example in (pair.example, *pair.further) if example in dataset.pools[pair.label]}
            assert all(example.path != image["img_path"] for example in right)
            counts[pair.protocol, len(right), len(pair.further)] += 1
    assert counts == {
        ("published", 1, 0): 150,
        ("all_images", 1, 0): 300,
        ("5_examples", 5, 4): 300,
        ("5_examples_1_wrong", 4, 4): 300,
        ("published_5_examples", 5, 4): 150,
        ("published_5_examples_1_wrong", 4, 4): 150,
    }
