"""A COCO file. Each object has the extra fields `crowd`, `area` and `segmentation`, which may be None."""

from pathlib import Path
from typing import Any

import numpy as np

from ait_osd.structures.detections import Detections
from ait_osd.structures.labels import FileLabels, ImageLabels, Labels
from . import coco_entries as coco
from .common import clipped, parse_flag, require


def read_coco(path: str, folder: Path) -> Labels:
    """The classes are the file's categories in order of id, and its images lie in `folder`."""
    require(path, "annotation file")
    reader = CocoReader(path, folder)
    require(folder, "image folder")
    return reader.read()


class CocoReader:
    """It trusts the file, and opens no image."""

    def __init__(self, path: str, folder: Path) -> None:
        self.file, self._folder = coco.CocoFile(path), folder

    def read(self) -> Labels:
        names = self.category_names()
        keys = sorted(names, key=lambda key: (isinstance(key, str), key))
        classes = tuple(dict.fromkeys(names[key] for key in keys))
        class_ids, images = {name: class_id for class_id, name in enumerate(classes)}, dict[Any, tuple]()

        def add_image(image: dict) -> None:
            if (key := coco.identifier(image, "id")) in images:
                raise ValueError("repeats an earlier image's id.")
            images[key] = *self.image(image), []

        def add_object(annotation: dict) -> None:
            class_id = class_ids[coco.category(annotation, names)]
            if (key := coco.identifier(annotation, "image_id")) not in images:
                raise ValueError(f"is in image {key!r}, but the file lacks that image.")
            (x, y, width, height), area = coco.bbox(annotation), annotation.get("area")
            area = area if area and coco.are_numbers([area]) else width * height  # some exporters leave it out, or at 0
            crowd, mask = self.crowd_flag(annotation), _segmentation(annotation.get("segmentation"))
            if min(width, height) >= 1 and crowd is not None:
                images[key][-1].append(((x, y, x + width, y + height), class_id, crowd, area, mask))

        self.file.parse("images", add_image)
        self.file.parse("annotations", add_object)
        files = []
        for key, (path, name, size, objects) in images.items():
            boxes, ids, *columns = zip(*objects, strict=True) if objects else [()] * 5
            crowd, area, segmentation = map(np.fromiter, columns, (bool, float, object), strict=True)
            found = Detections.labelled(boxes, ids, classes, size, crowd=crowd, area=area, segmentation=segmentation)
            files.append(FileLabels(path, name, [ImageLabels(clipped(self.checked(found, path)))], id=key))
        return Labels(classes, files, self._folder)

    def category_names(self) -> dict:
        return self.file.category_names()

    def image(self, entry: dict) -> tuple[Path, str, tuple[int, int]]:
        """Its path, name and size."""
        name = coco.text(entry, "file_name")
        if "\\" in name and not (self._folder / name).exists():  # written on Windows
            name = name.replace("\\", "/")
        return self._folder / name, name, (coco.side(entry, "width"), coco.side(entry, "height"))

    def crowd_flag(self, annotation: dict) -> bool | None:
        """None leaves the object out, as MMDetection does with one that is marked `ignore`."""
        crowd = parse_flag(annotation.get("iscrowd"), "iscrowd")
        return None if annotation.get("ignore") else crowd

    def checked(self, found: Detections, image: Path) -> Detections:
        return found


def _segmentation(mask: Any) -> Any:
    """Run lengths, or a list of the valid polygons."""
    if not mask or not isinstance(mask, list):
        return mask or None
    polygons = [mask] if coco.are_numbers(mask) else mask  # some exporters leave out the outer list
    return [points for points in polygons if isinstance(points, list) and len(points) >= 6 and len(points) % 2 == 0]
