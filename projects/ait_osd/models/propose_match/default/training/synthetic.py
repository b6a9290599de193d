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


class SyntheticImage(NamedTuple):
    picture: Image.Image
    objects: list[tuple[str, Sequence[float]]]  # each one's class and (x0, y0, x1, y1), the topmost last


class SyntheticDataset(NamedCocoDataset):
    """A COCO data set that is drawn into `folder` on first use. The same arguments give the same pictures.

    Args:
        paths: The photos to cut up.
        num_groups: How often `draw` is called.
    """

    def __init__(self, paths: Sequence[str], num_groups: int, folder: str, seed: int = 0, **kwargs: Any) -> None:
        self._paths, root = paths, Path(folder, digest(type(self).__name__, paths, num_groups, seed)[:12])
        if is_main_process() and not (root / "annotations.json").exists():
            self._write(root, num_groups, seed)
        barrier()
        super().__init__(ann_file=str(root / "annotations.json"), data_prefix={"img": str(root)}, **kwargs)

    def draw(self, group: str, rng: random.Random) -> Iterator[SyntheticImage]:
        raise NotImplementedError

    def photo(self, rng: random.Random) -> Image.Image:
        return read_pil(rng.choice(self._paths))

    def background(self, rng: random.Random) -> Image.Image:
        """From nearly plain to a piece of a photo."""
        photo = self.photo(rng)
        radius = min(photo.size) * log_uniform(rng, 0.005, 0.25)
        centre = rng.uniform(radius, photo.width - radius), rng.uniform(radius, photo.height - radius)
        size = rng.choice([(640, 480), (480, 640), (640, 640)])
        return cut(photo, centre, radius).resize(size, Image.Resampling.BICUBIC)

    def _write(self, root: Path, num_groups: int, seed: int) -> None:
        root.mkdir(parents=True, exist_ok=True)
        images, annotations, labels = list[dict](), list[dict](), dict[str, int]()
        for group in range(num_groups):
            rng = random.Random(f"{seed} {group}")
            for picture, objects in self.draw(f"{seed}.{group}", rng):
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


def cut(photo: Image.Image, centre: Sequence[float], radius: float) -> Image.Image:
    """The square that reaches so far from `centre`, moved to lie within the photo."""
    radius = max(radius, 1)
    x, y = (min(max(value, radius), side - radius) for value, side in zip(centre, photo.size, strict=True))
    return photo.crop((x - radius, y - radius, x + radius, y + radius))


def rotated(cutout: Image.Image, degrees: float) -> Image.Image:
    """An RGBA cut-out, rotated and cropped to what shows of it."""
    cutout = cutout.rotate(degrees, Image.Resampling.BILINEAR, expand=True)
    return cutout.crop(cutout.getchannel("A").point(lambda alpha: alpha > 64 and 255).getbbox())
