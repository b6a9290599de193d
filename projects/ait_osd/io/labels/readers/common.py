"""What COCO and VOC files have in common."""

from dataclasses import replace
from pathlib import Path

from ait_osd.errors import InputError
from ait_osd.structures.detections import Detections


def clipped(found: Detections) -> Detections:
    """Cut the boxes at the image's edges, and drop those that are left without area."""
    boxes = found.boxes.clip(0, found.size * 2)
    return replace(found, boxes=boxes)[(boxes[:, 2:] > boxes[:, :2]).all(1)]


def parse_flag(value: object, field: str) -> bool:
    """A yes or no, as labelling tools write it."""
    text = str(value).strip().lower()
    if text in ("0", "0.0", "false", "no", "", "none", "unspecified"):
        return False
    if text in ("1", "1.0", "true", "yes"):
        return True
    raise ValueError(f"has {value!r} for {field}, which is 0 or 1.")


def require(path: str | Path, what: str) -> None:
    if not Path(path).exists():
        raise InputError(f"The {what} {path} does not exist. Check the config's data_root, and see docs/data.md.")
