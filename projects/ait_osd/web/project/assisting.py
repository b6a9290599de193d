"""What the model does for one photo on request. These functions run on the searcher's thread."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ait_osd.errors import InputError
from ait_osd.inference.pointing import box_at_point
from ait_osd.structures.masks import CroppedMask
from ait_osd.structures.query import Origin, Query
from ait_osd.web.photo import Photo
from ait_osd.web.searcher import Searcher
from .records import Box, inside
from .requests import Click

_EVERYTHING = {"threshold": 0, "multi_label": True, "max_detections": 10_000}
_PATCH = 1 / 16  # of the photo's longer side: how far around a click the example for an unknown object reaches


def box_at(searcher: Searcher, queries: Sequence[Query], photo: Photo, click: Click) -> list[float]:
    """The box of the object under a click: the best candidate there for that name, or for any, or for those pixels."""
    point, reach = np.array(click.point), max(photo.size) * _PATCH

    def best(asked: Sequence[Query]) -> list[float] | None:
        if not asked:
            return None
        found = searcher.detect(
            photo, [replace(query, origins=(), templates=()) for query in asked], _EVERYTHING
        ).rounded()
        return (box := box_at_point(found, click.point)) and list(inside(box, photo.size))

    box = best([query for query in queries if query.name == click.name]) or best(queries)
    patch = inside([*(point - reach), *(point + reach)], photo.size)
    if not (box := box or best([searcher.example(photo, patch, click.name)])):
        raise InputError("The model sees no object there. Drag a box around it.")
    return box


def masks_for(searcher: Searcher, queries: Sequence[Query], photo: Photo, boxes: Sequence[Box]) -> list[CroppedMask]:
    """One for each of `boxes`. The model takes them as given, and as all that there is."""
    if not boxes:
        return []
    picture, known, asked = searcher.encoded(photo).digest, {query.name: query for query in queries}, []
    for name in dict.fromkeys(box.name for box in boxes):
        own = [inside(box.box, photo.size) for box in boxes if box.name == name]
        origins = Origin(picture, None, False, complete=True), *(Origin(picture, box, False) for box in own)
        asked.append(replace(known.get(name) or searcher.example(photo, own[0], name), origins=origins))
    found = searcher.detect(photo, asked, {"masks": True})
    masks = {(found.classes[label], tuple(box)): mask for label, box, _, _, mask in found.rows() if mask}
    return [masks[box.name, inside(box.box, photo.size)] for box in boxes]
