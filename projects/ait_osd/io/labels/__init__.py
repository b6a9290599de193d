"""Readers make `Labels` from files, and writers take them."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ait_osd.structures.labels import Labels

FORMATS = {
    "coco": "detections.json",
    "coco-polygons": "detections_polygons.json",
    "yolo": "yolo",
    "voc": "voc",
    "csv": "detections.csv",
}
"""Each export's place in the output folder."""
FRAMES = "frames"
VAL_SHARE = 0.2


def names_with_objects(labels: Labels) -> list[str]:
    """The classes that there is an example of, in their order. An object that is to be ignored is no example."""
    names = set[str]()
    for found in (image.detections for file in labels.files for image in file.images):
        names.update(found[~found.ignored].names)
    return [name for name in labels.classes if name in names]
