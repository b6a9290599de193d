"""HDR video as an ordinary screen shows it. The signals are those of ITU-R BT.2100, the levels those of BT.2408."""

from collections.abc import Callable
from functools import cache

import numpy as np
from PIL import Image, ImageFilter

_WHITE, _PEAK = 203, 1000  # in cd/m²: a sheet of white paper, and the brightest highlight that we tell apart
_KNEE = 0.5  # the share of white up to which light is left as it is
_LUMINANCE = np.array([0.2627, 0.6780, 0.0593])
_BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
_BT2020 = 9  # FFmpeg names primaries and transfer functions by their numbers in ITU-T H.273
_TABLE_SIZE = 52  # a node at every fifth of the 256 levels


def tone_mapped(pixels: np.ndarray, transfer: int, primaries: int) -> np.ndarray:
    """Turn (H, W, 3) uint8 RGB in a PQ or HLG signal into sRGB. Other signals are returned as they are."""
    if transfer not in _TO_LIGHT:
        return pixels
    return np.array(Image.fromarray(pixels).filter(_lookup_table(transfer, primaries)))


def _pq_to_light(signal: np.ndarray) -> np.ndarray:
    m1, m2, c1, c2, c3 = 2610 / 16384, 2523 / 32, 3424 / 4096, 2413 / 128, 2392 / 128
    power = signal ** (1 / m2)
    return 10_000 * (np.maximum(power - c1, 0) / (c2 - c3 * power)) ** (1 / m1)


def _hlg_to_light(signal: np.ndarray) -> np.ndarray:
    a, b, c, gamma = 0.17883277, 0.28466892, 0.55991073, 1.2
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)
    return _PEAK * (scene @ _LUMINANCE)[:, None] ** (gamma - 1) * scene


_TO_LIGHT: dict[int, Callable[[np.ndarray], np.ndarray]] = {16: _pq_to_light, 18: _hlg_to_light}


@cache
def _lookup_table(transfer: int, primaries: int) -> ImageFilter.Color3DLUT:
    signal = np.indices((_TABLE_SIZE,) * 3).reshape(3, -1)[::-1].T / (_TABLE_SIZE - 1)  # red changes fastest
    light = _TO_LIGHT[transfer](signal) / _WHITE
    if primaries == _BT2020:
        light = np.maximum(light @ _BT2020_TO_BT709.T, 0)
    light = _compress_highlights(light)
    srgb = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return ImageFilter.Color3DLUT(_TABLE_SIZE, srgb.astype(np.float32))


def _compress_highlights(light: np.ndarray) -> np.ndarray:
    """Reinhard's extended curve on each channel, from the knee to the peak, which becomes 1."""
    excess, peak = np.maximum(light - _KNEE, 0) / (1 - _KNEE), (_PEAK / _WHITE - _KNEE) / (1 - _KNEE)
    compressed = np.minimum(excess * (1 + excess / peak**2) / (1 + excess), 1)
    return np.minimum(light, _KNEE) + (1 - _KNEE) * compressed
