"""The benchmark's data: for each set, images to learn from, query boxes in those, and images to search."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ait_osd import Detections, read_labels
from ait_osd.io.labels.readers import coco_entries as coco
from ait_osd.io.labels.readers.common import read_lines
from ait_osd.structures.labels import FileLabels, ImageLabels, Labels

EVALUATION = "chess", "pcb", "satellite", "drone-cars", "clash", "drinks", "pills", "colonies"
TRAINING = "bolts", "football", "litter", "road-signs", "safety", "ui-sketch"
BCCD, VOC, VOC_TUNE = "bccd", "voc", "voc-tune"
_VOC_LISTS = {VOC: "osd_val.txt", VOC_TUNE: "osd_tune.txt"}
_VOC_CLASSES = ["cow", "sheep", "cat", "aeroplane"]  # never queries in the matcher's training
# Those of the evaluation sets, which the other sets are cut down to.
EXAMPLE_IMAGES, TEST_IMAGES, _CLASSES, _QUERIES_PER_CLASS = 8, 20, 4, 2


class QueryBox(NamedTuple):
    name: str
    image: Path
    box: list[float]


class FieldSet(NamedTuple):
    examples: Labels
    queries: list[QueryBox]
    test: Sequence[FileLabels]


def load_set(name: str, data: Path) -> FieldSet:
    if name == BCCD:
        labels = read_labels(data / BCCD)
        held_out = set(read_lines(data / BCCD / "ImageSets/Main/test.txt"))
        return _split(labels, held_out={file.path for file in labels.files if file.id in held_out})
    if name in _VOC_LISTS:
        labels = read_labels(folder := data / "VOCdevkit/VOC2007")
        listed = set(read_lines(folder / "ImageSets/Main" / _VOC_LISTS[name]))
        return _split(labels._replace(files=[file for file in labels.files if file.id in listed]), _VOC_CLASSES)
    folder = data / "field" / name
    if name in TRAINING:
        return _split(read_labels(folder / "train.json"))
    examples = read_labels(folder / "examples.json")
    return FieldSet(examples, _read_pool(folder / "queries.json", examples), read_labels(folder / "test.json").files)


def _read_pool(path: Path, examples: Labels) -> list[QueryBox]:
    file = coco.CocoFile(str(path), ("annotations", "categories"))
    names, images = file.category_names(), {each.id: each for each in examples.files}

    def query(entry: dict) -> QueryBox:
        (x, y, width, height), image = coco.bbox(entry), images[entry["image_id"]]
        box = np.clip([x, y, x + width, y + height], 0, truth_of(image).size * 2)
        return QueryBox(coco.category(entry, names), image.path, box.tolist())

    return file.parse("annotations", query)


def _split(labels: Labels, classes: list[str] | None = None, held_out: set[Path] | None = None) -> FieldSet:
    """`classes`, or the commonest, take turns to choose an example image. Test images are others, or `held_out`."""
    counts = Counter(name for file in labels.files for name in truth_of(file).names)
    classes, draw = classes or [name for name, _ in counts.most_common(_CLASSES)], random.Random(0)
    files = [file for file in (_with_classes(file, classes) for file in labels.files) if len(truth_of(file))]
    draw.shuffle(files)

    pool = {file.path: file for file in files if file.path not in (held_out or ())}
    holding = ([path for path in pool if name in truth_of(pool[path]).names] for name in classes)
    chosen = list(dict.fromkeys(filter(None, chain(*zip_longest(*holding)))))[:EXAMPLE_IMAGES]
    test = [file for file in files if (file.path in held_out if held_out else file.path not in chosen)]

    queries = []
    for class_id, name in enumerate(classes):
        truths = ((path, truth_of(pool[path])) for path in chosen)
        boxes = [
            QueryBox(name, path, box)
            for path, found in truths
            for box in found.boxes[found.class_ids == class_id].tolist()
        ]
        queries += draw.sample(boxes, min(len(boxes), _QUERIES_PER_CLASS))
    return FieldSet(Labels(classes, [pool[path] for path in chosen], labels.root), queries, test[:TEST_IMAGES])


def _with_classes(file: FileLabels, classes: list[str]) -> FileLabels:
    """Objects of the other classes stay in the picture, unlabelled."""
    found = truth_of(file)[np.isin(truth_of(file).names, classes)]
    class_ids = np.array([classes.index(name) for name in found.names], int)
    return file._replace(images=[ImageLabels(replace(found, classes=classes, class_ids=class_ids))])


def truth_of(file: FileLabels) -> Detections:
    [(found, _, _)] = file.images
    return found
