"""The one image reader: training, evaluation and inference all see a file through it."""

from collections.abc import Sequence
from hashlib import sha256
from os import PathLike

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from ait_osd.errors import InputError

ImageSource = str | PathLike | Image.Image | np.ndarray | Tensor


def read_image(source: ImageSource) -> Tensor:
    """Return the picture that a person sees in `source`, as (3, H, W) uint8 RGB.

    EXIF orientation is applied, 16-bit grey is scaled to 8 bits and transparent pixels show white.
    """
    if isinstance(source, Tensor):
        if source.dtype != torch.uint8 or source.dim() != 3 or len(source) != 3 or not source.numel():
            raise InputError(f"An image tensor must be (3, H, W) uint8 RGB, not {tuple(source.shape)} {source.dtype}.")
        return source
    if isinstance(source, np.ndarray):
        if source.dtype != np.uint8 or source.ndim < 2 or source.shape[2:] not in ((), (3,), (4,)) or not source.size:
            raise InputError(f"An image array must be uint8 grey, RGB or RGBA, not {source.shape} {source.dtype}.")
        pixels = _visible_pixels(Image.fromarray(source))
    elif isinstance(source, Image.Image):
        pixels = _visible_pixels(source)
    else:
        try:
            with Image.open(source) as image:
                pixels = _visible_pixels(image)
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise InputError(f"Cannot read the image {source}: {getattr(error, 'strerror', None) or error}") from error
    return torch.from_numpy(pixels).permute(2, 0, 1)


def check_box(box: Sequence[float], image: Tensor, where: str) -> None:
    """Raise unless `box` is (x0, y0, x1, y1), at least a pixel wide and high, and inside `image`."""
    if len(box) != 4 or not (box[2] - box[0] >= 1 and box[3] - box[1] >= 1):
        raise InputError(f"The box {tuple(box)} in {where} is empty or reversed. Give two corners: X0,Y0,X1,Y1.")
    height, width = image.shape[1:]
    if min(box) < 0 or box[2] > width or box[3] > height:
        raise InputError(f"The box {tuple(box)} reaches outside {where}, which is {width}x{height} pixels.")


def picture_digest(image: Tensor) -> str:
    """The same for the same pixels, whatever file they came from."""
    pixels = image.permute(1, 2, 0).contiguous().cpu().numpy()
    return f"{image.shape[2]}x{image.shape[1]}:{sha256(pixels.data).hexdigest()[:32]}"


def to_pil(image: Tensor) -> Image.Image:
    """The inverse of `read_image`."""
    return Image.fromarray(image.permute(1, 2, 0).cpu().numpy())


def _visible_pixels(image: Image.Image) -> np.ndarray:
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):  # Pillow's own conversion clips at 255
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode in ("I", "F"):
        raise InputError("32-bit pixels have no agreed brightness range. Save it with 8 or 16 bits.")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.array(image.convert("RGB"))
