"""Objects cut from their images: triplets to train an embedder on, and single crops to evaluate it."""

import random
from typing import Any

from PIL import Image
from torch import Tensor

from ait_osd.errors import InputError
from ait_osd.registry import DATASETS
from .pools import Example
from .split import GROUPS, SplitDataset


class _CropDataset(SplitDataset):
    """One item for each example, and at most `per_class` of a class: the same seeded sample every time."""

    groups: tuple[str, ...]

    def __init__(self, per_class: int | None = None, **kwargs: Any) -> None:
        self.per_class = per_class
        super().__init__(**kwargs)

    def filter_data(self) -> list[dict]:
        pools = self.pool_queries(self.data_list, set().union(*map(self.labels, self.groups)))
        self.examples = {
            label: pool.sample(self.per_class, seed=self.classes[label]) if self.per_class else pool
            for label, pool in pools.items()
        }
        return [{"label": label, "index": i} for label, pool in self.examples.items() for i in range(len(pool))]

    def _crop(self, example: Example) -> Tensor:
        return self.pipeline({"crop": example.load().crop().clone()})["crop"]


@DATASETS.register_module()
class Crops(_CropDataset):
    """The examples of the seen and the unseen classes, for `PairAccuracyMetric` to pair up."""

    groups = GROUPS

    def prepare_data(self, idx: int) -> dict:
        item = self.get_data_info(idx)
        example = self.examples[item["label"]][item["index"]]
        return {"crops": self._crop(example), "labels": item["label"], "paths": example.path}


@DATASETS.register_module()
class Triplets(_CropDataset):
    """An anchor of a seen class, an example of that class from another image, and one of another class.

    Every class is drawn equally often, whatever its size. One that appears in a single image is its own positive.
    """

    groups = ("seen",)

    def filter_data(self) -> list[dict]:
        items = super().filter_data()
        if len(self.examples) < 2:
            raise InputError("Triplets need at least two seen classes with a usable example.")
        return items

    def prepare_data(self, idx: int) -> dict:
        label, other = random.sample(list(self.examples), 2)
        anchor = random.choice(self.examples[label])
        positive = random.choice(self.examples[label].outside(anchor.path) or self.examples[label])
        negative = random.choice(self.examples[other])
        return {"crops": list(map(self._crop, (anchor, positive, negative))), "labels": [label, label, other]}

    def preview(self, index: int) -> tuple[list[Tensor], Image.Image]:
        """The anchor, the positive and the negative. There is no target."""
        return self[index]["crops"], Image.new("RGB", (0, 0))
