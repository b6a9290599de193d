"""MMDetection's COCO and VOC data sets, made to label objects by name and to say what is wrong with a file."""

import json
import math
from collections import Counter, defaultdict
from functools import cached_property
from operator import gt
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from mmdet.datasets import CocoDataset, VOCDataset

from ait_osd.errors import InputError, check_class_names
from ait_osd.files import is_image_file
from ait_osd.pictures import picture_size
from ait_osd.registry import DATASETS


def read_coco_json(path: str, keys: tuple[str, ...] = ("images", "annotations", "categories")) -> dict[str, Any]:
    """Read a COCO-format file that has at least `keys`."""
    _require(path, "annotation file")
    try:
        content = json.loads(Path(path).read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
    for key in keys:
        if not isinstance(content, dict) or key not in content:
            raise InputError(f"{path} is not in COCO format: it has no {key!r}.")
    return content


@DATASETS.register_module()
class NamedCocoDataset(CocoDataset):
    """Labels follow `metainfo["classes"]` in its own order, and default to the file's categories in order of id."""

    METAINFO: dict = {}

    def load_data_list(self) -> list[dict]:
        content = read_coco_json(self.ann_file)
        _require(self.data_prefix["img"], "image folder")
        try:
            names = {category["id"]: category["name"].strip() for category in content["categories"]}
            classes = self._metainfo.setdefault("classes", tuple(dict.fromkeys(names[key] for key in sorted(names))))
            check_class_names(classes, list(names.values()), self.ann_file)
            self.cat2label = {key: classes.index(name) for key, name in names.items() if name in classes}
            self.cat_ids = set(self.cat2label)

            annotations = defaultdict(list)
            for annotation in content["annotations"]:
                if annotation["category_id"] not in names:
                    raise InputError(f"{self.ann_file} uses category {annotation['category_id']!r} but lacks it.")
                # Some exporters leave the area out or write 0, and the stock parser then drops the object.
                annotation["area"] = annotation["bbox"][2] * annotation["bbox"][3]
                if not min(annotation["bbox"][2:]) >= 0 or not math.isfinite(sum(annotation["bbox"])):
                    raise InputError(
                        f"{self.ann_file} has the bbox {annotation['bbox']}, which is no x, y, width, height."
                    )
                annotation["iscrowd"] = _flag(annotation.get("iscrowd"), "iscrowd", self.ann_file)
                annotations[annotation["image_id"]].append(annotation)
            if repeated := [key for key, n in Counter(image["id"] for image in content["images"]).items() if n > 1]:
                raise InputError(f"{self.ann_file} gives several images the id {repeated[0]!r}.")
            images = [
                self.parse_data_info(
                    {"raw_img_info": image | {"img_id": image["id"]}, "raw_ann_info": annotations.pop(image["id"], [])}
                )
                for image in content["images"]
            ]
        except KeyError as error:
            raise InputError(f"{self.ann_file} is not in COCO format: an entry has no {error}.") from error
        except InputError:
            raise
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            raise InputError(
                f"{self.ann_file} is not in COCO format: names must be text, sizes numbers and a bbox four numbers."
            ) from error
        if annotations:
            raise InputError(f"{self.ann_file} has objects in image {next(iter(annotations))!r} but lacks that image.")
        return images

    def parse_data_info(self, raw_data_info: dict) -> dict:
        image = super().parse_data_info(raw_data_info)
        image |= {side: round(image[side]) for side in ("width", "height")}  # some exporters write 640.0
        for instance in image["instances"]:
            instance["crowd"] = bool(instance["ignore_flag"])
            if isinstance(polygons := instance.get("mask"), list):
                instance["mask"] = [points for points in polygons if len(points) >= 6 and len(points) % 2 == 0]
        return _clipped(image)

    def filter_data(self) -> list[dict]:
        drop_empty = (self.filter_cfg or {}).get("filter_empty_gt") and not self.test_mode
        return [image for image in self.data_list if image["instances"] or not drop_empty]


@DATASETS.register_module()
class NamedVOCDataset(VOCDataset):
    """Takes images of any format, and refuses an object whose name is not in `metainfo["classes"]`."""

    def load_data_list(self) -> list[dict]:
        _require(self.ann_file, "image list")
        _require(Path(self.sub_data_root, self.img_subdir), "image folder")
        _require(Path(self.sub_data_root, self.ann_subdir), "annotation folder")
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
        _require(xml, "annotation file")
        if image_id not in self._image_files:
            raise InputError(f"{Path(self.sub_data_root, self.img_subdir)} has no image {image_id}.")
        path = str(self._image_files[image_id])
        try:
            root = ElementTree.parse(xml).getroot()
            width, height = (int(float(root.findtext(f"size/{side}") or 0)) for side in ("width", "height"))
            names = root.findall("object/name")
            for name in names:
                name.text = (name.text or "").strip()
            for difficult in root.findall("object/difficult"):
                difficult.text = str(int(_flag(difficult.text, "difficult", xml)))
            instances = self._parse_instance_info(root, minus_one=True)
        except InputError:
            raise
        except (ElementTree.ParseError, AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
            raise InputError(f"{xml} is not a VOC annotation: {error}") from error
        check_class_names((name.text or "" for name in names), self.cat2label, f"{xml}: metainfo['classes']")
        if not (width and height):
            width, height = picture_size(path)
        if any(x1 < x0 or y1 < y0 for x0, y0, x1, y1 in (instance["bbox"] for instance in instances)):
            raise InputError(f"{xml} has a box whose xmax or ymax is below its xmin or ymin.")
        instances = [instance | {"crowd": False} for instance in instances]
        return _clipped(
            {"img_id": image_id, "img_path": path, "height": height, "width": width, "instances": instances}
        )


def _clipped(image: dict) -> dict:
    """Cut the boxes at the image's edges, and drop those that are left without area."""
    for instance in image["instances"]:
        x0, y0, x1, y1 = instance["bbox"]
        instance["bbox"] = [max(x0, 0), max(y0, 0), min(x1, image["width"]), min(y1, image["height"])]
    image["instances"] = [item for item in image["instances"] if all(map(gt, item["bbox"][2:], item["bbox"][:2]))]
    return image


def _flag(value: object, field: str, file: str | Path) -> bool:
    """A yes or no, as labelling tools write it."""
    text = str(value).strip().lower()
    if text in ("0", "0.0", "false", "no", "", "none", "unspecified"):
        return False
    if text in ("1", "1.0", "true", "yes"):
        return True
    raise InputError(f"{file} has {value!r} for {field}, which is 0 or 1.")


def _require(path: str | Path, what: str) -> None:
    if not Path(path).exists():
        raise InputError(f"The {what} {path} does not exist. Check the config's data_root, and see docs/data.md.")
