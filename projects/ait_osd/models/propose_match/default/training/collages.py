"""Scenes full of nameless things, cut from photos. They teach a matcher what everyday data sets hardly show."""

import math
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter
from torchvision.transforms.v2.functional import adjust_hue

from ait_osd.models.propose_match.default.training.synthetic import DrawnDataset, DrawnScene, cut, log_uniform, turned
from ait_osd.registry import DATASETS

_SCENES_PER_WORLD = 2
_STAMP = 160  # the side at which a thing is cut out, before it is scaled and turned


class Kind(NamedTuple):
    """A made-up class. Its instances are cut in one outline from about the same place of one photo."""

    photo: Image.Image
    centre: tuple[float, float]
    reach: float  # half the side of the cut
    outline: Image.Image
    size: float
    aspect: float
    variety: float  # how much its instances differ, from 0 to 1
    opacity: float
    number: int


@DATASETS.register_module()
class Collages(DrawnDataset):
    """Each world has its own background and a few kinds of thing, and is shown in two scenes.

    Args:
        photos: The config of the data set whose pictures are cut up. Its labels are not used.
    """

    def __init__(self, photos: dict, **kwargs: Any) -> None:
        images = DATASETS.build(dict(photos, serialize_data=False)).data_list
        super().__init__([image["img_path"] for image in images], **kwargs)

    def draw(self, world: str, rng: random.Random) -> Iterator[DrawnScene]:
        kinds, background = _invent_kinds(self.photo, rng), self.background(rng)
        for _ in range(_SCENES_PER_WORLD):
            picture, objects = _scene(background, kinds, rng)
            yield DrawnScene(picture, [(f"thing {world}.{kind}", box) for kind, box in objects])

    def parse_data_info(self, raw_data_info: dict) -> dict:
        """Only the topmost thing of each kind serves as a query: the others would add little but time."""
        image, seen = super().parse_data_info(raw_data_info), Counter[int]()
        for instance in reversed(image["instances"]):
            seen[instance["bbox_label"]] += 1
            instance["eligible"] = seen[instance["bbox_label"]] == 1
        return image


def _invent_kinds(draw_photo: Callable[[random.Random], Image.Image], rng: random.Random) -> list[Kind]:
    """Two to four kinds. Some look like the one before: they share its outline, or all but its hue."""
    kinds: list[Kind] = []
    for _ in range(rng.randint(2, 4)):
        photo, size = draw_photo(rng), log_uniform(rng, 28, 150)
        reach = min(photo.size) * log_uniform(rng, 0.015, 0.25)
        kind = Kind(
            photo=photo,
            centre=(rng.uniform(reach, photo.width - reach), rng.uniform(reach, photo.height - reach)),
            reach=reach,
            outline=kinds[-1].outline if kinds and rng.random() < 0.5 else _outline(rng),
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


def _outline(rng: random.Random) -> Image.Image:
    """A disc, a blob, a polygon or a square, some with a hole."""
    angles = np.linspace(0, 2 * np.pi, rng.choice([64, 64, 64, 64, 4, 4, 3, 6]), endpoint=False) + np.pi / 4
    radii = 1 + rng.choice([0, 0.05, 0.15]) * sum(np.sin(k * angles + rng.uniform(0, 7)) / k**0.5 for k in (2, 3, 5))
    points = np.stack([np.cos(angles), np.sin(angles)], 1) * np.reshape(radii, (-1, 1))
    points *= (_STAMP / 2 - 4) / np.abs(points).max()
    outline = Image.new("L", (_STAMP, _STAMP))
    canvas = ImageDraw.Draw(outline)
    canvas.polygon((points + _STAMP / 2).ravel().tolist(), fill=255)
    if rng.random() < 0.15:
        canvas.polygon((0.4 * points + _STAMP / 2).ravel().tolist(), fill=rng.randint(0, 160))
    return outline.filter(ImageFilter.GaussianBlur(rng.uniform(0.5, 3)))


def _instance(kind: Kind, zoom: float, rng: random.Random) -> Image.Image:
    def jitter(spread: float) -> float:
        return rng.gauss(0, spread * (0.2 + kind.variety))

    thing = cut(kind.photo, [value + kind.reach * jitter(0.35) for value in kind.centre], kind.reach)
    thing = ImageEnhance.Brightness(thing.resize((_STAMP, _STAMP))).enhance(math.exp(jitter(0.1)))
    thing.putalpha(kind.outline.point(lambda alpha: alpha * kind.opacity))
    size, aspect = zoom * kind.size * math.exp(jitter(0.15)), (kind.aspect * math.exp(jitter(0.12))) ** 0.5
    thing = thing.resize((max(round(size * aspect), 8), max(round(size / aspect), 8)))
    return turned(thing, jitter(60))


def _scene(background: Image.Image, kinds: Sequence[Kind], rng: random.Random) -> tuple[Image.Image, list[tuple]]:
    """Scatter the things. They may touch, overlap a little and reach over the edge, and a kind may be missing."""
    scene, zoom = background.rotate(rng.choice([0, 180])), log_uniform(rng, 0.75, 1.3)
    order = [i for i, kind in enumerate(kinds) if i == 0 or rng.random() < 0.75 for _ in range(kind.number)]
    rng.shuffle(order)
    objects: list[tuple] = []
    for index in order:
        thing = _instance(kinds[index], zoom, rng)
        for _ in range(8):
            x, y = (
                round(rng.uniform(0.2 * a, b - 0.2 * a) - a / 2) for a, b in zip(thing.size, scene.size, strict=True)
            )
            box = max(x, 0), max(y, 0), min(x + thing.width, scene.width), min(y + thing.height, scene.height)
            if not objects or _hidden_share(box, [other for _, other in objects]) < 0.25:
                scene.paste(thing, (x, y), thing)
                objects.append((index, box))
                break
    scene = scene.filter(ImageFilter.GaussianBlur(rng.choice([0, 0, 0.7, 1.5])))
    return ImageEnhance.Color(scene).enhance(rng.uniform(0.8, 1.2)), objects


def _hidden_share(box: Sequence[float], others: Sequence[Sequence[float]]) -> float:
    """The most that `box` and any of `others` cover of the smaller of the two."""
    a, b = np.array(box), np.array(others)
    common = (np.minimum(a[2:], b[:, 2:]) - np.maximum(a[:2], b[:, :2])).clip(0).prod(1)
    return float((common / np.minimum((a[2:] - a[:2]).prod(), (b[:, 2:] - b[:, :2]).prod(1))).max())
