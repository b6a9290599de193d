"""Labelled objects, cut from their photos."""

import random
from collections import defaultdict

from PIL import Image, ImageDraw

from ait_osd.datasets.split import SplitDataset
from ait_osd.errors import InputError
from ait_osd.io.images.pil import read_pil

_LEAST_SIDE = 40


class Cutouts:
    """The whole objects of the seen classes of the `SplitDataset` with these arguments."""

    def __init__(self, objects: dict) -> None:
        source = SplitDataset(**objects, serialize_data=False)
        self._objects: dict[str, list[tuple[str, dict]]] = defaultdict(list)
        seen = source.labels("seen")
        for image in source.data_list:
            for item in image["instances"]:
                if item["bbox_label"] in seen and _is_whole(item, image):
                    self._objects[source.classes[item["bbox_label"]]].append((image["img_path"], item))
        if not self._objects:
            raise InputError(f"There is no whole object of at least {_LEAST_SIDE} pixels to cut out.")
        self.names, self.paths = sorted(self._objects), [image["img_path"] for image in source.data_list]

    def draw(self, name: str, rng: random.Random) -> Image.Image:
        """One of that class in RGBA: what is within its polygon or, if it has none, its box."""
        path, item = rng.choice(self._objects[name])
        photo = read_pil(path)
        outline = Image.new("L", photo.size, 0 if item.get("mask") else 255)
        for polygon in item.get("mask", ()):
            ImageDraw.Draw(outline).polygon(polygon, fill=255)
        photo.putalpha(outline)
        return photo.crop(item["bbox"])


def _is_whole(item: dict, image: dict) -> bool:
    """Large enough, in one piece and clear of the photo's edges."""
    (x0, y0, x1, y1), polygons = item["bbox"], item.get("mask", [])
    inside = min(x0, y0, image["width"] - x1, image["height"] - y1) > 2
    return inside and min(x1 - x0, y1 - y0) >= _LEAST_SIDE and isinstance(polygons, list) and len(polygons) <= 1
