"""Rows of real objects, every one of them labelled.

Photo data sets leave much of a crowd unlabelled, and a matcher that trains on them alone doubts what comes in numbers.
"""

import random
from collections.abc import Iterator
from itertools import product
from typing import Any

from PIL import ImageEnhance, ImageOps

from ait_osd.registry import DATASETS
from ait_osd.structures.detections import Detections
from .cutouts import Cutouts
from .synthetic import SyntheticDataset, SyntheticImage, log_uniform, rotated


@DATASETS.register_module()
class Shelves(SyntheticDataset):
    """Each group is one image. The objects keep their class names, and their queries come from real photos.

    Args:
        objects: The arguments of a `SplitDataset`. The objects of its seen classes are cut out.
    """

    def __init__(self, objects: dict, **kwargs: Any) -> None:
        self._cutouts = Cutouts(objects)
        super().__init__(self._cutouts.paths, **kwargs)

    def _instances(self, found: Detections) -> Iterator[dict]:
        return (item | {"eligible": False} for item in super()._instances(found))

    def draw(self, group: str, rng: random.Random) -> Iterator[SyntheticImage]:
        names = rng.choices(self._cutouts.names, k=rng.choice([1, 1, 2, 3, 5]))
        cutouts = [(name, self._cutouts.draw(name, rng)) for name in names for _ in range(rng.randint(1, 6))]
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
