"""Masks as polygons, each (points, 2) in pixels of the image. Holes are filled, and specks left out."""

from collections.abc import Sequence

import cv2
import numpy as np

from ait_osd.structures.masks import CroppedMask

_TOLERANCE = 0.99  # pixels: enough to straighten a staircase of any slope, and too little to lose a row
_SPECK = 0.01  # of the largest piece's area


def pieces(mask: CroppedMask) -> list[np.ndarray]:
    """A polygon for each piece of the mask, along the outer edges of its pixels, as COCO's are."""
    polygons = []
    for contour in _contours(mask.pixels.repeat(2, 0).repeat(2, 1)):
        corners = (contour + 1) // 2  # at twice the size, the outermost pixels each touch one corner of a real one
        simple = cv2.approxPolyDP(corners, _TOLERANCE, closed=True)
        polygons.append((simple if len(simple) > 3 else corners)[:, 0] + np.array([mask.x, mask.y]))
    return polygons


def outline(mask: CroppedMask) -> np.ndarray:
    """One polygon for the whole mask. Its pieces are joined by lines of zero width."""
    from scipy.spatial import KDTree  # slow to import

    if not (contours := _contours(mask.pixels)):
        return np.zeros((0, 2))
    polygon, *others = (contour[:, 0] for contour in contours)
    for piece in others:
        distances, nearest = KDTree(polygon).query(piece)
        there, here = distances.argmin(), nearest[distances.argmin()]
        polygon = np.vstack([polygon[: here + 1], piece[there:], piece[: there + 1], polygon[here:]])
    return polygon + np.array([mask.x, mask.y])


def spanning(polygon: np.ndarray, box: Sequence[float]) -> np.ndarray:
    """The polygon with exactly `box` as its bounds: cut off there, and joined to each side by a line of zero width."""
    polygon = polygon.astype(float).clip(box[:2], box[2:])
    for side, edge in enumerate(box):
        axis = side % 2
        nearest = np.abs(polygon[:, axis] - edge).argmin()
        if polygon[nearest, axis] != edge:
            tip = polygon[nearest].copy()
            tip[axis] = edge
            polygon = np.vstack([polygon[: nearest + 1], tip, polygon[nearest:]])
    return polygon


def _contours(pixels: np.ndarray) -> list[np.ndarray]:
    """The outer borders, largest first."""
    found, _ = cv2.findContours(np.ascontiguousarray(pixels, np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    contours = sorted(found, key=cv2.contourArea, reverse=True)
    return contours[:1] + [
        other for other in contours[1:] if cv2.contourArea(other) > _SPECK * cv2.contourArea(contours[0])
    ]
