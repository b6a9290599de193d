"""A YOLO data set: a `data.yaml` or a list of names, and a text file for each image."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import yaml

from ait_osd.errors import InputError
from ait_osd.io.files import is_image_file
from ait_osd.io.images.notices import warn_once
from ait_osd.io.images.pil import image_size
from ait_osd.structures.detections import Detections
from ait_osd.structures.labels import FileLabels, ImageLabels, Labels
from .common import clipped, read_lines
from .locating import ImageLocator, absolute, visible, with_folder_replaced

NAME_LISTS = "classes.txt", "obj.names"  # Label Studio's, and that of CVAT's "YOLO 1.1"
_SUBSETS = "train", "val", "valid", "test"
_LARGEST_FRACTION = 2  # a box may reach beyond its image, but a larger value is in pixels
_DECIMALS = 6  # of a pixel: what is finer comes from the division by the image's size


def read_yolo(path: Path, locator: ImageLocator) -> Labels:
    """All subsets are read. An image without a text file may never have been looked at, so it is left out."""
    if path.name in NAME_LISTS:
        settings: Mapping[str, Any] = {"names": read_lines(path)}
        subsets = [folder for folder in [path.parent / "labels", *path.parent.glob("obj_*_data")] if folder.is_dir()]
    else:
        settings = _read_settings(path)
        subsets = list(_subsets(settings, path))
    names, pairs = _names(settings, path), dict[Path, Path]()
    for subset in sorted(subsets) or [path.parent]:
        pairs |= _listed(subset, path.parent, locator) if subset.is_file() else _in_folder(subset, locator)

    classes, files = tuple(dict.fromkeys(names.values())), []
    class_ids = {number: classes.index(name) for number, name in names.items()}
    for image, text in pairs.items():
        if not text.is_file():
            warn_once(f"Images that have no label file in {text.parent} are left out. An empty file means no objects.")
            continue
        objects, size = _read_objects(text, class_ids, "kpt_shape" in settings), image_size(image)
        boxes = [(box * (size * 2)).round(_DECIMALS) for _, box in objects]
        found = Detections.labelled(boxes, [class_id for class_id, _ in objects], classes, size)
        files.append(FileLabels(image, image.name, [ImageLabels(clipped(found))], id=text.stem))
    return Labels(classes, files, path.parent)


def _read_settings(path: Path) -> dict[str, Any]:
    """Every value stays text, or else the names `no` and `010` would be read as False and 8."""
    try:
        settings = yaml.load(path.read_bytes(), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    return settings if isinstance(settings, dict) else {}


def _names(settings: Mapping[str, Any], path: Path) -> dict[int, str]:
    names = settings.get("names")
    names = {str(number): name for number, name in enumerate(names)} if isinstance(names, list) else names
    if not isinstance(names, dict) or not all(key.isdecimal() and isinstance(names[key], str) for key in names):
        raise InputError(f"{path} is no YOLO data file: its `names` are to be a list, or a name for each number.")
    return {int(key): names[key].strip() for key in sorted(names, key=int) if names[key].strip()}


def _subsets(settings: Mapping[str, Any], path: Path) -> Iterator[Path]:
    """Each one's folder or list. CVAT calls a subset anything, and Roboflow also names those that it left out."""
    root, found = path.parent / str(settings.get("path", "")), False
    for key, value in settings.items():
        for entry in value if isinstance(value, list) else [value]:
            if entry and isinstance(entry, str) and (key in _SUBSETS or (key != "names" and entry.endswith(".txt"))):
                place = next(filter(_has_labels, _places(entry.replace("\\", "/"), root, path.parent)), None)
                if place:
                    found = True
                    yield absolute(place)
                else:
                    warn_once(f"{path} has {entry} for {key}, which does not exist and is left out.")
    if not found:
        raise InputError(f"{path} leads to no images: none of its train, val and test exists.")


def _places(entry: str, root: Path, home: Path) -> Iterator[Path]:
    """Roboflow's `../train/images` lies in `home`, beside the file. So may what was named on another machine."""
    yield from (root / entry.removeprefix("../"), root / entry, home / entry)
    parts = PurePosixPath(entry).parts
    yield from (home.joinpath(*parts[start:]) for start in range(1, len(parts) - 1))


def _has_labels(subset: Path) -> bool:
    return subset.exists() or (subset.suffix != ".txt" and _labels_folder(subset).is_dir())


def _labels_folder(images: Path) -> Path:
    labels = with_folder_replaced(absolute(images), "images", "labels")
    return labels if labels.is_dir() else images


def _listed(listing: Path, home: Path, locator: ImageLocator) -> dict[Path, Path]:
    """Each image's text file. CVAT puts `data/` before the paths in a list."""
    pairs = {}
    for line in filter(None, read_lines(listing)):
        name = line.replace("\\", "/").removeprefix("data/")
        image = locator.find([line, name, f"/{PurePosixPath(name).name}"], [listing.parent, home], listing)
        folders = [
            *(_labels_folder((base / name).parent) for base in (listing.parent, home)),
            _labels_folder(image.parent),
        ]
        texts = [folder / f"{PurePosixPath(name).stem}.txt" for folder in folders]
        pairs[image] = next(filter(Path.is_file, texts), texts[0])
    return pairs


def _in_folder(folder: Path, locator: ImageLocator) -> dict[Path, Path]:
    """Each image's text file, given the folder of either."""
    labels = _labels_folder(folder)
    images = with_folder_replaced(labels, "labels", "images") if labels == folder else folder
    files = filter(is_image_file, visible(images.rglob("*")))
    pairs = {image: labels / image.relative_to(images).with_suffix(".txt") for image in files}
    for text in visible(labels.rglob("*.txt")):
        if text.name not in NAME_LISTS:
            name = text.relative_to(labels).with_suffix(".*").as_posix()
            pairs[locator.find([name], [images, labels], text)] = text
    return pairs


def _read_objects(path: Path, class_ids: Mapping[int, int], has_keypoints: bool) -> list[tuple[int, np.ndarray]]:
    objects = []
    for number, line in enumerate(read_lines(path), 1):
        try:
            objects += [_parse_object(line, class_ids, has_keypoints)] if line else []
        except ValueError as error:
            raise InputError(f"{path}: line {number} {error}") from error
    return objects


def _parse_object(line: str, class_ids: Mapping[int, int], has_keypoints: bool) -> tuple[int, np.ndarray]:
    """Its class id, and its box or its polygon's bounds in fractions. An odd value at the end is a track or a score."""
    try:
        number, *values = map(float, line.split())
    except ValueError:
        values = []
    if len(values) < 4 or not all(map(math.isfinite, [number, *values])):
        raise ValueError(f"is {line[:80]!r}, not a class and at least four numbers with spaces between them.")
    if not number.is_integer() or int(number) not in class_ids:
        raise ValueError(f"is of class {number:g}, which has no name.")
    points = np.reshape(values[: 4 if has_keypoints else len(values) // 2 * 2], (-1, 2))
    if np.abs(points).max() > _LARGEST_FRACTION:
        raise ValueError(f"has {np.abs(points).max():g} for a coordinate, which is a fraction of the image's size.")
    if len(points) > 2:
        return class_ids[int(number)], np.concatenate([points.min(0), points.max(0)])
    centre, sides = points
    if sides.min() < 0:
        raise ValueError("has a width or height below 0.")
    return class_ids[int(number)], np.concatenate([centre - sides / 2, centre + sides / 2])
