"""MMDetection's COCO and VOC data sets, made to label objects by name and to say what is wrong with a file."""

import math
from contextlib import suppress
from functools import cached_property, partial
from operator import gt
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from mmdet.datasets import CocoDataset, VOCDataset

from ait_osd.errors import InputError, check_class_names
from ait_osd.io.files import is_image_file
from ait_osd.io.images.pil import image_size
from ait_osd.io.labels import coco_entries as coco
from ait_osd.registry import DATASETS


@DATASETS.register_module()
class NamedCocoDataset(CocoDataset):
    """Labels follow `metainfo["classes"]` in its own order, and default to the file's categories in order of id."""

    METAINFO: dict = {}

    def load_data_list(self) -> list[dict]:
        require(self.ann_file, "annotation file")
        file = coco.CocoFile(self.ann_file)
        require(self.data_prefix["img"], "image folder")
        names = file.category_names()
        in_order = sorted(names, key=lambda key: (isinstance(key, str), key))
        classes = self._metainfo.setdefault("classes", tuple(dict.fromkeys(names[key] for key in in_order)))
        check_class_names(classes, list(names.values()), self.ann_file)
        self.cat2label = {key: classes.index(name) for key, name in names.items() if name in classes}
        self.cat_ids = set(self.cat2label)

        images: dict[Any, dict] = {}
        file.parse("images", partial(self._add_image, images))
        file.parse("annotations", partial(self._add_annotation, images, names))
        return [self.parse_data_info(image) for image in images.values()]

    def _add_image(self, images: dict[Any, dict], image: dict) -> None:
        if (key := coco.identifier(image, "id")) in images:
            raise ValueError("repeats an earlier image's id.")
        name = coco.text(image, "file_name")
        if "\\" in name and not Path(self.data_prefix["img"], name).exists():  # written on Windows
            name = name.replace("\\", "/")
        size = {field: coco.side(image, field) for field in ("width", "height")}
        images[key] = {"raw_img_info": image | size | {"img_id": key, "file_name": name}, "raw_ann_info": []}

    def _add_annotation(self, images: dict[Any, dict], names: dict[Any, str], annotation: dict) -> None:
        coco.category(annotation, names)
        if (key := coco.identifier(annotation, "image_id")) not in images:
            raise ValueError(f"is in image {key!r}, but the file lacks that image.")
        _, _, width, height = coco.bbox(annotation)
        if not coco.are_numbers([annotation.get("area")]) or annotation["area"] <= 0:
            annotation["area"] = width * height  # some exporters leave it out or write 0, which drops the object
        annotation["iscrowd"] = _flag(annotation.get("iscrowd"), "iscrowd")
        images[key]["raw_ann_info"].append(annotation)

    def parse_data_info(self, raw_data_info: dict) -> dict:
        image = super().parse_data_info(raw_data_info)
        areas = {_corners(annotation["bbox"]): annotation["area"] for annotation in raw_data_info["raw_ann_info"]}
        for instance in image["instances"]:
            instance["area"] = areas[tuple(instance["bbox"])]  # of its mask, by which COCO tells small from large
            instance["crowd"] = bool(instance["ignore_flag"])
            if isinstance(mask := instance.get("mask"), list):
                polygons = [mask] if coco.are_numbers(mask) else mask  # some exporters leave out the outer list
                instance["mask"] = list(filter(_is_polygon, polygons))
        return _clipped(image)

    def filter_data(self) -> list[dict]:
        drop_empty = (self.filter_cfg or {}).get("filter_empty_gt") and not self.test_mode
        return [image for image in self.data_list if image["instances"] or not drop_empty]


@DATASETS.register_module()
class NamedVOCDataset(VOCDataset):
    """Takes images of any format, and refuses an object whose name is not in `metainfo["classes"]`."""

    def load_data_list(self) -> list[dict]:
        require(self.ann_file, "image list")
        require(Path(self.sub_data_root, self.img_subdir), "image folder")
        require(Path(self.sub_data_root, self.ann_subdir), "annotation folder")
        self.cat2label = {name: label for label, name in enumerate(self._metainfo["classes"])}
        try:
            lines = Path(self.ann_file).read_text(encoding="utf-8-sig").splitlines()
        except UnicodeError as error:
            raise InputError(f"The image list {self.ann_file} is not in UTF-8. Save it as that.") from error
        return [self._read(image_id) for image_id in map(str.strip, lines) if image_id]

    @cached_property
    def _image_files(self) -> dict[str, Path]:
        """Each image by its id: its path within the folder, without the extension. JPEG goes before others."""
        folder = Path(self.sub_data_root, self.img_subdir)
        files = sorted(filter(is_image_file, folder.rglob("*")), key=lambda file: file.suffix == ".jpg")
        return {file.relative_to(folder).with_suffix("").as_posix(): file for file in files}

    def _read(self, image_id: str) -> dict:
        xml = Path(self.sub_data_root, self.ann_subdir, f"{image_id}.xml")
        require(xml, "annotation file")
        if image_id not in self._image_files:
            raise InputError(f"{Path(self.sub_data_root, self.img_subdir)} has no image {image_id}.")
        path = str(self._image_files[image_id])
        try:
            root = ElementTree.parse(xml).getroot()
            width, height = (int(float(root.findtext(f"size/{side}") or 0)) for side in ("width", "height"))
            objects = [_voc_object(element, number) for number, element in enumerate(root.findall("object"), 1)]
        except (ElementTree.ParseError, LookupError, OverflowError, ValueError) as error:
            raise InputError(f"{xml} is not a VOC annotation: {error}") from error
        check_class_names((name for name, _, _ in objects), self.cat2label, f"{xml}: metainfo['classes']")
        if not (width and height):
            width, height = image_size(path)
        instances = []
        for name, box, difficult in objects:
            is_small = min(box[2] - box[0], box[3] - box[1]) < (self.bbox_min_size or 0)
            flags = {"ignore_flag": int(difficult or is_small), "crowd": False}
            instances.append({"bbox": box, "bbox_label": self.cat2label[name], **flags})
        return _clipped(
            {"img_id": image_id, "img_path": path, "height": height, "width": width, "instances": instances}
        )


def _voc_object(element: ElementTree.Element, number: int) -> tuple[str, list[float], bool]:
    """Its name, box and whether it is difficult. MMDetection's parser would cut off the coordinates' fractions."""
    try:
        x0, y0, x1, y1 = (_voc_coordinate(element, tag) for tag in ("xmin", "ymin", "xmax", "ymax"))
        if x1 < x0 or y1 < y0:
            raise ValueError("has a box whose xmax or ymax is below its xmin or ymin.")
        return element.findtext("name", "").strip(), [x0, y0, x1, y1], _flag(element.findtext("difficult"), "difficult")
    except ValueError as error:
        raise ValueError(f"object {number} {error}") from error


def _voc_coordinate(element: ElementTree.Element, tag: str) -> float:
    """VOC counts pixels from 1."""
    text = element.findtext(f"bndbox/{tag}", "")
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return int(value) - 1 if value.is_integer() else value - 1
    raise ValueError(f"has {text!r} for {tag}, which is a number.")


def _corners(bbox: list[float]) -> tuple[float, ...]:
    x, y, width, height = bbox
    return x, y, x + width, y + height


def _is_polygon(points: object) -> bool:
    return isinstance(points, list) and len(points) >= 6 and len(points) % 2 == 0


def _clipped(image: dict) -> dict:
    """Cut the boxes at the image's edges, and drop those that are left without area."""
    for instance in image["instances"]:
        x0, y0, x1, y1 = instance["bbox"]
        instance["bbox"] = [max(x0, 0), max(y0, 0), min(x1, image["width"]), min(y1, image["height"])]
    image["instances"] = [item for item in image["instances"] if all(map(gt, item["bbox"][2:], item["bbox"][:2]))]
    return image


def _flag(value: object, field: str) -> bool:
    """A yes or no, as labelling tools write it."""
    text = str(value).strip().lower()
    if text in ("0", "0.0", "false", "no", "", "none", "unspecified"):
        return False
    if text in ("1", "1.0", "true", "yes"):
        return True
    raise ValueError(f"has {value!r} for {field}, which is 0 or 1.")


def require(path: str | Path, what: str) -> None:
    if not Path(path).exists():
        raise InputError(f"The {what} {path} does not exist. Check the config's data_root, and see docs/data.md.")
