"""How a query is cut, padded and normalised, in training and inference alike."""

from collections.abc import Sequence
from math import ceil

import torch
from mmcv import rescale_size
from mmengine.model import ImgDataPreprocessor
from torch import Tensor
from torchvision.transforms.v2.functional import InterpolationMode, pad, resize

from ait_osd.structures.query import Patch


def fit(image: Tensor, scale: Sequence[int]) -> Tensor:
    """Resize `image` to fit within `scale` (longer side, shorter side), as MMDetection's `Resize` does."""
    width, height = fitted_size((image.shape[2], image.shape[1]), scale)
    return resize(image, [height, width], antialias=True)


def fitted_size(size: tuple[int, int], scale: Sequence[int]) -> tuple[int, int]:
    """The (width, height) that `fit` gives."""
    width, height = rescale_size(size, tuple(scale))
    return max(width, 1), max(height, 1)


def stretch(image: Tensor, height: int, width: int) -> Tensor:
    """Resize `image` bicubically to exactly this size."""
    if torch.compiler.is_exporting():  # torchvision's `resize` comes out wrong in ONNX
        return _stretch_by_products(image, torch.tensor([[0.0, 0.0, *image.shape[:0:-1]]]), height, width)[0]
    return resize(image, [height, width], InterpolationMode.BICUBIC, antialias=True)


def stretch_boxes(image: Tensor, boxes: Tensor, side: int) -> Tensor:
    """(N, 3, side, side): `stretch` of each box's `Patch.crop`. A GPU does all at once, without the host."""
    if image.is_cpu and not torch.compiler.is_exporting():
        return torch.stack([stretch(Patch(image, box).crop(), side, side) for box in boxes.tolist()])
    return _stretch_by_products(image, boxes, side, side)


def _stretch_by_products(image: Tensor, boxes: Tensor, height: int, width: int) -> Tensor:
    x0, y0, x1, y1 = boxes.trunc().unbind(1)
    down, across = _bicubic_weights(y0, y1, image.shape[1], height), _bicubic_weights(x0, x1, image.shape[2], width)
    columns = (down.flatten(0, 1) @ image.float()).unflatten(1, (-1, height))
    return torch.einsum("cnyw,nxw->ncyx", columns, across).round().clamp(0, 255).to(torch.uint8)


def _bicubic_weights(start: Tensor, stop: Tensor, length: int, side: int) -> Tensor:
    """(N, side, length): each pixel's share in each of the `side` that a span is resized to, with antialiasing."""
    start = start.clamp(0, length - 1)[:, None, None]
    stop = stop.clamp(max=length)[:, None, None].maximum(start + 1)
    step, pixels = (stop - start) / side, torch.arange(length, device=start.device) + 0.5
    centres = start + step * (torch.arange(side, device=start.device)[:, None] + 0.5)
    d = ((pixels - centres).abs() / step.clamp(min=1)).clamp(max=2)
    keys = torch.where(d < 1, (1.5 * d - 2.5) * d * d + 1, ((2.5 - 0.5 * d) * d - 4) * d + 2)  # Keys' cubic, a = -0.5
    weights = keys * ((pixels > start) & (pixels < stop))
    return weights / weights.sum(-1, keepdim=True)


def mirrored_views(crop: Tensor, size: int, share: float) -> tuple[Tensor, Tensor]:
    """Centre `crop` and its mirror image on grey squares of `size`, of which its longer side spans `share`.

    Returns the views (2, 3, size, size) and the crop's box in them (4,), as fractions of their side.
    """
    # Margins of equal width keep the two views exact mirror images of each other.
    top, left = (
        min(round(size * (1 - share * side / max(crop.shape[1:])) / 2), size // 2 - 1) for side in crop.shape[1:]
    )
    view = pad(stretch(crop, size - 2 * top, size - 2 * left), [left, top], fill=127)
    return torch.stack([view, view.flip(-1)]), torch.tensor([left, top, size - left, size - top]) / size


def fit_square(crop: Tensor, size: int) -> Tensor:
    """Scale `crop` without distortion and centre it on a black `size` x `size` canvas."""
    crop = fit(crop, (size, size))
    rows, columns = size - crop.shape[1], size - crop.shape[2]
    return pad(crop, [columns // 2, rows // 2, ceil(columns / 2), ceil(rows / 2)])


def normalise(images: Tensor, preprocessor: ImgDataPreprocessor) -> Tensor:
    """Move (N, 3, H, W) uint8 images to `preprocessor`'s device and apply its mean and deviation."""
    images = images.to(preprocessor.device, memory_format=torch.channels_last)
    return (images - preprocessor.mean) / preprocessor.std
