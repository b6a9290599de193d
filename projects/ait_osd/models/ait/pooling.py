"""RoIAlign, aligned and with adaptive sampling, as matrix products. torchvision's kernel is several times slower."""

from functools import partial
from math import ceil

import torch
from torch import Tensor

from ait_osd.models.utils import in_chunks
from .tokens import to_tokens


def pool_rois(features: Tensor, rois: Tensor, size: int, stride: int) -> Tensor:
    """From (B, C, H, W) and `rois` (B, R, 4), which lie within their image, to (B, R, C, size, size)."""
    pool = pool_by_axis if features.is_cpu else pool_at_once
    return in_chunks(partial(pool, features, size=size), rois / stride, dim=1).permute(0, 1, 4, 2, 3)


def pool_by_axis(features: Tensor, rois: Tensor, size: int) -> Tensor:
    """(B, R, size, size, C): first the rows, then the columns, which takes the fewest operations."""
    rows, columns = _axis_weights(features, rois, size)
    strips = rows.flatten(1, 2) @ features.permute(0, 2, 3, 1).flatten(2)
    return columns[:, :, None] @ strips.view(*rows.shape[:3], features.shape[3], -1)


def pool_at_once(features: Tensor, rois: Tensor, size: int) -> Tensor:
    """The same in one large product, which suits tensor cores."""
    rows, columns = _axis_weights(features, rois, size)
    weights = rows[..., :, None, :, None] * columns[..., None, :, None, :]  # (B, R, size, size, H, W)
    return (weights.flatten(4).flatten(1, 3) @ to_tokens(features)).unflatten(1, (-1, size, size))


def _axis_weights(features: Tensor, rois: Tensor, size: int) -> list[Tensor]:
    return [
        _bin_weights(rois[..., axis] - 0.5, rois[..., axis + 2] - 0.5, size, cells).to(features.dtype)
        for axis, cells in ((1, features.shape[2]), (0, features.shape[3]))
    ]


def _bin_weights(start: Tensor, stop: Tensor, bins: int, cells: int) -> Tensor:
    """(B, R, bins, cells): along one axis, each cell's weight in the mean of a bin's bilinear samples."""
    start, width = start[..., None, None], ((stop - start) / bins)[..., None, None]
    most_samples = ceil((cells + 1) / bins)  # an image may end in a part of a cell
    bin_, sample, cell = (torch.arange(count, device=start.device) for count in (bins, most_samples, cells))
    samples = width.ceil().clamp(1, most_samples)
    places = start + width * (bin_[:, None] + (sample + 0.5) / samples)
    shares = ((sample < samples) & (places >= -1) & (places <= cells)) / samples
    return ((1 - (places.clamp(0, cells - 1)[..., None] - cell).abs()).relu() * shares[..., None]).sum(-2)
