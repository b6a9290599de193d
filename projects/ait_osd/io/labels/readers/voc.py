"""A PASCAL VOC tree. Each object has the extra field `difficult`."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ait_osd.errors import InputError, check_class_names
from ait_osd.io.files import is_image_file
from ait_osd.io.images.pil import image_size
from ait_osd.structures.detections import Detections
from ait_osd.structures.labels import FileLabels, ImageLabels, Labels
from .common import clipped, parse_flag, require


def read_voc(listing: str, images: Path, annotations: Path, classes: Sequence[str]) -> Labels:
    """The images may be of any format. An object whose name is not in `classes` is an error."""
    for path, what in ((listing, "image list"), (images, "image folder"), (annotations, "annotation folder")):
        require(path, what)
    try:
        ids = list(filter(None, map(str.strip, Path(listing).read_text(encoding="utf-8-sig").splitlines())))
    except UnicodeError as error:
        raise InputError(f"The image list {listing} is not in UTF-8. Save it as that.") from error
    found = sorted(filter(is_image_file, images.rglob("*")), key=lambda file: file.suffix == ".jpg")  # JPEG wins
    names, files = {file.relative_to(images).with_suffix("").as_posix(): file.relative_to(images) for file in found}, []
    for key in ids:
        require(xml := annotations / f"{key}.xml", "annotation file")
        if key not in names:
            raise InputError(f"{images} has no image {key}.")
        labels = ImageLabels(_read_xml(xml, images / names[key], classes))
        files.append(FileLabels(images / names[key], names[key].as_posix(), [labels], id=key))
    return Labels(classes, files, images)


def _read_xml(xml: Path, image: Path, classes: Sequence[str]) -> Detections:
    try:
        root = ElementTree.parse(xml).getroot()
        width, height = (int(float(root.findtext(f"size/{side}") or 0)) for side in ("width", "height"))
        objects = [_voc_object(element, number) for number, element in enumerate(root.findall("object"), 1)]
    except (ElementTree.ParseError, LookupError, OverflowError, ValueError) as error:
        raise InputError(f"{xml} is not a VOC annotation: {error}") from error
    names, boxes, difficult = zip(*objects, strict=True) if objects else [()] * 3
    check_class_names(names, classes, f"{xml}: metainfo['classes']")
    size, ids = (width, height) if width and height else image_size(image), list(map(classes.index, names))
    return clipped(Detections.labelled(boxes, ids, classes, size, difficult=np.array(difficult, bool)))


def _voc_object(element: ElementTree.Element, number: int) -> tuple[str, list[float], bool]:
    """Its name, box and whether it is difficult."""
    try:
        x0, y0, x1, y1 = (_voc_coordinate(element, tag) for tag in ("xmin", "ymin", "xmax", "ymax"))
        if x1 < x0 or y1 < y0:
            raise ValueError("has a box whose xmax or ymax is below its xmin or ymin.")
        return (
            element.findtext("name", "").strip(),
            [x0, y0, x1, y1],
            parse_flag(element.findtext("difficult"), "difficult"),
        )
    except ValueError as error:
        raise ValueError(f"object {number} {error}") from error


def _voc_coordinate(element: ElementTree.Element, tag: str) -> float:
    """VOC counts pixels from 1."""
    text = element.findtext(f"bndbox/{tag}", "")
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value - 1
    raise ValueError(f"has {text!r} for {tag}, which is a number.")
