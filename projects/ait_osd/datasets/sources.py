"""MMDetection's COCO and VOC data sets, filled by our readers, which label objects by name."""

from collections.abc import Callable, Iterator
from pathlib import Path

from mmdet.datasets import CocoDataset, VOCDataset

from ait_osd.errors import check_class_names
from ait_osd.io.labels.readers.coco import read_coco
from ait_osd.io.labels.readers.voc import read_voc
from ait_osd.registry import DATASETS
from ait_osd.structures.detections import Detections
from ait_osd.structures.labels import FileLabels


@DATASETS.register_module()
class NamedCocoDataset(CocoDataset):
    """Labels follow `metainfo["classes"]` in its own order, and default to the file's categories in order of id."""

    METAINFO: dict = {}

    def load_data_list(self) -> list[dict]:
        labels = read_coco(self.ann_file, Path(self.data_prefix["img"]))
        classes = self._metainfo.setdefault("classes", labels.classes)
        check_class_names(classes, labels.classes, self.ann_file)
        self.cat2label = {name: label for label, name in enumerate(classes)}
        return [_data_info(file, self._instances) for file in labels.files]

    def _instances(self, found: Detections) -> Iterator[dict]:
        extra = (found.extra[key].tolist() for key in ("crowd", "area", "segmentation"))
        for name, box, crowd, area, mask in zip(found.names, found.boxes.tolist(), *extra, strict=True):
            if name in self.cat2label:
                flags = {"ignore_flag": int(crowd), "crowd": crowd} | ({} if mask is None else {"mask": mask})
                yield {"bbox": box, "bbox_label": self.cat2label[name], "area": area, **flags}

    def filter_data(self) -> list[dict]:
        drop_empty = (self.filter_cfg or {}).get("filter_empty_gt") and not self.test_mode
        return [image for image in self.data_list if image["instances"] or not drop_empty]


@DATASETS.register_module()
class NamedVOCDataset(VOCDataset):
    """Takes images of any format, and refuses an object whose name is not in `metainfo["classes"]`."""

    def load_data_list(self) -> list[dict]:
        images, annotations = (Path(self.sub_data_root, folder) for folder in (self.img_subdir, self.ann_subdir))
        labels = read_voc(self.ann_file, images, annotations, self._metainfo["classes"])
        return [_data_info(file, self._instances) for file in labels.files]

    def _instances(self, found: Detections) -> Iterator[dict]:
        for (label, box, *_), difficult in zip(found.rows(), found.extra["difficult"], strict=True):
            is_small = min(box[2] - box[0], box[3] - box[1]) < (self.bbox_min_size or 0)
            yield {"bbox": box, "bbox_label": label, "ignore_flag": int(difficult or is_small), "crowd": False}


def _data_info(file: FileLabels, instances: Callable[[Detections], Iterator[dict]]) -> dict:
    [(found, _, _)] = file.images
    size = dict(zip(("width", "height"), found.size, strict=True))
    return {"img_id": file.id, "img_path": str(file.path), **size, "instances": list(instances(found))}
