"""Labelled photos as a search for small objects sees them: in parts."""

import random
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import ImageOps

from ait_osd.datasets.split import SplitDataset
from ait_osd.io.images.pil import read_pil
from ait_osd.registry import DATASETS
from ait_osd.structures.boxes import box_overlaps
from .synthetic import SyntheticDataset, SyntheticImage

_LEAST_SHOWN = 0.3  # of an object that still counts


@DATASETS.register_module()
class Tiles(SyntheticDataset):
    """Each group is a part of a photo that holds objects but no crowd. Half are mirrored.

    Args:
        photos: The config of the labelled data set.
    """

    def __init__(self, photos: dict, **kwargs: Any) -> None:
        self._photos = SplitDataset(photos, serialize_data=False)
        self._images = [
            image for image in self._photos.data_list if {item["crowd"] for item in image["instances"]} == {False}
        ]
        super().__init__([image["img_path"] for image in self._images], **kwargs)

    def draw(self, group: str, rng: random.Random) -> Iterator[SyntheticImage]:
        image = rng.choice(self._images)
        boxes, size = (
            np.array([item["bbox"] for item in image["instances"]]),
            np.array([image["width"], image["height"]]),
        )
        sides, centre = (size * rng.uniform(0.35, 0.7)).round(), boxes[rng.randrange(len(boxes))].reshape(2, 2).mean(0)
        corner = (centre - sides * [rng.uniform(0.15, 0.85) for _ in "xy"]).round().clip(0, size - sides)
        window = np.concatenate([corner, corner + sides])
        picture, (_, shown, _) = read_pil(image["img_path"]).crop(window.tolist()), box_overlaps(boxes, window)
        boxes = (boxes - np.tile(corner, 2)).clip(0, np.tile(sides, 2))
        if rng.random() < 0.5:
            picture, boxes[:, ::2] = ImageOps.mirror(picture), sides[0] - boxes[:, 2::-2]
        names = (self._photos.classes[item["bbox_label"]] for item in image["instances"])
        objects = zip(names, boxes.tolist(), shown, strict=True)
        yield SyntheticImage(picture, [(name, box) for name, box, share in objects if share >= _LEAST_SHOWN])
