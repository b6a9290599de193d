"""A PASCAL VOC tree. Each object has the extra field `difficult`."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from ait_osd.errors import InputError, check_class_names
from ait_osd.io.files import is_image_file
from ait_osd.io.images.pil import image_size
from ait_osd.structures.detections import Detections
from ait_osd.structures.labels import FileLabels, ImageLabels, Labels
from .common import check_size, clipped, parse_flag, read_lines, require
from .locating import ImageLocator, visible

_OFFSETS = 1, 1, 0, 0  # VOC counts pixels from 1, and a box includes both ends
_MMDETECTION_OFFSETS = 1, 1, 1, 1  # its VOC metric adds the last pixel again


class _Annotation(NamedTuple):
    filename: str
    size: tuple[int, int]
    names: Sequence[str]
    boxes: Sequence[list[float]]
    difficult: Sequence[bool]

    def detections(self, image: Path, classes: Sequence[str], offsets: Sequence[int]) -> Detections:
        size, ids = self.size if all(self.size) else image_size(image), list(map(classes.index, self.names))
        found = Detections.labelled(self.boxes, ids, classes, size, difficult=np.array(self.difficult, bool))
        found = found[(found.boxes[:, :2] != found.boxes[:, 2:]).any(1)]  # a stray click leaves a box of one point
        return clipped(replace(found, boxes=found.boxes - offsets))


def read_voc(listing: str, images: Path, annotations: Path, classes: Sequence[str]) -> Labels:
    """The images may be of any format. An object whose name is not in `classes` is an error."""
    for path, what in ((listing, "image list"), (images, "image folder"), (annotations, "annotation folder")):
        require(path, what)
    found = sorted(filter(is_image_file, images.rglob("*")), key=lambda file: file.suffix == ".jpg")  # JPEG wins
    names, files = {file.relative_to(images).with_suffix("").as_posix(): file.relative_to(images) for file in found}, []
    for key in filter(None, read_lines(listing)):
        require(xml := annotations / f"{key}.xml", "annotation file")
        if key not in names:
            raise InputError(f"{images} has no image {key}.")
        annotation = _read_xml(xml)
        check_class_names(annotation.names, classes, f"{xml}: metainfo['classes']")
        labels = ImageLabels(annotation.detections(images / names[key], classes, _MMDETECTION_OFFSETS))
        files.append(FileLabels(images / names[key], names[key].as_posix(), [labels], id=key))
    return Labels(classes, files, images)


def voc_files(folder: Path) -> list[Path]:
    """Those in `Annotations` or, as Roboflow has them, beside the images in a folder for each subset."""
    own = [each for each in (folder, *folder.iterdir()) if each.name.lower() == "annotations" and each.is_dir()]
    files = own[0].rglob("*") if own else [*folder.glob("*"), *folder.glob("[!.]*/*")]
    return visible(file for file in files if file.suffix.lower() == ".xml")


def read_voc_folder(xmls: Sequence[Path], top: Path, locator: ImageLocator) -> Labels:
    """The classes are the objects' names in alphabetical order."""
    annotations = {xml: _read_xml(xml) for xml in xmls}
    classes, files = tuple(sorted({name for each in annotations.values() for name in each.names})), []
    for xml, annotation in annotations.items():
        home = next(
            (each for each in xml.parents if each.name.lower() == "annotations" and each.is_relative_to(top)),
            xml.parent,
        )
        own, stated = xml.relative_to(home), PureWindowsPath(annotation.filename)
        # A file's own name counts for more than the one that it states, which renaming the pair leaves out of date.
        names = [own.with_suffix(stated.suffix)] if stated.stem == xml.stem else []
        places = [home, home.parent / "JPEGImages", home.parent / "images"]
        wanted = [name.as_posix() for name in (*names, own.with_suffix(".*"))] + [annotation.filename] * bool(
            stated.name
        )
        image = locator.find(wanted, places, xml)
        found = annotation.detections(image, classes, _OFFSETS)
        check_size(found.size, image, xml)
        files.append(FileLabels(image, image.name, [ImageLabels(found)], id=xml.stem))
    return Labels(classes, files, top)


def _read_xml(xml: Path) -> _Annotation:
    try:
        if (root := ElementTree.parse(xml).getroot()).tag != "annotation":
            raise ValueError(f"it starts with <{root.tag}>, not <annotation>.")
        width, height = (int(float(root.findtext(f"size/{side}") or 0)) for side in ("width", "height"))
        objects = [_voc_object(element, number) for number, element in enumerate(root.findall("object"), 1)]
    except (ElementTree.ParseError, LookupError, OverflowError, ValueError) as error:
        raise InputError(f"{xml} is not a VOC annotation: {error}") from error
    names, boxes, difficult = zip(*objects, strict=True) if objects else [()] * 3
    return _Annotation(root.findtext("filename", "").strip(), (width, height), names, boxes, difficult)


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
    text = element.findtext(f"bndbox/{tag}", "")
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    raise ValueError(f"has {text!r} for {tag}, which is a number.")
