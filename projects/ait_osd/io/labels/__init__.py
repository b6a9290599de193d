"""Readers make `Labels` from files, and writers take them."""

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
