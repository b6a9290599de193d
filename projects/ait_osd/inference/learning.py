"""From fully labelled images to queries."""

import random
from collections import defaultdict
from pathlib import Path
from typing import Any

from ait_osd.io.files import path_digest
from ait_osd.io.images.tensors import image_digest, read_image
from ait_osd.structures.boxes import Box
from ait_osd.structures.labels import Labels
from ait_osd.structures.query import Origin, Query

_EXAMPLES = 8


def learn(finder: Any, labels: Labels, tile: int | None) -> list[Query]:
    boxes: dict[str, list[tuple[Path, Box]]] = defaultdict(list)
    origins: dict[str, list[Origin]] = defaultdict(list)
    for file in labels.files:
        [(found, _, _)], picture, source = file.images, image_digest(read_image(file.path)), path_digest(file.path)
        for name, box in zip(found.names, map(tuple, found.boxes.tolist()), strict=True):
            boxes[name].append((file.path, box))
            origins[name].append(Origin(picture, box, False, source))
        for name in labels.classes:
            origins[name].append(Origin(picture, None, False, source, complete=True))
    queries = []
    for name in (name for name in labels.classes if name in boxes):
        chosen = random.Random(0).sample(boxes[name], min(len(boxes[name]), _EXAMPLES))
        positives = tuple(finder.encode(path, box).positives[0] for path, box in chosen)
        queries.append(Query(name, positives, (), tuple(origins[name])))
    return queries
