"""A COCO file as a labelling tool exports it: where its images lie, and what each tool does in its own way."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ait_osd.io.images.pil import image_size
from ait_osd.structures.detections import Detections
from ait_osd.structures.labels import Labels
from . import coco_entries as coco
from .coco import CocoReader
from .common import check_size, is_turned, parse_flag
from .locating import ImageLocator

_DECIMALS = 10  # x + width is rounded to this, so that 0.1 + 0.2 is written back as 0.1 and 0.2


def read_coco_export(path: Path, locator: ImageLocator) -> Labels:
    return _ExportReader(path, locator).read()


class _ExportReader(CocoReader):
    def __init__(self, path: Path, locator: ImageLocator) -> None:
        super().__init__(str(path), path.parent)
        self._path, self._locator, self._places = path, locator, [path.parent, path.parent / "images"]
        if path.parent.name.lower() == "annotations":  # as CVAT and COCO itself have it
            top, subset = path.parent.parent, path.stem.removeprefix("instances_")
            self._places += [top / "images" / subset, top / subset, top / "images", top]
        info = self.file.content.get("info")
        self._by_label_studio = isinstance(info, dict) and info.get("contributor") == "Label Studio"

    def category_names(self) -> dict:
        """Roboflow adds a category that has no objects, as the parent of the others."""
        used = set(self.file.parse("annotations", lambda entry: coco.identifier(entry, "category_id")))
        parents = self.file.parse(
            "categories", lambda entry: entry.get("supercategory") != entry.get("name") and entry.get("supercategory")
        )
        return {key: name for key, name in super().category_names().items() if key in used or name not in parents}

    def image(self, entry: dict) -> tuple[Path, str, tuple[int, int]]:
        """Label Studio leaves out the size of an image that has no objects."""
        image = self._locator.find([coco.text(entry, "file_name")], self._places, self._path)
        has_size = entry.get("width") and entry.get("height")
        return (
            image,
            image.name,
            (coco.side(entry, "width"), coco.side(entry, "height")) if has_size else image_size(image),
        )

    def crowd_flag(self, annotation: dict) -> bool | None:
        return any(parse_flag(annotation.get(field), field) for field in ("iscrowd", "ignore"))

    def checked(self, found: Detections, image: Path) -> Detections:
        """Of a photo that its EXIF tag turns, Label Studio states the stored size, and scales polygons by that.

        Its rectangles are in pixels of the photo as it is shown.
        """
        if self._by_label_studio and found.size[::-1] == image_size(image) and is_turned(image):
            is_polygon = np.array([bool(points) for points in found.extra["segmentation"]], bool)
            scale = np.where(is_polygon[:, None], np.divide(found.size[::-1], found.size), 1)
            found = replace(found, boxes=found.boxes * np.tile(scale, 2), size=found.size[::-1])
        check_size(found.size, image, self._path)
        return replace(found, boxes=np.hstack([found.boxes[:, :2], found.boxes[:, 2:].round(_DECIMALS)]))
