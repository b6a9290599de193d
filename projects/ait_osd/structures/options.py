"""The options of a labelling run, which the command and `ait_osd.label` share."""

from collections.abc import Sequence
from dataclasses import dataclass

from ait_osd.errors import InputError

FORMATS = {
    "coco": "detections.json",
    "coco-polygons": "detections_polygons.json",
    "yolo": "yolo",
    "voc": "voc",
    "csv": "detections.csv",
}
"""Each export's place in the output folder."""
SMALLEST_TILE = 64


@dataclass(frozen=True)
class Options:
    """The first five are those of `OneShotInferencer.detect`.

    Attributes:
        formats: Which exports to write. COCO is always written, and with `masks` also in polygons.
        draw: Write each picture or video with its detections drawn on it.
        every: Search every so many frames of a video.
        save_frames: Write those frames as pictures, so that the COCO export can be trained on.
        val_share: The share of the sources that the YOLO and VOC exports set aside for validation.
    """

    threshold: float | None = None
    masks: bool = False
    multi_label: bool = False
    max_detections: int = 100
    tile: int | None = None
    formats: Sequence[str] = ()
    draw: bool = True
    every: int = 1
    save_frames: bool = False
    val_share: float = 0.2

    def __post_init__(self) -> None:
        check_options(self.max_detections, self.tile)
        if self.every < 1:
            raise InputError(f"`every` must be at least 1, not {self.every}.")
        if not 0 <= self.val_share < 1:
            raise InputError(f"The share for validation must be at least 0 and below 1, not {self.val_share}.")
        if not {*self.formats} <= FORMATS.keys():
            raise InputError(f"`formats` is a list of any of {', '.join(FORMATS)}, not {self.formats!r}.")


def check_options(max_detections: int = 1, tile: int | None = None) -> None:
    if max_detections < 1:
        raise InputError(f"The limit on detections must be at least 1, not {max_detections}.")
    if tile and tile < SMALLEST_TILE:
        raise InputError(f"A tile is at least {SMALLEST_TILE} pixels, or 0 for no tiling, not {tile}.")
