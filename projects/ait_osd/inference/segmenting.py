"""Masks for the objects of one image, window by window: the model's own detections, and the boxes that were given."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from mmengine.structures import InstanceData

from ait_osd.models.base import OneShotDetector
from ait_osd.structures.boxes import box_overlaps
from ait_osd.structures.detections import Detections
from ait_osd.structures.masks import CroppedMask
from ait_osd.structures.query import Query
from .encoded import EncodedWindow
from .overlaps import same_objects, suppress_between
from .predictor import TiledPredictor

_TIGHTENING_IOU = 0.7
_COMMON_FIELDS = {"bboxes", "scores", "accepted"}  # of what any detector's `match` returns


def segment(
    predictor: TiledPredictor, queries: Sequence[Query], given: Detections, found: InstanceData, multi_label: bool
) -> list[CroppedMask]:
    """A mask for each given box, then for each of `found`, which are rows of what the predictor matched, with `labels`.

    A given box's mask lies within it. Where the model has none to offer, it is the whole box.
    """
    model, count = predictor.model, len(given)
    windows = np.array([*map(predictor.window_for, given.boxes), *found.window.tolist()], int)
    groups = _competing_groups(given, found.labels.tolist(), multi_label)
    masks = dict(enumerate(map(CroppedMask.filling, given.boxes)))
    for index in np.unique(windows)[::-1]:  # the predictor's latest view is still at hand
        view, rows = predictor.view_with_pixels(index), np.flatnonzero(windows == index).tolist()
        drawn = _given_instances(model, view, queries, given, [row for row in rows if row < count])
        detected = {row: _in_view(found[row - count], view) for row in rows if row >= count}
        competitors: dict[int, dict[int, InstanceData]] = defaultdict(dict)
        for row, instance in (drawn | detected).items():
            competitors[groups[row]][row] = instance
        made = {
            row: mask for instances in competitors.values() for row, mask in _masks(predictor, view, instances).items()
        }
        masks |= {row: made[row] for row in detected}
        for row, instance in drawn.items():
            mask = made[row].within(given.boxes[row])
            if not mask.pixels.any():  # its competitors may have taken every pixel
                mask = _masks(predictor, view, {row: instance})[row].within(given.boxes[row])
            if mask.pixels.any():
                masks[row] = mask
    return [masks[row] for row in range(len(windows))]


def tightened(boxes: np.ndarray, masks: Sequence[CroppedMask]) -> np.ndarray:
    """Each box as that of its mask, unless they differ so much that the mask may be of a part or of more."""
    tight = np.array([mask.box for mask in masks]).reshape(-1, 4)
    return np.where(box_overlaps(boxes, tight)[0][:, None] >= _TIGHTENING_IOU, tight, boxes)


def _competing_groups(given: Detections, labels: list[int], multi_label: bool) -> list[int]:
    """For the given boxes and then the detections: objects compete for pixels only if their numbers are equal.

    Without `multi_label` all compete, except a box that gives a second name to an object.
    """
    if multi_label:
        return given.class_ids.tolist() + labels
    is_second_name = suppress_between(given.boxes, given.class_ids) != np.arange(len(given))
    return np.where(is_second_name, given.class_ids, -1).tolist() + [-1] * len(labels)


def _in_view(instance: InstanceData, view: EncodedWindow) -> InstanceData:
    """A row of the predictor's as the model returned it."""
    del instance.window, instance.labels
    instance.bboxes = instance.bboxes.new_tensor(view.from_image(instance.bboxes.numpy()))
    return instance


def _given_instances(
    model: OneShotDetector, view: EncodedWindow, queries: Sequence[Query], given: Detections, rows: list[int]
) -> dict[int, InstanceData]:
    """Those of these `rows` of `given` that the model can segment."""
    candidates = {label: model.match(view.target, [queries[label]])[0].cpu() for label in {*given.class_ids[rows]}}
    instances = {row: _instance_at(given.boxes[row], candidates[given.class_ids[row]], view) for row in rows}
    return {row: instance for row, instance in instances.items() if instance is not None}


def _instance_at(box: np.ndarray, candidates: InstanceData, view: EncodedWindow) -> InstanceData | None:
    """A given box as a row of the `candidates` that the model matched in `view`.

    Rows with further fields, such as a proposal's index, cannot be made up. Then the candidate on the same object
    lends its own, whatever its score, if there is one.
    """
    boxes, instance = view.from_image(box[None]), InstanceData()
    if {*candidates.keys()} - _COMMON_FIELDS:
        pairs = same_objects(boxes, candidates.bboxes.numpy())
        if not pairs:
            return None
        instance = candidates[pairs[0][1]]
    instance.bboxes, instance.scores = candidates.bboxes.new_tensor(boxes), candidates.scores.new_ones(1)
    instance.accepted = torch.ones_like(instance.scores, dtype=torch.bool)
    return instance


def _masks(
    predictor: TiledPredictor, view: EncodedWindow, instances: dict[int, InstanceData]
) -> dict[int, CroppedMask]:
    """Segment together, so that the model may share out the pixels among them."""
    together = InstanceData.cat(list(instances.values())).to(predictor.device)
    masks = predictor.model.segment(view.target, together).cpu().numpy()
    return {
        row: CroppedMask.of(mask).mapped(view.scale, view.corner) for row, mask in zip(instances, masks, strict=True)
    }
