"""A YOLO data set: a line for each object, with a box or, if there are masks, a polygon, in fractions of the image."""

from pathlib import Path

import cv2
import numpy as np
import yaml
from scipy.spatial import KDTree

from ait_osd.labelling.exports.results import Results
from ait_osd.masks import CroppedMask


def write_yolo(results: Results, root: Path) -> None:
    (root / "labels").mkdir(parents=True)
    content = {"train": "images", "val": "images", "nc": len(results.names), "names": list(results.names)}
    (root / "data.yaml").write_text(yaml.safe_dump(content, sort_keys=False), encoding="ascii")
    for stem, record in results.copy_images(root / "images"):
        with (root / f"labels/{stem}.txt").open("w") as file:
            for name, (x0, y0, x1, y1), _, mask in record.objects():
                if mask is None:
                    points = np.array([[(x0 + x1) / 2, (y0 + y1) / 2], [x1 - x0, y1 - y0]])
                elif len(points := outline(mask)) < 3:
                    points = np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])
                fractions = (points / [record.width, record.height]).ravel()
                print(results.names.index(name), *(f"{value:.6f}" for value in fractions), file=file)


def outline(mask: CroppedMask) -> np.ndarray:
    """One polygon (points, 2) for the whole mask. Its pieces are joined by bridges without width; holes are filled."""
    contours, _ = cv2.findContours(
        np.ascontiguousarray(mask.pixels, np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    if not contours:
        return np.zeros((0, 2))
    largest, *others = sorted(contours, key=cv2.contourArea, reverse=True)
    polygon = largest[:, 0]
    for piece in (contour[:, 0] for contour in others if cv2.contourArea(contour) > 0.01 * cv2.contourArea(largest)):
        distances, nearest = KDTree(polygon).query(piece)
        there, here = distances.argmin(), nearest[distances.argmin()]
        polygon = np.vstack([polygon[: here + 1], piece[there:], piece[: there + 1], polygon[here:]])
    return polygon + np.array([mask.x, mask.y])
