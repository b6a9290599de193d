"""Detections as a COCO data set."""

import json
from collections.abc import Sequence

from ait_osd.inference.detections import Detections
from ait_osd.masks import encode_masks


class CocoExport:
    """Collects images and their detections. All ids count from 1, and the categories follow `names`."""

    def __init__(self, names: Sequence[str]) -> None:
        self._category_ids = {name: number for number, name in enumerate(names, 1)}
        self._images: list[dict] = []
        self._annotations: list[dict] = []

    def add(self, file_name: str, found: Detections) -> None:
        image_id, (height, width) = len(self._images) + 1, found.image.shape[1:]
        self._images.append({"id": image_id, "file_name": file_name, "width": width, "height": height})
        for index, (x0, y0, x1, y1) in enumerate(found.boxes.astype(float).round(2).tolist()):
            annotation = {
                "id": len(self._annotations) + 1,
                "image_id": image_id,
                "category_id": self._category_ids[found.names[index]],
                "bbox": [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)],
                "area": round((x1 - x0) * (y1 - y0), 2),
                "iscrowd": 0,
                "score": round(float(found.scores[index]), 5),
            }
            if found.masks is not None:
                mask = found.masks[index]
                annotation |= {"segmentation": encode_masks(mask[None])[0], "area": int(mask.sum())}
            self._annotations.append(annotation)

    def to_json(self) -> str:
        categories = [{"id": number, "name": name} for name, number in self._category_ids.items()]
        return json.dumps(
            {"info": {}, "images": self._images, "categories": categories, "annotations": self._annotations}
        )
