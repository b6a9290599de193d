"""Training pairs: each image with a freshly drawn query."""

import random
from collections import Counter
from typing import Any
from warnings import warn

from PIL import Image
from torch import Tensor

from ait_osd.io.images.tensors import to_pil
from ait_osd.registry import DATASETS
from ait_osd.structures.drawing import draw
from .split import SplitDataset, labels_in

_ATTEMPTS = 20


@DATASETS.register_module()
class TrainPairs(SplitDataset):
    """The images that hold a seen class, with the boxes of all seen classes and none of the unseen.

    The query's class is one of the image's, drawn in inverse proportion to its number of objects in the data set.
    If a random crop or warp removes all objects of that class, the pipeline runs again.

    Args:
        strict: Drop the images that hold an unseen object. Otherwise such objects are background.
        absent_fraction: The share of pairs whose query is of a class that the image lacks.
    """

    def __init__(self, strict: bool = False, absent_fraction: float = 0.0, **kwargs: Any) -> None:
        self.strict, self.absent_fraction = strict, absent_fraction
        super().__init__(**kwargs)

    def filter_data(self) -> list[dict]:
        seen, unseen = self.labels("seen"), self.labels("unseen")
        images = [image for image in self.data_list if not (self.strict and labels_in(image, crowds=True) & unseen)]
        for image in images:
            image["instances"] = [
                instance | {"ignore_flag": int(instance["crowd"])}  # VOC's difficult objects are trained on
                for instance in image["instances"]
                if instance["bbox_label"] in seen
            ]
        self.pools = self.pool_queries(images, seen)
        self._counts = Counter(instance["bbox_label"] for image in images for instance in image["instances"])
        return [image for image in images if labels_in(image) & self.pools.keys()]

    def prepare_data(self, idx: int) -> Any:
        image = self.get_data_info(idx)
        label = self._draw_label(image)
        pair = image | {"query_label": label, "query_example": random.choice(self.pools[label]), "pools": self.pools}
        for _ in range(_ATTEMPTS):
            if (item := self.pipeline(dict(pair))) is not None:
                return item
        warn(
            f"The pipeline removed every {self.classes[label]} from {image['img_path']} in {_ATTEMPTS} attempts, so "
            "another pair takes its place. If this is frequent, crop less.",
            stacklevel=1,
        )
        return None

    def preview(self, index: int) -> tuple[list[Tensor], Image.Image]:
        """The query, and the target with its objects. Those of other classes are marked as such."""
        item = self[index]
        sample, truth = item["data_samples"], item["data_samples"].gt_instances
        name, boxes = self.classes[sample.query_label], getattr(truth.bboxes, "tensor", truth.bboxes).numpy()
        names = [name if label == sample.query_label else f"not {name}" for label in truth.labels]
        return [sample.query], draw(to_pil(item["inputs"]), boxes, None, names, None)

    def _draw_label(self, image: dict) -> int:
        absent = sorted(self.pools.keys() - labels_in(image, crowds=True))
        if absent and random.random() < self.absent_fraction:
            return random.choice(absent)
        present = sorted(self.pools.keys() & labels_in(image))
        return random.choices(present, [1 / self._counts[label] for label in present])[0]
