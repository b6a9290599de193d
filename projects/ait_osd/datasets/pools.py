"""The examples that queries are drawn from: one ordered pool for each class."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from ait_osd.errors import check_class_names
from ait_osd.io.images.tensors import read_image
from ait_osd.io.labels.readers import coco_entries as coco
from ait_osd.io.labels.readers.common import require
from ait_osd.structures.boxes import Box
from ait_osd.structures.query import Patch

_Entry = tuple[int, int, Sequence[float]]  # label, image index, box


class Example(NamedTuple):
    """An annotated object that serves as a query."""

    path: str
    box: Box

    def load(self) -> Patch:
        return Patch(read_image(self.path), self.box)


class Pool(Sequence[Example]):
    """One class's examples, in an array, which loader workers share instead of copying."""

    def __init__(self, paths: np.ndarray, rows: np.ndarray) -> None:
        self._paths, self._rows = paths, rows  # each row: an index into `paths`, and a box

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> Example:  # type: ignore[override]
        image, x0, y0, x1, y1 = self._rows[index].tolist()
        return Example(self._paths[int(image)], (x0, y0, x1, y1))

    def outside(self, path: str) -> Pool:
        """The examples in other images than `path`."""
        return Pool(self._paths, self._rows[self._paths[self._rows[:, 0].astype(int)] != path])

    def sample(self, count: int, seed: str) -> Pool:
        """At most `count` examples."""
        return Pool(self._paths, self._rows[random.Random(seed).sample(range(len(self)), min(count, len(self)))])


def build_pools(
    images: Sequence[dict],
    classes: Sequence[str],
    min_side: float = 1,
    min_area: float = 1,
    file: str | None = None,
    per_class: int | None = None,
) -> dict[int, Pool]:
    """Pool, by label, the objects that are no crowd and large enough, or else exactly those listed in `file`.

    `file` is in COCO format, for instance a filtered copy of the annotations. The order is that of the images and
    then of their objects, or that of `file`. A class without an example has no pool. `per_class` keeps a seeded
    sample of each pool, which bounds the number of queries to encode.
    """
    entries = _listed(file, images, classes) if file else _large_enough(images, min_side, min_area)
    rows = defaultdict(list)
    for label, image, box in entries:
        rows[label].append((image, *box))
    paths = np.array([image["img_path"] for image in images], dtype=object)
    pools = {label: Pool(paths, np.array(rows[label])) for label in sorted(rows)}
    return {label: pool.sample(per_class, classes[label]) for label, pool in pools.items()} if per_class else pools


def _large_enough(images: Iterable[dict], min_side: float, min_area: float) -> Iterator[_Entry]:
    for index, image in enumerate(images):
        for instance in image["instances"]:
            x0, y0, x1, y1 = instance["bbox"]
            eligible = instance.get("eligible", not instance["crowd"])
            if eligible and min(x1 - x0, y1 - y0) >= min_side and (x1 - x0) * (y1 - y0) >= min_area:
                yield instance["bbox_label"], index, instance["bbox"]


def _listed(path: str, images: Sequence[dict], classes: Sequence[str]) -> Iterator[_Entry]:
    require(path, "query pool")
    file = coco.CocoFile(path, sections=("annotations", "categories"))
    # An accent may be stored as a character of its own in one file and not in the other.
    names = {key: normalize("NFC", name) for key, name in file.category_names().items()}
    labels = {normalize("NFC", name): label for label, name in enumerate(classes)}
    check_class_names(names.values(), labels, f"The data set that {path} belongs to")
    indices = {str(image["img_id"]): index for index, image in enumerate(images)}

    def entry(annotation: dict) -> _Entry | None:
        label, (x, y, width, height) = labels[coco.category(annotation, names)], coco.bbox(annotation)
        index = indices.get(str(coco.identifier(annotation, "image_id")))
        if index is None:  # a pool may cover more than is in use, as when strict mode drops images
            return None
        right, bottom = images[index]["width"], images[index]["height"]
        x0, y0, x1, y1 = max(x, 0), max(y, 0), min(x + width, right), min(y + height, bottom)
        if min(x1 - x0, y1 - y0) < 1:
            raise ValueError(f"has the bbox {annotation['bbox']}, which holds no pixel of its {right}x{bottom} image.")
        return label, index, (x0, y0, x1, y1)

    return filter(None, file.parse("annotations", entry))
