"""Template matching, for an example that is no object: a symbol, a corner or a patch of texture has no proposal."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torchvision.ops import nms

from ait_osd.models.utils import stretch
from ait_osd.structures.query import Template

_SIDE = 32  # a larger template is scaled down to this mean side, and the image with it
_SCALES = 0.8, 0.9, 1, 1.11, 1.25
_LEAST_SIDE, _LEAST_CONTRAST = 16, 3  # a smaller template, or one with a lower standard deviation, would match noise
_CONTRAST_RATIO = 2  # a match has at most so many times the template's contrast, or that much less
_EVEN_ODDS, _STEEPNESS = 0.85, 25  # from a correlation to a logit
_LEAST_CORRELATION = 0.7
_SAME_PLACE_IOU = 0.3
_MOST_PEAKS = 5000


def make_template(crop: Tensor) -> Template | None:
    """None for a (3, H, W) crop that is too small or too plain."""
    height, width = crop.shape[1:]
    scale = min(1, _SIDE / (height * width) ** 0.5)
    pixels = stretch(crop.cpu(), max(round(height * scale), 1), max(round(width * scale), 1))
    is_distinct = height * width >= _LEAST_SIDE**2 and pixels.float().var((1, 2)).mean() >= _LEAST_CONTRAST**2
    return Template(pixels, (width, height)) if is_distinct else None


def match_templates(image: Tensor, templates: Sequence[Template]) -> tuple[Tensor, Tensor]:
    """The boxes and the scores of the places that correlate with a template at about its own size, best first."""
    peaks = [torch.from_numpy(rows) for template in templates for rows in _peaks(image.cpu(), template)]
    boxes, correlations = torch.cat([torch.empty(0, 5), *peaks]).float().split(4, 1)
    kept = nms(boxes, correlations[:, 0], _SAME_PLACE_IOU)
    return boxes[kept], (_STEEPNESS * (correlations[kept, 0] - _EVEN_ODDS)).sigmoid()


def _peaks(image: Tensor, template: Template) -> Iterator[np.ndarray]:
    """For each scale, rows of a box and its normalised cross-correlation."""
    pattern, size = _channels_last(template.pixels.cpu()), np.array(image.shape[:0:-1])
    sides, contrast = np.array(pattern.shape[1::-1]), pattern.var((0, 1)).mean() ** 0.5
    for scale in _SCALES:
        width, height = seen = (size * sides / np.multiply(template.size, scale)).round().astype(int)
        if (seen < sides).any():
            continue
        pixels = _channels_last(stretch(image, height, width))
        correlation = cv2.matchTemplate(pixels, pattern, cv2.TM_CCOEFF_NORMED)
        y, x = np.nonzero(
            (correlation > _LEAST_CORRELATION) & (correlation == cv2.dilate(correlation, np.ones((3, 3))))
        )
        best = np.argsort(-correlation[y, x], kind="stable")[:_MOST_PEAKS]
        y, x = y[best], x[best]
        patches = np.lib.stride_tricks.sliding_window_view(pixels, pattern.shape[:2], (0, 1))[y, x]
        ratio = patches.var((2, 3), np.float32).mean(1) ** 0.5 / contrast
        boxes = np.column_stack([x, y, x + sides[0], y + sides[1]]) * np.tile(size / seen, 2)
        yield np.column_stack([boxes, correlation[y, x]])[(ratio > 1 / _CONTRAST_RATIO) & (ratio < _CONTRAST_RATIO)]


def _channels_last(image: Tensor) -> np.ndarray:
    return image.permute(1, 2, 0).contiguous().numpy()
