"""Labels as lines of JSON, one for each image or frame, which take little memory and can be appended to a file."""

import json
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ait_osd.structures.detections import Detections
from ait_osd.structures.labels import ImageLabels
from ait_osd.structures.masks import CroppedMask


def to_record(image: ImageLabels) -> str:
    found = image.detections.rounded()
    record = {key: getattr(found, key).tolist() for key in ("boxes", "scores", "class_ids", "given")}
    masks = None if found.cropped_masks is None else [mask.to_json() for mask in found.cropped_masks]
    record |= {"size": found.size, "masks": masks, "truncated": found.truncated, "best_rejected": found.best_rejected}
    record["ignored"] = np.flatnonzero(found.ignored).tolist()
    return json.dumps(record | {"frame": image.frame, "time": image.time}) + "\n"


@dataclass
class Records:
    """The `ImageLabels` in a file of such `lines`, or in a list of them."""

    lines: Path | list[str]
    classes: Sequence[str]

    def __iter__(self) -> Iterator[ImageLabels]:
        with self.lines.open() if isinstance(self.lines, Path) else nullcontext(self.lines) as lines:
            for record in map(json.loads, lines):
                found = replace(
                    Detections.labelled(record["boxes"], record["class_ids"], self.classes, tuple(record["size"])),
                    scores=np.array(record["scores"], float),
                    given=np.array(record["given"], bool),
                    cropped_masks=record["masks"] and list(map(CroppedMask.from_json, record["masks"])),
                    truncated=tuple(record["truncated"]),
                    best_rejected=record.get("best_rejected", {}),
                )
                yield ImageLabels(found.ignoring(record.get("ignored", ())), record["frame"], record["time"])
