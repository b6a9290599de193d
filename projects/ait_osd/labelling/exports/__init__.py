"""The export formats. Each is a function that writes `Results` to a path, one image at a time."""

from ait_osd.labelling.exports.coco import write_coco
from ait_osd.labelling.exports.results import Results
from ait_osd.labelling.exports.table import write_csv
from ait_osd.labelling.exports.voc import write_voc
from ait_osd.labelling.exports.yolo import write_yolo

WRITERS = {"coco": write_coco, "yolo": write_yolo, "voc": write_voc, "csv": write_csv}

__all__ = ["WRITERS", "Results"]
