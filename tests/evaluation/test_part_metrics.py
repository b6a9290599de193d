import numpy as np
import pytest
import torch
from sklearn import metrics as reference

from ait_osd.evaluation import NamedCocoMetric, PairAccuracyMetric, ProposalRecallMetric
from ait_osd.evaluation.pair_accuracy import balanced_pairs, precision_recall_f1
from ait_osd.registry import DATASETS
from tests.scenes import LAYOUTS, write_coco


def test_pair_figures_equal_scikit_learns():
    rng = np.random.default_rng(0)
    vectors = np.eye(4)[:3].repeat(8, 0) + rng.normal(0, 0.4, (24, 4))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    results = [(index // 8, f"image{index % 5}", vector) for index, vector in enumerate(vectors)]
    classes = {label: [(path, vector) for each, path, vector in results if each == label] for label in range(3)}
    cosines, same = map(np.array, zip(*balanced_pairs(classes, 50), strict=True))
    assert (same.sum(), (~same).sum()) == (150, 150)

    metric = PairAccuracyMetric(threshold=0.6, pairs_per_class=50)
    metric.dataset_meta = dict(classes="abc", seen="abc", unseen="")
    ours = metric.compute_metrics(results)
    assert ours["seen_accuracy"] == pytest.approx(100 * reference.accuracy_score(same, cosines > 0.6))
    assert ours["seen_auc"] == pytest.approx(100 * reference.roc_auc_score(same, cosines))
    best = max(reference.accuracy_score(same, cosines > cut) for cut in cosines)
    assert reference.accuracy_score(same, cosines > ours["seen_best_threshold"]) == pytest.approx(best)
    expected = reference.precision_recall_fscore_support(same, cosines > 0.6, average="binary")[:3]
    assert precision_recall_f1(cosines > 0.6, same) == pytest.approx(100 * np.array(expected))


def test_a_pair_never_comes_from_one_image():
    first, second = np.eye(2)
    crops = [("first.jpg", first), ("first.jpg", first), ("second.jpg", second)]
    assert {cosine for cosine, _ in balanced_pairs({0: crops, 1: crops}, 30)} == {0}


def test_closed_set_ap_follows_names_and_the_tested_images(tmp_path):
    source = write_coco(tmp_path, "val", LAYOUTS)
    dataset = DATASETS.build(source | dict(metainfo=dict(classes=["cup", "cat", "person"]), indices=3))
    metric = NamedCocoMetric(source["ann_file"])
    metric.dataset_meta = dataset.metainfo
    for image in map(dataset.get_data_info, range(3)):
        boxes, labels = (torch.tensor([item[key] for item in image["instances"]]) for key in ("bbox", "bbox_label"))
        found = dict(bboxes=boxes, labels=labels, scores=torch.ones(len(boxes)))
        metric.process({}, [dict(img_id=image["img_id"], ori_shape=(128, 192), pred_instances=found)])
    assert metric.evaluate(3)["coco/bbox_mAP_50"] == 1


def test_recall_is_averaged_over_classes():
    metric = ProposalRecallMetric()
    metric.dataset_meta = dict(classes="abc", seen="ab", unseen="c")
    boxes = torch.tensor([[0.0, 0, 9, 9]]) + 20 * torch.arange(4)[:, None]
    truth = dict(bboxes=boxes, labels=torch.tensor([0, 0, 1, 2]))
    metric.process(None, [dict(gt_instances=truth, pred_instances=dict(bboxes=boxes[1:3] + 1))])
    assert metric.evaluate(1) == {"seen_recall": 75, "unseen_recall": 0}
