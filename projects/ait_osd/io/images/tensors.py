"""Pictures as tensors."""

from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from os import PathLike
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ait_osd import __version__
from ait_osd.errors import InputError
from ait_osd.io.cache import FeatureCache
from ait_osd.io.files import checksum, digest
from .depth import pil_from_samples
from .pil import read_pil

ImageSource = str | PathLike | Image.Image | np.ndarray | Tensor

_DECODERS = "pillow", "imagecodecs", "pi-heif-decoder", "tifffile"


def read_image(source: ImageSource) -> Tensor:
    """Return the picture that a person sees in `source`, as (3, H, W) uint8 RGB."""
    if isinstance(source, Tensor):
        if source.dtype != torch.uint8 or source.dim() != 3 or len(source) != 3 or not source.numel():
            raise InputError(f"An image tensor must be (3, H, W) uint8 RGB, not {tuple(source.shape)} {source.dtype}.")
        return source
    if isinstance(source, np.ndarray):
        is_picture = source.ndim >= 2 and source.shape[2:] in ((), (3,), (4,)) and source.size
        if not is_picture or source.dtype.kind not in "buif":
            raise InputError(
                f"An image array must be (H, W) grey, or (H, W, 3 or 4) RGB(A), not {source.shape} {source.dtype}."
            )
        source = pil_from_samples(source)
    return torch.from_numpy(np.array(read_pil(source))).permute(2, 0, 1)


def image_digest(image: Tensor) -> str:
    """The same for the same pixels, whatever file they came from."""
    pixels = image.permute(1, 2, 0).contiguous().cpu().numpy()
    return f"{image.shape[2]}x{image.shape[1]}:{sha256(pixels.data).hexdigest()[:32]}"


def size_in(picture: str) -> tuple[int, int]:
    """The (width, height) that an `image_digest` starts with."""
    width, height = picture.partition(":")[0].split("x")
    return int(width), int(height)


def identify(path: str | PathLike, known: FeatureCache) -> tuple[str, Tensor | None]:
    """A file's `image_digest`, and its pixels if it had to be decoded for that: once for the same bytes."""
    key = _content_key(Path(path))
    if key and (picture := known.read(key)):
        return picture.decode(), None
    pixels = read_image(path)
    made = image_digest(pixels)
    if key and key == _content_key(Path(path)):  # or else it was being written
        known.write(key, made.encode())
    return made, pixels


def to_pil(image: Tensor) -> Image.Image:
    """The inverse of `read_image`."""
    return Image.fromarray(image.permute(1, 2, 0).cpu().numpy())


def _content_key(path: Path) -> str | None:
    with suppress(OSError):  # `read_image` will name the cause
        return digest(_decoder_versions(), checksum(path)) if path.is_file() else None
    return None


@cache
def _decoder_versions() -> list[str]:
    return [__version__, *map(version, _DECODERS)]
