"""Synthetic images of made-up objects, cut from photos. They teach a matcher what everyday data sets hardly show."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter
from torchvision.transforms.v2.functional import adjust_hue

from ait_osd.registry import DATASETS
from ait_osd.structures.boxes import box_overlaps
from ait_osd.structures.detections import Detections
from .synthetic import SyntheticDataset, SyntheticImage, cut, log_uniform, rotated

_IMAGES_PER_GROUP = 2
STAMP = 160  # the side at which an object is cut out, before it is scaled and rotated


class SyntheticClass(NamedTuple):
    """A made-up class. Its instances are cut in one outline from about the same place of one photo."""

    photo: Image.Image
    centre: tuple[float, float]
    radius: float  # half the side of the cut
    outline: Image.Image
    size: float
    aspect: float
    variety: float  # how much its instances differ, from 0 to 1
    opacity: float
    number: int


@DATASETS.register_module()
class Collages(SyntheticDataset):
    """Each group is two images that share a background and a few made-up classes.

    Args:
        photos: The config of the data set whose pictures are cut up. Its labels are not used.
    """

    def __init__(self, photos: dict, **kwargs: Any) -> None:
        images = DATASETS.build(dict(photos, serialize_data=False)).data_list
        super().__init__([image["img_path"] for image in images], **kwargs)

    def draw(self, group: str, rng: random.Random) -> Iterator[SyntheticImage]:
        kinds, background = _random_classes(self.photo, rng), self.background(rng)
        instances = [partial(_instance, kind) for kind in kinds]
        for _ in range(_IMAGES_PER_GROUP):
            picture, objects = scatter(background, instances, [kind.number for kind in kinds], rng)
            yield SyntheticImage(picture, [(f"thing {group}.{kind}", box) for kind, box in objects])

    def _instances(self, found: Detections) -> Iterator[dict]:
        """Only the topmost object of each kind serves as a query: the others would add little but time."""
        topmost = {name: row for row, name in enumerate(found.names)}.values()
        return (item | {"eligible": row in topmost} for row, item in enumerate(super()._instances(found)))


def _random_classes(draw_photo: Callable[[random.Random], Image.Image], rng: random.Random) -> list[SyntheticClass]:
    """Two to four kinds. Some look like the one before: they share its outline, or all but its hue."""
    kinds: list[SyntheticClass] = []
    for _ in range(rng.randint(2, 4)):
        photo, size = draw_photo(rng), log_uniform(rng, 28, 150)
        radius = min(photo.size) * log_uniform(rng, 0.015, 0.25)
        kind = SyntheticClass(
            photo=photo,
            centre=(rng.uniform(radius, photo.width - radius), rng.uniform(radius, photo.height - radius)),
            radius=radius,
            outline=kinds[-1].outline if kinds and rng.random() < 0.5 else random_outline(rng),
            size=size,
            aspect=log_uniform(rng, 1, 3) if rng.random() < 0.4 else 1,
            variety=rng.random(),
            opacity=rng.choice([1, 1, rng.uniform(0.6, 1)]),
            number=round(log_uniform(rng, 1, min(120, 2e5 / size**2))),
        )
        if kinds and rng.random() < 0.15:
            kind = kinds[-1]._replace(photo=adjust_hue(kinds[-1].photo, rng.choice([-1, 1]) * rng.uniform(0.25, 0.5)))
        kinds.append(kind)
    return kinds


def random_outline(rng: random.Random) -> Image.Image:
    """A disc, a blob, a polygon or a square, some with a hole."""
    angles = np.linspace(0, 2 * np.pi, rng.choice([64, 64, 64, 64, 4, 4, 3, 6]), endpoint=False) + np.pi / 4
    radii = 1 + rng.choice([0, 0.05, 0.15]) * sum(np.sin(k * angles + rng.uniform(0, 7)) / k**0.5 for k in (2, 3, 5))
    points = np.stack([np.cos(angles), np.sin(angles)], 1) * np.reshape(radii, (-1, 1))
    points *= (STAMP / 2 - 4) / np.abs(points).max()
    outline = Image.new("L", (STAMP, STAMP))
    canvas = ImageDraw.Draw(outline)
    canvas.polygon((points + STAMP / 2).ravel().tolist(), fill=255)
    if rng.random() < 0.15:
        canvas.polygon((0.4 * points + STAMP / 2).ravel().tolist(), fill=rng.randint(0, 160))
    return outline.filter(ImageFilter.GaussianBlur(rng.uniform(0.5, 3)))


def _instance(kind: SyntheticClass, zoom: float, rng: random.Random) -> Image.Image:
    def jitter(spread: float) -> float:
        return rng.gauss(0, spread * (0.2 + kind.variety))

    cutout = cut(kind.photo, [value + kind.radius * jitter(0.35) for value in kind.centre], kind.radius)
    cutout = ImageEnhance.Brightness(cutout.resize((STAMP, STAMP))).enhance(math.exp(jitter(0.1)))
    cutout.putalpha(kind.outline.point(lambda alpha: alpha * kind.opacity))
    size, aspect = zoom * kind.size * math.exp(jitter(0.15)), (kind.aspect * math.exp(jitter(0.12))) ** 0.5
    cutout = cutout.resize((max(round(size * aspect), 8), max(round(size / aspect), 8)))
    return rotated(cutout, jitter(60))


def scatter(
    background: Image.Image, kinds: Sequence[Callable[..., Image.Image]], numbers: Sequence[int], rng: random.Random
) -> tuple[Image.Image, list[tuple]]:
    """Paste so many objects of each kind, which draws one given a zoom and `rng`.

    They may touch, overlap a little and reach over the edge, and a kind may be missing.
    """
    scene, zoom = background.rotate(rng.choice([0, 180])), log_uniform(rng, 0.75, 1.3)
    order = [i for i, number in enumerate(numbers) if i == 0 or rng.random() < 0.75 for _ in range(number)]
    rng.shuffle(order)
    objects: list[tuple] = []
    for index in order:
        cutout = kinds[index](zoom, rng)
        for _ in range(8):
            x, y = (
                round(rng.uniform(0.2 * a, b - 0.2 * a) - a / 2) for a, b in zip(cutout.size, scene.size, strict=True)
            )
            box = max(x, 0), max(y, 0), min(x + cutout.width, scene.width), min(y + cutout.height, scene.height)
            if not objects or np.max(box_overlaps(np.array(box), np.array([box for _, box in objects]))) < 0.25:
                scene.paste(cutout, (x, y), cutout)
                objects.append((index, box))
                break
    scene = scene.filter(ImageFilter.GaussianBlur(rng.choice([0, 0, 0.7, 1.5])))
    return ImageEnhance.Color(scene).enhance(rng.uniform(0.8, 1.2)), objects
