"""The export formats. Each is a function that writes `Results` through a `Ledger`, one image at a time."""

from collections.abc import Sequence

from ait_osd.io.ledger import Ledger
from ait_osd.labelling.exports.coco import write_coco, write_coco_polygons
from ait_osd.labelling.exports.images import write_frames
from ait_osd.labelling.exports.results import Results
from ait_osd.labelling.exports.table import write_csv
from ait_osd.labelling.exports.voc import write_voc
from ait_osd.labelling.exports.yolo import write_yolo

__all__ = ["Results", "export"]

_WRITERS = {
    "coco": write_coco,
    "coco-polygons": write_coco_polygons,
    "yolo": write_yolo,
    "voc": write_voc,
    "csv": write_csv,
}


def export(results: Results, formats: Sequence[str], ledger: Ledger) -> set[str]:
    """Write the exports, and return the names of their files. A source that fails in one is left out of all."""
    while True:
        ledger.wanted.clear()
        results.skip_changed()
        skipped = len(results.skipped)
        if results.save_frames:
            write_frames(results, ledger)
        for name in formats:
            _WRITERS[name](results, ledger)
        results.skip_changed()
        if len(results.skipped) == skipped:
            return set(ledger.wanted)
