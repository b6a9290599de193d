"""A COCO data set. All ids count from 1, and the categories follow the order of the queries."""

import json
import os
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import count
from pathlib import Path

from ait_osd.io.ledger import Ledger
from ait_osd.labelling.exports.images import frame_name
from ait_osd.labelling.exports.polygons import pieces
from ait_osd.labelling.exports.results import Results
from ait_osd.labelling.journal import Record
from ait_osd.labelling.output import FRAMES
from ait_osd.structures.masks import CroppedMask
from ait_osd.structures.options import FORMATS

_Encoder = Callable[[CroppedMask, Record], dict | list]


def write_coco(results: Results, ledger: Ledger) -> None:
    _write(results, ledger, FORMATS["coco"], lambda mask, record: mask.rle(record.height, record.width))


def write_coco_polygons(results: Results, ledger: Ledger) -> None:
    """Label Studio's importer reads every `segmentation` as a list of polygons."""
    _write(results, ledger, FORMATS["coco-polygons"], lambda mask, _: [part.ravel().tolist() for part in pieces(mask)])


def _write(results: Results, ledger: Ledger, name: str, encode: _Encoder) -> None:
    categories = ({"id": number, "name": name} for number, name in enumerate(results.names, 1))
    with ledger.write(name) as staged, staged.open("w", encoding="ascii") as file:
        file.write('{"info": {}, "licenses": []')  # some versions of CVAT's importer need both
        for key, entries in (
            ("images", _images(results, ledger.root / FRAMES)),
            ("categories", categories),
            ("annotations", _objects(results, encode)),
        ):
            file.write(f',\n"{key}": [')
            file.writelines(f"{',' if index else ''}\n{json.dumps(entry)}" for index, entry in enumerate(entries))
            file.write("]")
        file.write("}\n")


def _images(results: Results, frames: Path) -> Iterator[dict]:
    """A `file_name` is a path from the sources' root. That of a frame leads to a file only if the frames were saved."""
    for number, (source, record) in enumerate(results.records(), 1):
        image = {"id": number, "file_name": source.name, "width": record.width, "height": record.height}
        if record.frame is not None:
            name = frame_name(source, record)
            if results.save_frames:
                name = Path(os.path.relpath((frames / name).resolve(), results.root.resolve())).as_posix()
            image |= {"file_name": name, "video": source.name, "frame": record.frame, "time": record.time}
        yield image | ({"truncated": record.truncated} if record.truncated else {})


def _objects(results: Results, encode: _Encoder) -> Iterator[dict]:
    categories, numbers = {name: number for number, name in enumerate(results.names, 1)}, count(1)
    for image, (source, record) in enumerate(results.records(), 1):
        with results.skipped.on_failure(source, "export"):
            for name, (x0, y0, x1, y1), score, mask in record.objects():
                yield {
                    "id": next(numbers),
                    "image_id": image,
                    "category_id": categories[name],
                    "bbox": [x0, y0, _length(x0, x1), _length(y0, y1)],
                    "area": int(mask.pixels.sum()) if mask else round((x1 - x0) * (y1 - y0), 2),
                    "iscrowd": 0,
                    "score": score,
                    "segmentation": encode(mask, record) if mask else [],  # CVAT's importer needs the key
                }


def _length(start: float, stop: float) -> float:
    """In decimal, where 0.3 - 0.1 is 0.2."""
    return float(Decimal(str(stop)) - Decimal(str(start)))
