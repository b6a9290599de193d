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
    file = coco.CocoFile(path)
    require(folder, "image folder")
    names = file.category_names()
    classes = tuple(dict.fromkeys(names[key] for key in sorted(names, key=lambda key: (isinstance(key, str), key))))
    class_ids, images = {name: class_id for class_id, name in enumerate(classes)}, dict[Any, tuple]()

    def add_image(image: dict) -> None:
        if (key := coco.identifier(image, "id")) in images:
            raise ValueError("repeats an earlier image's id.")
        name = coco.text(image, "file_name")
        if "\\" in name and not (folder / name).exists():  # written on Windows
            name = name.replace("\\", "/")
        images[key] = name, (coco.side(image, "width"), coco.side(image, "height")), []

    def add_object(annotation: dict) -> None:
        class_id = class_ids[coco.category(annotation, names)]
        if (key := coco.identifier(annotation, "image_id")) not in images:
            raise ValueError(f"is in image {key!r}, but the file lacks that image.")
        (x, y, width, height), area = coco.bbox(annotation), annotation.get("area")
        area = area if area and coco.are_numbers([area]) else width * height  # some exporters leave it out or write 0
        extra = parse_flag(annotation.get("iscrowd"), "iscrowd"), area, _segmentation(annotation.get("segmentation"))
        if min(width, height) >= 1 and not annotation.get("ignore"):
            images[key][2].append(((x, y, x + width, y + height), class_id, *extra))

    file.parse("images", add_image)
    file.parse("annotations", add_object)
    files = []
    for key, (name, size, objects) in images.items():
        boxes, ids, *columns = zip(*objects, strict=True) if objects else [()] * 5
        crowd, area, segmentation = map(np.fromiter, columns, (bool, float, object))
        found = Detections.labelled(boxes, ids, classes, size, crowd=crowd, area=area, segmentation=segmentation)
        files.append(FileLabels(folder / name, name, [ImageLabels(clipped(found))], id=key))
    return Labels(classes, files, folder)


def _segmentation(mask: Any) -> Any:
    """Run lengths, or a list of the valid polygons."""
    if not mask or not isinstance(mask, list):
        return mask or None
    polygons = [mask] if coco.are_numbers(mask) else mask  # some exporters leave out the outer list
    return [points for points in polygons if isinstance(points, list) and len(points) >= 6 and len(points) % 2 == 0]
