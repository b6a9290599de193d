"""Scaling samples of more than 8 bits, or with a sign or a fraction, to 8 bits.

Files seldom say which value is white. Stretching each picture to its own range would give one object different grey
levels in a crop and in every frame, and the model would then not match them. So there are only a few fixed scales, far
apart, and a picture gets the smallest that holds it. docs/files.md states the rule.
"""

from collections import defaultdict

import numpy as np
from PIL import Image

from .notices import warn_once

_WHITES = (2**8, 2**12, 2**16)  # not 10 or 14 bits, which cannot be told from a dark part of the next
_OVERSHOOT = 1.5  # sharpening and resampling push floats past white
_UNDERSHOOT = 1 / 16  # subtracting a dark frame leaves noise below black
_LEAST_SPAN = 1 / 32  # floats that span less of a scale are in some other unit, such as kelvins

_scales_used: dict[str, set[str]] = defaultdict(set)  # by type of sample; it decides nothing but a notice


def pil_from_samples(samples: np.ndarray) -> Image.Image:
    """The 8-bit picture of (H, W) grey samples, or of (H, W, bands) that are grey and alpha, RGB or RGBA."""
    if samples.dtype == np.uint8 or samples.shape[2:] not in ((2,), (4,)):
        return Image.fromarray(to_8_bits(samples))
    return Image.fromarray(np.dstack([to_8_bits(samples[..., :-1]), opacity(samples[..., -1])]))


def to_8_bits(samples: np.ndarray, bits: int | None = None, no_data: float | None = None) -> np.ndarray:
    """Scale (H, W) or (H, W, bands) samples, all bands alike. `bits` is the depth that the file states, if any.

    Samples that equal `no_data` or are not finite are black, and have no say in the scale.
    """
    if samples.dtype == np.uint8 and not bits:
        return samples
    scaled, is_valid = np.zeros(samples.shape, np.uint8), np.isfinite(samples)
    if no_data is not None:
        is_valid &= samples != no_data
    if not is_valid.any():
        return scaled
    first = samples.flat[is_valid.argmax()]
    low = float(samples.min(where=is_valid, initial=first))
    high = float(samples.max(where=is_valid, initial=first))
    scale = _fixed_scale(samples.dtype, low, high, bits)
    _note_scale(samples.dtype.name, scale)
    black, white = scale or (low, high)
    for row, values, valid in zip(scaled, samples, is_valid, strict=True):  # a row at a time, to save memory
        levels = (np.where(valid, values.astype(float), black) - black) * (256 / (white - black or 1))
        row[...] = levels.clip(0, 255)
    return scaled


def opacity(alpha: np.ndarray) -> np.ndarray:
    """An alpha band in 8 bits. Opaque is the highest value of the bits that it uses, or 1 in floats up to that."""
    alpha = np.nan_to_num(alpha, posinf=0).clip(0, None)
    highest = int(alpha.max())
    opaque = 1 if alpha.dtype.kind in "bf" and highest <= 1 else max(2 ** highest.bit_length() - 1, 255)
    return (alpha * np.float32(255 / opaque)).round().clip(0, 255).astype(np.uint8)


def _fixed_scale(dtype: np.dtype, low: float, high: float, bits: int | None) -> tuple[int, int] | None:
    """The values of black and white, or None if no scale suits the samples."""
    if dtype == np.bool_:
        return 0, 1
    if dtype == np.int8:
        return -128, 128
    if dtype.kind == "f":
        white = next((white for white in (1, *_WHITES) if low <= white and high <= white * _OVERSHOOT), None)
        if white and 0 < high - low < white * _LEAST_SPAN:
            return None
    else:
        white = next((white for white in ((2**bits, *_WHITES) if bits else _WHITES) if high < white), None)
    return (0, white) if white and low >= -white * _UNDERSHOOT else None


def _note_scale(kind: str, scale: tuple[int, int] | None) -> None:
    used = _scales_used[kind]
    used.add(f"{scale[0]} to {scale[1]}" if scale else "a picture's own range")
    if len(used) > 1 or not scale:
        warn_once(
            f"The {kind} pictures are not all scaled alike: black to white is {', or '.join(sorted(used))}. If they "
            "come from one camera, an example may miss its matches. See docs/files.md."
        )
