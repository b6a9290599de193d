"""The labelled images that a user brings, in whichever format their tool wrote."""

import os
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from ait_osd.errors import InputError
from ait_osd.structures.labels import FileLabels, ImageLabels, Labels
from .coco_export import read_coco_export
from .locating import ImageLocator, absolute, visible
from .voc import read_voc_folder, voc_files
from .yolo import NAME_LISTS, read_yolo

_FORMS = "Give a COCO .json file, a YOLO data.yaml or a folder of VOC .xml files."


def read_labels(path: str | PathLike, folders: Iterable[str | PathLike] = ()) -> Labels:
    """Read a COCO file, a YOLO `data.yaml` or a VOC folder. Each image is taken as fully labelled.

    Images are looked for where the format keeps them, and then in `folders`. Every `Detections` has
    `extra["ignore"]`, which is True for a crowd or a difficult object.
    """
    folders = [folders] if isinstance(folders, str | PathLike) else folders
    try:
        labels = _read(absolute(Path(path).expanduser()), ImageLocator([Path(each).expanduser() for each in folders]))
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    if not labels.files:
        raise InputError(f"{path} is empty: it has no labelled images.")
    root = Path(os.path.commonpath([file.path.parent for file in labels.files]))
    files = [_in_common_form(file, root) for file in labels.files]
    if all(image.detections.extra["ignore"].all() for file in files for image in file.images):
        raise InputError(f"{path} is empty: its images have no boxes, other than any that are to be ignored.")
    if "" in labels.classes:
        raise InputError(f"{path} has a class without a name.")
    seen = set[Path]()
    for file in files:
        if file.path in seen:
            raise InputError(f"{path} has two sets of labels for {file.path}. Merge them, or remove one.")
        seen.add(file.path)
    return Labels(labels.classes, files, root)


def _read(path: Path, locator: ImageLocator) -> Labels:
    if path.is_dir():
        if not (path / "data.yaml").is_file() and (xmls := voc_files(path)):
            return read_voc_folder(xmls, path, locator)
        if not (named := [path / name for name in ("data.yaml", *NAME_LISTS) if (path / name).is_file()]):
            jsons = visible([*path.glob("*.json"), *path.glob("*/*.json")])
            raise InputError(
                f"{path} holds no VOC or YOLO labels. " + (f"Did you mean {jsons[0]}?" if jsons else _FORMS)
            )
        path = named[0]
    if not path.stat().st_size:
        raise InputError(f"{path} is empty.")
    if path.suffix.lower() == ".json":
        return read_coco_export(path, locator)
    if path.suffix.lower() in (".yaml", ".yml") or path.name in NAME_LISTS:
        return read_yolo(path, locator)
    raise InputError(f"{path} is no label file that ait-osd reads. {_FORMS}")


def _in_common_form(file: FileLabels, root: Path) -> FileLabels:
    [(found, _, _)] = file.images
    ignore = found.extra.get("crowd", found.extra.get("difficult", np.zeros(len(found), bool)))
    images = [ImageLabels(replace(found, extra={"ignore": ignore}))]
    return file._replace(name=file.path.relative_to(root).as_posix(), images=images)
