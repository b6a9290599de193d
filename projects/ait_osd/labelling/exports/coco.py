"""A COCO data set. All ids count from 1, and the categories follow the order of the queries."""

import json
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from ait_osd.labelling.exports.results import Results


def write_coco(results: Results, path: Path) -> None:
    categories = ({"id": number, "name": name} for number, name in enumerate(results.names, 1))
    with path.open("w", encoding="ascii") as file:
        file.write('{"info": {}')
        for key, entries in (
            ("images", _images(results)),
            ("categories", categories),
            ("annotations", _objects(results)),
        ):
            file.write(f',\n"{key}": [')
            file.writelines(f"{',' * bool(index)}\n{json.dumps(entry)}" for index, entry in enumerate(entries))
            file.write("]")
        file.write("}\n")


def _images(results: Results) -> Iterator[dict]:
    for number, (source, record) in enumerate(results.records(), 1):
        image = {"id": number, "file_name": results.file_name(source, record)}
        image |= {"width": record.width, "height": record.height}
        if record.frame is not None:
            image |= {"video": source.name, "frame": record.frame, "time": record.time}
        yield image | ({"truncated": record.truncated} if record.truncated else {})


def _objects(results: Results) -> Iterator[dict]:
    categories, numbers = {name: number for number, name in enumerate(results.names, 1)}, count(1)
    for image, (_, record) in enumerate(results.records(), 1):
        for name, (x0, y0, x1, y1), score, mask in record.objects():
            annotation = {
                "id": next(numbers),
                "image_id": image,
                "category_id": categories[name],
                "bbox": [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)],
                "area": round((x1 - x0) * (y1 - y0), 2),
                "iscrowd": 0,
                "score": score,
            }
            if mask:
                annotation |= {"segmentation": mask.rle(record.height, record.width), "area": int(mask.pixels.sum())}
            yield annotation
