"""One class's average precision at IoU 0.5, by the VOC 2007 rule or by COCO's."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from mmdet.evaluation.functional.mean_ap import average_precision, tpfp_default
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


@dataclass
class Search:
    """One image searched for one class: its objects of that class, as MMDetection lists them, and what was found."""

    shape: tuple[int, int]
    objects: list[dict]
    boxes: np.ndarray
    scores: np.ndarray
    masks: list[dict] | None = None  # run-length encoded


def voc_ap(searches: Sequence[Search]) -> float:
    """11-point AP, at IoU > 0.5 with inclusive pixel coordinates. Difficult objects are neither hits nor misses."""
    outcomes, wanted = [], 0
    for search in searches:
        truth = np.array([item["bbox"] for item in search.objects], np.float32).reshape(-1, 4)
        difficult = np.array([item["ignore_flag"] for item in search.objects], bool)
        hits, misses = tpfp_default(
            np.column_stack([search.boxes, search.scores]),
            truth[~difficult],
            truth[difficult],
            iou_thr=np.nextafter(np.float32(0.5), np.float32(1)),
            use_legacy_coordinate=True,
        )
        outcomes.append(np.stack([search.scores, hits[0], misses[0]]))
        wanted += int((~difficult).sum())
    if not wanted:
        return np.nan
    scores, *counts = np.concatenate(outcomes, axis=1, dtype=np.float64)
    hits, misses = (count[np.argsort(-scores, kind="stable")].cumsum() for count in counts)
    return float(average_precision(hits / wanted, hits / np.maximum(hits + misses, 1), "11points"))


def coco_ap(searches: Sequence[Search], iou_type: str = "bbox") -> float:
    """pycocotools' AP50 over all sizes and 100 detections, for "bbox" or "segm". Ignored objects count as crowds."""
    truth, found = [], []
    for image, search in enumerate(searches):
        for item in search.objects:
            truth.append(_annotation(image, item["bbox"], item.get("mask"), iscrowd=item["ignore_flag"]))
        for box, mask, score in zip_longest(search.boxes.tolist(), search.masks or (), search.scores.tolist()):
            found.append(_annotation(image, box, mask, score=score))

    with redirect_stdout(io.StringIO()):
        evaluation = COCOeval(_index(searches, truth), _index(searches, found), iou_type)
        params = evaluation.params
        params.iouThrs, params.maxDets, params.areaRng = np.array([0.5]), [100], [[0, np.inf]]
        evaluation.evaluate()
        evaluation.accumulate()
    precision = evaluation.eval["precision"]
    return float(precision.mean()) if precision.min() >= 0 else np.nan


def _annotation(image: int, box: Sequence[float], mask: object, **extra: float) -> dict:
    x0, y0, x1, y1 = box
    geometry = {"bbox": [x0, y0, x1 - x0, y1 - y0], "area": (x1 - x0) * (y1 - y0), "segmentation": mask}
    return {"image_id": image, "category_id": 1, **geometry, **extra}


def _index(searches: Sequence[Search], annotations: list[dict]) -> COCO:
    coco = COCO()
    coco.dataset = {
        "images": [{"id": i, "height": search.shape[0], "width": search.shape[1]} for i, search in enumerate(searches)],
        "annotations": [annotation | {"id": i} for i, annotation in enumerate(annotations, 1)],
        "categories": [{"id": 1}],
    }
    coco.createIndex()
    return coco
