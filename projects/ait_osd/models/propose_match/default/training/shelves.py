"""Rows of real objects, every one of them labelled.

Photo data sets leave much of a crowd unlabelled, and a matcher that trains on them alone doubts what comes in numbers.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any

from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from ait_osd.datasets.split import SplitDataset
from ait_osd.errors import InputError
from ait_osd.io.images.pil import read_pil
from ait_osd.registry import DATASETS
from ait_osd.structures.detections import Detections
from .synthetic import (
    SyntheticDataset,
    SyntheticImage,
    log_uniform,
    rotated,
)


@DATASETS.register_module()
class Shelves(SyntheticDataset):
    """Each group is one image. The objects keep their class names, and their queries come from real photos.

    Args:
        objects: The arguments of a `SplitDataset` with polygons. The objects of its seen classes are cut out.
    """

    def __init__(self, objects: dict, **kwargs: Any) -> None:
        source = SplitDataset(**objects, serialize_data=False)
        self._objects: dict[str, list[tuple[str, dict]]] = defaultdict(list)
        seen = source.labels("seen")
        for image in source.data_list:
            for item in image["instances"]:
                if item["bbox_label"] in seen and _is_whole(item, image):
                    self._objects[source.classes[item["bbox_label"]]].append((image["img_path"], item))
        if not self._objects:
            raise InputError("Shelves needs objects that are annotated with polygons.")
        super().__init__([image["img_path"] for image in source.data_list], **kwargs)

    def _instances(self, found: Detections) -> Iterator[dict]:
        return (item | {"eligible": False} for item in super()._instances(found))

    def draw(self, group: str, rng: random.Random) -> Iterator[SyntheticImage]:
        names = rng.choices(sorted(self._objects), k=rng.choice([1, 1, 2, 3]))
        cutouts = [
            (name, _cut_out(*rng.choice(self._objects[name]))) for name in names for _ in range(rng.randint(1, 6))
        ]
        picture, objects = self.background(rng), list[Any]()
        cell, density, tilt = round(log_uniform(rng, 44, 150)), rng.uniform(0.3, 1.2), rng.choice([0, 5, 20])
        for left, top in product(range(0, picture.width - cell + 1, cell), range(0, picture.height - cell + 1, cell)):
            if objects and rng.random() > density:
                continue
            name, cutout = rng.choice(cutouts)
            cutout = rotated(ImageOps.mirror(cutout) if rng.random() < 0.5 else cutout, rng.gauss(0, tilt))
            cutout = ImageOps.contain(cutout, (round(cell * rng.uniform(0.7, 1)),) * 2)
            x, y = left + rng.randint(0, cell - cutout.width), top + rng.randint(0, cell - cutout.height)
            picture.paste(ImageEnhance.Brightness(cutout).enhance(rng.uniform(0.85, 1.15)), (x, y), cutout)
            objects.append((name, (x, y, x + cutout.width, y + cutout.height)))
        yield SyntheticImage(picture, objects)


def _is_whole(item: dict, image: dict) -> bool:
    """Large enough, in one piece and clear of the photo's edges."""
    (x0, y0, x1, y1), polygons = item["bbox"], item.get("mask")
    inside = min(x0, y0, image["width"] - x1, image["height"] - y1) > 2
    return inside and min(x1 - x0, y1 - y0) >= 40 and isinstance(polygons, list) and len(polygons) == 1


def _cut_out(path: str, item: dict) -> Image.Image:
    photo = read_pil(path)
    outline = Image.new("L", photo.size)
    ImageDraw.Draw(outline).polygon(item["mask"][0], fill=255)
    photo.putalpha(outline)
    return photo.crop(item["bbox"])
