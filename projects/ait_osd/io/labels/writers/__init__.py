"""The export formats. Each is a function that writes an `Export`, one image at a time."""

from collections.abc import Sequence

from .coco import write_coco, write_coco_polygons
from .export import Export
from .images import write_frames
from .table import write_csv
from .voc import write_voc
from .yolo import write_yolo

_WRITERS = {
    "coco": write_coco,
    "coco-polygons": write_coco_polygons,
    "yolo": write_yolo,
    "voc": write_voc,
    "csv": write_csv,
}


def write_labels(export: Export, formats: Sequence[str]) -> set[str]:
    """Write the exports, and return the names of their files. A file that fails in one is left out of all."""
    while True:
        export.ledger.wanted.clear()
        export.skip_changed()
        skipped = len(export.skipped)
        if export.save_frames:
            write_frames(export)
        for name in formats:
            _WRITERS[name](export)
        export.skip_changed()
        if len(export.skipped) == skipped:
            return set(export.ledger.wanted)
