"""Synthetic scenes of made things, whose copies are nearly equal and whose kinds differ in one detail."""

import math
import random
import string
from collections.abc import Iterator
from functools import partial
from typing import Any

from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageFont, ImageOps
from torchvision.transforms.v2.functional import adjust_hue

from ait_osd.registry import DATASETS
from .collages import STAMP, Collages, random_outline, scatter
from .cutouts import Cutouts
from .synthetic import SyntheticImage, cut, log_uniform, rotated

_IMAGES_PER_GROUP = 3
_ONE_CLASS = 0.7  # the share of families whose variants count as one thing, as coins with different faces do


@DATASETS.register_module()
class LookAlikes(Collages):
    """Each group is three images of one to three families. A family's kinds are variants of one body.

    Args:
        objects: The arguments of a `SplitDataset` with polygons. Half of the bodies are its objects.
    """

    def __init__(self, objects: dict, **kwargs: Any) -> None:
        self._cutouts = Cutouts(objects)
        super().__init__(**kwargs)

    def draw(self, group: str, rng: random.Random) -> Iterator[SyntheticImage]:
        usual_size, spin, variety = log_uniform(rng, 22, 130), rng.choice([0, 3, 10, 1000]), rng.random()
        sprites, numbers, names = [], [], []
        for family in range(rng.randint(1, 3)):
            body, size = self._body(rng), usual_size * log_uniform(rng, 0.7, 1.5)
            is_one_class = random.Random(f"{group}.{family}").random() < _ONE_CLASS
            for variant in range(rng.randint(1, 4)):
                names.append(f"look-alike {group}.{family}.{0 if is_one_class else variant}")
                sprites.append((self._variant(body, rng), size * log_uniform(rng, 0.9, 1.15)))
                numbers.append(round(log_uniform(rng, 1, max(min(50, 4e4 / size**2), 2))))
        kinds = [partial(_instance, sprite, size, spin, variety) for sprite, size in sprites]
        background = self.background(rng) if rng.random() < 0.6 else ImageOps.fit(self.photo(rng), (640, 480))
        for _ in range(_IMAGES_PER_GROUP):
            picture, objects = scatter(background, kinds, numbers, rng)
            yield SyntheticImage(picture, [(names[kind], box) for kind, box in objects])

    def _body(self, rng: random.Random) -> Image.Image:
        if rng.random() < 0.5:
            return ImageOps.contain(self._cutouts.draw(rng.choice(self._cutouts.names), rng), (STAMP, STAMP))
        body = self._texture(rng)
        body.putalpha(random_outline(rng))
        return body.resize((round(STAMP / log_uniform(rng, 1, 2.5)), STAMP)) if rng.random() < 0.5 else body

    def _variant(self, body: Image.Image, rng: random.Random) -> Image.Image:
        """With a further part, a mark, a patch or another hue."""
        sprite, change = ImageOps.expand(body, STAMP // 2, (0, 0, 0, 0)), rng.random()
        alpha, centre = sprite.getchannel("A"), (sprite.width / 2, sprite.height / 2)
        side = round(min(body.size) * rng.uniform(0.5, 0.95))
        if change < 0.4:
            part = cut(body.convert("RGB"), (body.width / 2, body.height / 2), 0.15 * min(body.size))
            part = part.resize((side, side))
            part.putalpha(random_outline(rng).resize(part.size))
            sprite.alpha_composite(part, (round(centre[0] - side / 2), STAMP // 2 - side // 2))
        elif change < 0.9:
            if change < 0.7:
                text = "".join(rng.choices(string.ascii_letters + string.digits + "+#%&?", k=rng.choice([1, 1, 2])))
                font, colour = ImageFont.load_default(side), rng.choice(["black", "white"])
                ImageDraw.Draw(sprite).text(centre, text, colour, font, "mm", stroke_width=side // 30)
            else:
                corner = round(centre[0] - side / 2), round(centre[1] - side / 2)
                sprite.paste(self._texture(rng).resize((side, side)), corner, random_outline(rng).resize((side, side)))
            sprite.putalpha(ImageChops.darker(alpha, sprite.getchannel("A")))
        else:
            sprite = adjust_hue(sprite.convert("RGB"), rng.uniform(0.15, 0.5) * rng.choice([-1, 1]))
            sprite = ImageEnhance.Brightness(sprite).enhance(rng.choice([0.4, 1.7]))
            sprite.putalpha(alpha)
        return rotated(sprite, 0)

    def _texture(self, rng: random.Random) -> Image.Image:
        photo = self.photo(rng)
        centre = rng.uniform(0, photo.width), rng.uniform(0, photo.height)
        return cut(photo, centre, min(photo.size) * log_uniform(rng, 0.01, 0.2)).resize((STAMP, STAMP))


def _instance(
    sprite: Image.Image, size: float, spin: float, variety: float, zoom: float, rng: random.Random
) -> Image.Image:
    def factor(spread: float) -> float:
        return math.exp(rng.gauss(0, spread * (0.2 + variety)))

    lit = ImageEnhance.Contrast(ImageEnhance.Brightness(sprite).enhance(factor(0.15))).enhance(factor(0.15))
    scale = zoom * size * factor(0.12) / (sprite.width * sprite.height) ** 0.5
    lit = lit.resize([max(round(side * scale * factor(0.06)), 6) for side in sprite.size])
    return rotated(lit, rng.gauss(0, spin))
