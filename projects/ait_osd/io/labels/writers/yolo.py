"""A YOLO data set: a line for each object, with a box or, if there are masks, a polygon, in fractions of the image."""

import numpy as np
import yaml

from ait_osd.structures.detections import Detections
from ait_osd.structures.masks import CroppedMask
from .export import Export
from .images import write_labelled_images
from .polygons import outline, spanning


def write_yolo(export: Export) -> None:
    write_labelled_images(export, "yolo/images/{}.jpg", "yolo/labels/{}.txt", _label)
    subsets = export.subsets()
    for subset, stems in subsets.items():  # "./" makes Ultralytics look beside the list
        export.ledger.write_text(f"yolo/{subset}.txt", "".join(f"./images/{stem}.jpg\n" for stem in stems))
    val = "val.txt" if subsets["val"] else "train.txt"  # Ultralytics does not train without validation images
    content = {"train": "train.txt", "val": val, "nc": len(export.labels.classes), "names": list(export.labels.classes)}
    export.ledger.write_text("yolo/data.yaml", yaml.safe_dump(content, sort_keys=False))


def _label(stem: str, found: Detections) -> str:
    lines = []
    for class_id, box, _, is_given, mask in found.rows():
        fractions = (_points(box, mask, is_given) / found.size).ravel()
        decimals = 12 if is_given else 6
        lines.append(" ".join([str(class_id), *(f"{value:.{decimals}f}" for value in fractions)]) + "\n")
    return "".join(lines)


def _points(box: list[float], mask: CroppedMask | None, is_given: bool) -> np.ndarray:
    """A box's centre and size, or a polygon. Readers take a polygon's bounds as the box, so a given box sets them."""
    x0, y0, x1, y1 = box
    if mask is None:
        return np.array([[(x0 + x1) / 2, (y0 + y1) / 2], [x1 - x0, y1 - y0]])
    if len(polygon := outline(mask)) < 3:
        return np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])
    return spanning(polygon, box) if is_given else polygon
