"""A COCO data set. All ids count from 1, and the categories follow the order of the queries."""

import json
import os
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import count
from pathlib import Path

from ait_osd.io.labels import FORMATS, FRAMES
from ait_osd.structures.masks import CroppedMask
from .export import Export
from .images import frame_name
from .polygons import pieces

_Encoder = Callable[[CroppedMask, tuple[int, int]], dict | list]


def write_coco(export: Export) -> None:
    _write(export, FORMATS["coco"], lambda mask, size: mask.rle(*size[::-1]))


def write_coco_polygons(export: Export) -> None:
    """Label Studio's importer reads every `segmentation` as a list of polygons."""
    _write(export, FORMATS["coco-polygons"], lambda mask, _: [part.ravel().tolist() for part in pieces(mask)])


def _write(export: Export, name: str, encode: _Encoder) -> None:
    categories = ({"id": number, "name": name} for number, name in enumerate(export.labels.classes, 1))
    with export.ledger.write(name) as staged, staged.open("w", encoding="ascii") as file:
        file.write('{"info": {}, "licenses": []')  # some versions of CVAT's importer need both
        for key, entries in (
            ("images", _images(export, export.ledger.root / FRAMES)),
            ("categories", categories),
            ("annotations", _objects(export, encode)),
        ):
            file.write(f',\n"{key}": [')
            file.writelines(f"{',' if index else ''}\n{json.dumps(entry)}" for index, entry in enumerate(entries))
            file.write("]")
        file.write("}\n")


def _images(export: Export, frames: Path) -> Iterator[dict]:
    """A `file_name` is a path from the sources' root. That of a frame leads to a file only if the frames were saved."""
    for number, (file, image) in enumerate(export.images(), 1):
        (width, height), truncated = image.detections.size, image.detections.truncated
        entry = {"id": number, "file_name": file.name, "width": width, "height": height}
        if image.frame is not None:
            name = frame_name(file, image)
            if export.save_frames:
                name = Path(os.path.relpath((frames / name).resolve(), export.labels.root.resolve())).as_posix()
            entry |= {"file_name": name, "video": file.name, "frame": image.frame, "time": image.time}
        yield entry | ({"truncated": truncated} if truncated else {})


def _objects(export: Export, encode: _Encoder) -> Iterator[dict]:
    numbers = count(1)
    for image_id, (file, image) in enumerate(export.images(), 1):
        with export.skipped.on_failure(file, "export"):
            found = image.detections
            for (class_id, (x0, y0, x1, y1), score, _, mask), ignored in zip(found.rows(), found.ignored, strict=True):
                yield {
                    "id": next(numbers),
                    "image_id": image_id,
                    "category_id": class_id + 1,
                    "bbox": [x0, y0, _length(x0, x1), _length(y0, y1)],
                    "area": int(mask.pixels.sum()) if mask else round((x1 - x0) * (y1 - y0), 2),
                    "iscrowd": int(ignored),
                    "score": score,
                    "segmentation": encode(mask, found.size) if mask else [],  # CVAT needs the key
                }


def _length(start: float, stop: float) -> float:
    """In decimal, where 0.3 - 0.1 is 0.2."""
    return float(Decimal(str(stop)) - Decimal(str(start)))
