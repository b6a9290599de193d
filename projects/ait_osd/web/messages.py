"""The JSON in answers. It is ASCII, so that a file name in any encoding gets through."""

import json
from collections.abc import AsyncIterable

import cv2
import numpy as np
from starlette.responses import StreamingResponse

from ait_osd.errors import InputError
from ait_osd.structures.detections import Detections
from ait_osd.structures.masks import CroppedMask
from .photo import Photo


def line(content: dict) -> str:
    return json.dumps(content, separators=(",", ":")) + "\n"


def streamed(contents: AsyncIterable[dict]) -> StreamingResponse:
    """A line for each, as it comes. The header asks a proxy not to gather them."""
    lines = (line(content) async for content in contents)
    return StreamingResponse(lines, headers={"X-Accel-Buffering": "no"}, media_type="application/x-ndjson")


def described(photo: Photo) -> dict:
    return {"id": photo.id, "name": photo.name, "width": photo.size[0], "height": photo.size[1]}


def answered(photo: Photo, found: Detections | InputError) -> dict:
    """The figures are rounded as in the exports."""
    if isinstance(found, InputError):
        return {"image": photo.id, "error": str(found)}
    found = found.rounded()
    matches = [
        {"name": found.classes[class_id], "box": box, "score": score} | ({"outline": rings(mask)} if mask else {})
        for class_id, box, score, _, mask in found.rows()
    ]
    return {"image": photo.id, "matches": matches, "truncated": found.truncated}


def rings(mask: CroppedMask) -> list[list[float]]:
    """The borders of a mask's pieces and of their holes, each as x, y, x, y and so on."""
    pixels = np.ascontiguousarray(mask.pixels, np.uint8)
    contours, _ = cv2.findContours(pixels, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(mask.x, mask.y))
    return [contour.ravel().tolist() for contour in contours]
