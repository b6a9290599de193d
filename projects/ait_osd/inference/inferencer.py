"""The Python interface: encode an example once, then look for it in any number of images."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from mmengine.structures import InstanceData
from torchvision.ops import box_iou

from ait_osd.errors import InputError
from ait_osd.images import ImageSource, check_box, picture_digest, read_image
from ait_osd.inference.detections import Detections
from ait_osd.inference.known import with_known_objects
from ait_osd.models import OneShotDetector, Patch, Query
from ait_osd.models.checkpoint import load_model
from ait_osd.models.contract import Origin

SAME_OBJECT_IOU = 0.5
"""Boxes of different names that overlap by more than this are taken for one object."""


class OneShotInferencer:
    """Finds the objects that look like an example.

    Args:
        model: "default", a checkpoint from `tools/train.py`, or a config that needs none.
        device: A PyTorch device. The default is the GPU if there is one.
    """

    def __init__(self, model: str | PathLike = "default", device: str | None = None) -> None:
        try:
            place = torch.empty(0, device=device or ("cuda" if torch.cuda.is_available() else "cpu")).device
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"The device {device!r} is not available. Try 'cpu'.") from error
        self.model: Any = load_model("ait_osd::default.py" if model == "default" else model).to(place)
        if not isinstance(self.model, OneShotDetector):
            raise InputError(f"{model} holds a {type(self.model).__name__}, which is only a part of a detector.")

    @torch.no_grad()
    def encode(
        self, image: ImageSource, box: Sequence[float] | None = None, name: str | None = None, negative: bool = False
    ) -> Query:
        """Encode one example: the (x0, y0, x1, y1) `box` of `image`, or all of it.

        The name defaults to the file's stem. A `negative` example shows what that name is not.
        """
        pixels = read_image(image)
        is_file = isinstance(image, str | PathLike)
        if box is not None:
            check_box(box, pixels, str(image) if is_file else "the image")
        name = name or (Path(str(image)).stem if is_file else "object")
        encoded = tuple(self.model.encode_query([Patch(pixels, box)]))
        origins = (Origin(picture_digest(pixels), None if box is None else tuple(map(float, box)), negative),)
        return Query(name, (), encoded, origins) if negative else Query(name, encoded, (), origins)

    @torch.no_grad()
    def detect(
        self,
        image: ImageSource,
        queries: Query | Iterable[Query],
        threshold: float | None = None,
        masks: bool = False,
        multi_label: bool = False,
        max_detections: int = 100,
    ) -> Detections:
        """Find the queries' objects in `image`. Queries that share a name are several examples of one thing.

        Args:
            threshold: The lowest score to report. By default the model decides.
            masks: Also segment each object.
            multi_label: Score each name as if it were the only one. Otherwise an object takes its best name.
            max_detections: The most objects to report for each name.
        """
        if masks:
            self.model.check_can_segment()
        merged = merge_by_name([queries] if isinstance(queries, Query) else queries)
        pixels = read_image(image)
        [target] = self.model.encode_target([pixels])

        matches = self.model.match(target, merged)
        if self.model.calibrated:
            matches = with_known_objects(matches, merged, pixels)
        for label, found in enumerate(matches):
            found.labels = torch.full_like(found.scores, label, dtype=torch.long)
            if threshold is not None:
                found.accepted = found.scores >= threshold
        found = InstanceData.cat([found[found.accepted][:max_detections] for found in matches])
        found = found[found.scores.argsort(descending=True, stable=True)]
        if not multi_label:
            found = _best_name_only(found)
        if masks:
            found.masks = self.model.segment(target, found)
        return Detections.of(pixels, found, [merged[label].name for label in found.labels.tolist()])


def merge_by_name(queries: Iterable[Query]) -> list[Query]:
    """One query for each name, in order of first appearance."""
    merged: dict[str, Query] = {}
    for query in queries:
        known = merged.get(query.name, Query(query.name, ()))
        merged[query.name] = Query(
            query.name,
            known.positives + query.positives,
            known.negatives + query.negatives,
            known.origins + query.origins,
        )
    if not merged:
        raise InputError("Give at least one query.")
    for query in merged.values():
        if not query.positives:
            raise InputError(f"{query.name!r} has negative examples only. Give a positive one the same name.")
    return list(merged.values())


def _best_name_only(found: InstanceData) -> InstanceData:
    """Greedy suppression between names, over instances sorted best first."""
    rivals = (box_iou(found.bboxes, found.bboxes) > SAME_OBJECT_IOU) & (found.labels[:, None] != found.labels)
    rivals = rivals.triu().cpu()
    keep = torch.ones(len(found), dtype=torch.bool)
    for index in rivals.any(1).nonzero()[:, 0].tolist():
        if keep[index]:
            keep &= ~rivals[index]
    return found[keep.to(found.scores.device)]
