"""RoIAlign, aligned and with adaptive sampling, in the form that is faster on each device."""

from math import ceil

import torch
from torch import Tensor
from torchvision.ops import roi_align

from ait_osd.models.utils import full_precision
from .tokens import to_tokens


def pool_rois(features: Tensor, rois: Tensor, size: int, stride: int) -> Tensor:
    """From (B, C, H, W) and `rois` (B, R, 4), which lie within their image, to (B, R, C, size, size)."""
    if not features.is_cpu:
        return roi_align_by_product(features, rois / stride, size)
    with full_precision(features):
        pooled = roi_align(features.float(), list(rois), size, 1 / stride, aligned=True)
    return pooled.to(features.dtype, memory_format=torch.channels_last).unflatten(0, rois.shape[:2])


def roi_align_by_product(features: Tensor, rois: Tensor, size: int) -> Tensor:
    """RoIAlign is linear, so it is one matrix product. That uses tensor cores, and its gradient needs no atomics."""
    rows, columns = (
        _bin_weights(rois[..., axis] - 0.5, rois[..., axis + 2] - 0.5, size, cells).to(features.dtype)
        for axis, cells in ((1, features.shape[2]), (0, features.shape[3]))
    )
    weights = rows[..., :, None, :, None] * columns[..., None, :, None, :]  # (B, R, size, size, H, W)
    pooled = weights.flatten(4).flatten(1, 3) @ to_tokens(features)
    return pooled.unflatten(1, (-1, size, size)).permute(0, 1, 4, 2, 3)


def _bin_weights(start: Tensor, stop: Tensor, bins: int, cells: int) -> Tensor:
    """(B, R, bins, cells): along one axis, each cell's weight in the mean of a bin's bilinear samples."""
    start, width = start[..., None, None], ((stop - start) / bins)[..., None, None]
    most_samples = ceil((cells + 1) / bins)  # an image may end in a part of a cell
    bin_, sample, cell = (torch.arange(count, device=start.device) for count in (bins, most_samples, cells))
    samples = width.ceil().clamp(1, most_samples)
    places = start + width * (bin_[:, None] + (sample + 0.5) / samples)
    shares = ((sample < samples) & (places >= -1) & (places <= cells)) / samples
    return ((1 - (places.clamp(0, cells - 1)[..., None] - cell).abs()).relu() * shares[..., None]).sum(-2)
