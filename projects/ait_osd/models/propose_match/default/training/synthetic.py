"""The base of the data sets whose scenes are put together from pieces of photos."""

import json
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mmengine.dist import barrier, is_main_process
from PIL import Image

from ait_osd.datasets.sources import NamedCocoDataset
from ait_osd.io.files import atomic, digest
from ait_osd.io.images.pil import read_pil


class DrawnScene(NamedTuple):
    picture: Image.Image
    objects: list[tuple[str, Sequence[float]]]  # each one's class and (x0, y0, x1, y1), the topmost last


class DrawnDataset(NamedCocoDataset):
    """A COCO data set that is drawn into `folder` on first use. The same arguments give the same pictures.

    Args:
        paths: The photos to cut up.
        worlds: How often `draw` is called.
    """

    def __init__(self, paths: Sequence[str], worlds: int, folder: str, seed: int = 0, **kwargs: Any) -> None:
        self._paths, root = paths, Path(folder, digest(paths, worlds, seed)[:12])
        if is_main_process() and not (root / "annotations.json").exists():
            self._write(root, worlds, seed)
        barrier()
        super().__init__(ann_file=str(root / "annotations.json"), data_prefix={"img": str(root)}, **kwargs)

    def draw(self, world: str, rng: random.Random) -> Iterator[DrawnScene]:
        raise NotImplementedError

    def photo(self, rng: random.Random) -> Image.Image:
        return read_pil(rng.choice(self._paths))

    def background(self, rng: random.Random) -> Image.Image:
        """From nearly plain to a piece of a photo."""
        photo = self.photo(rng)
        reach = min(photo.size) * log_uniform(rng, 0.005, 0.25)
        centre = rng.uniform(reach, photo.width - reach), rng.uniform(reach, photo.height - reach)
        size = rng.choice([(640, 480), (480, 640), (640, 640)])
        return cut(photo, centre, reach).resize(size, Image.Resampling.BICUBIC)

    def _write(self, root: Path, worlds: int, seed: int) -> None:
        root.mkdir(parents=True, exist_ok=True)
        images, annotations, labels = list[dict](), list[dict](), dict[str, int]()
        for world in range(worlds):
            rng = random.Random(f"{seed} {world}")
            for picture, objects in self.draw(f"{seed}.{world}", rng):
                image = len(images)
                picture.save(root / f"{image}.jpg", quality=rng.randint(60, 95))
                images.append(
                    {"id": image, "file_name": f"{image}.jpg", "width": picture.width, "height": picture.height}
                )
                for name, (x0, y0, x1, y1) in objects:
                    ids = {
                        "id": len(annotations),
                        "image_id": image,
                        "category_id": labels.setdefault(name, len(labels)),
                    }
                    annotations.append(ids | {"bbox": [x0, y0, x1 - x0, y1 - y0]})
        categories = [{"id": label, "name": name} for name, label in labels.items()]
        with atomic(root / "annotations.json") as partial:
            partial.write_text(json.dumps({"images": images, "categories": categories, "annotations": annotations}))


def log_uniform(rng: random.Random, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def cut(photo: Image.Image, centre: Sequence[float], reach: float) -> Image.Image:
    """The square that reaches so far from `centre`, moved to lie within the photo."""
    reach = max(reach, 1)
    x, y = (min(max(value, reach), side - reach) for value, side in zip(centre, photo.size, strict=True))
    return photo.crop((x - reach, y - reach, x + reach, y + reach))


def turned(thing: Image.Image, degrees: float) -> Image.Image:
    """An RGBA cut-out, rotated and cropped to what shows of it."""
    thing = thing.rotate(degrees, Image.Resampling.BILINEAR, expand=True)
    return thing.crop(thing.getchannel("A").point(lambda alpha: alpha > 64 and 255).getbbox())
