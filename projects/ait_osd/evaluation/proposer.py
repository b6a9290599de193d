"""Metrics for a proposer on its own: closed-set COCO AP, and class-agnostic recall."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from mmdet.evaluation import CocoMetric
from torchvision.ops import box_iou

from ait_osd.registry import METRICS
from .base import GatheredMetric


@METRICS.register_module()
class NamedCocoMetric(CocoMetric):
    """`CocoMetric` for a `NamedCocoDataset`: maps labels by name, and scores only the images that were tested."""

    def __init__(self, ann_file: str, **kwargs: Any) -> None:
        super().__init__(ann_file, collect_device="gpu", **kwargs)

    def compute_metrics(self, results: list) -> dict[str, float]:
        ids = {category["name"].strip(): key for key, category in self._coco_api.cats.items()}
        self.cat_ids = sorted(ids[name] for name in self.dataset_meta["classes"])  # pycocotools' order
        position = np.array([self.cat_ids.index(ids[name]) for name in self.dataset_meta["classes"]])
        self.img_ids = [truth["img_id"] for truth, _ in results]
        return super().compute_metrics(
            [(truth, found | {"labels": position[found["labels"]]}) for truth, found in results]
        )


@METRICS.register_module()
class ProposalRecallMetric(GatheredMetric):
    """`GROUP_recall` on a `SplitDataset`: the percentage of a class's objects that some box covers, over classes.

    It is an upper bound on any matcher's recall.
    """

    def __init__(self, min_iou: float = 0.5) -> None:
        super().__init__()
        self.min_iou = min_iou

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            truth = sample["gt_instances"]
            covered = (box_iou(truth["bboxes"], sample["pred_instances"]["bboxes"]) >= self.min_iou).any(1)
            self.results.append(list(zip(truth["labels"].tolist(), covered.tolist(), strict=True)))

    def compute_metrics(self, results: list) -> dict[str, float]:
        classes, groups = defaultdict(list), defaultdict(list)
        for record in results:
            for label, covered in record:
                classes[label].append(covered)
        for label, outcomes in classes.items():
            groups[self.group_of(label)].append(np.mean(outcomes))
        return {f"{group}_recall": 100 * float(np.mean(recalls)) for group, recalls in groups.items() if group}
