"""The TIFF files that Pillow refuses or misreads: deep, signed or float samples, and bands besides the colours."""

from collections.abc import Iterator
from contextlib import contextmanager
from operator import add
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps
from tifffile import EXTRASAMPLE, PHOTOMETRIC, SAMPLEFORMAT, TiffFile, TiffFileError, TiffPage

from .depth import opacity, to_8_bits
from .notices import warn_once

_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_LEAST_OPAQUE = 0.1  # of what shows in a real alpha band; a measured band is hardly ever at its highest value


def open_raw(file: BinaryIO, folder: Path) -> RawTiff | None:
    """The first page of a file that this module should read, and None for any other."""
    if file.read(4) not in _SIGNATURES:
        return None
    with _damage_as_value_error():
        page = TiffFile(file, offset=0).pages.first
        if page.parent.pages.is_multipage:  # such as the channels of a microscope
            warn_once(f"Of the TIFF files with several pages in {folder}, we read the first page.")
        if page.photometric not in (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB):
            return None
        colours = 3 if page.photometric == PHOTOMETRIC.RGB else 1
        is_deep = np.max(page.bitspersample) > 8 or page.sampleformat != SAMPLEFORMAT.UINT
        return RawTiff(page, folder) if is_deep or page.samplesperpixel > colours else None


class RawTiff:
    """A page whose header has been read. `size` is its (width, height) as it is seen."""

    def __init__(self, page: TiffPage, folder: Path) -> None:
        self._page, self._folder = page, folder
        self._orientation = int(page.tags.valueof("Orientation", 1))
        self.bands = int(page.samplesperpixel * page.imagedepth)
        size = int(page.imagewidth), int(page.imagelength)
        self.size = size[::-1] if self._orientation in (5, 6, 7, 8) else size

    def decode(self) -> Image.Image:
        """An 8-bit picture that still has its orientation and colour profile to apply."""
        page = self._page
        if page.dtype is None or page.dtype.kind not in "buif":
            raise ValueError("its samples are not real numbers.")
        with _damage_as_value_error():
            if max(map(add, page.dataoffsets, page.databytecounts, strict=True)) > page.parent.filehandle.size:
                raise ValueError("it is cut short.")
            # tifffile's five axes are: separate bands, depth, height, width and interleaved bands.
            samples = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        colour, alpha = self._choose_bands(samples[0] if len(samples) == 1 else samples[..., 0].transpose(1, 2, 0))
        no_data = page.tags.valueof("GDAL_NODATA")
        picture = Image.fromarray(to_8_bits(colour, self._stated_bits(), no_data and float(no_data)))
        if page.tags.valueof("PhotometricInterpretation") == PHOTOMETRIC.MINISWHITE:
            picture = ImageOps.invert(picture)
        if alpha is not None:
            mode = "RGBa" if page.extrasamples[:1] == (EXTRASAMPLE.ASSOCALPHA,) else "RGBA"
            picture = Image.merge(mode, [*picture.convert("RGB").split(), Image.fromarray(alpha)]).convert("RGBA")
        picture.info["icc_profile"] = page.tags.valueof("InterColorProfile")
        picture.getexif()[ExifTags.Base.Orientation] = self._orientation
        return picture

    def _choose_bands(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Split (H, W, bands) into grey or RGB, and 8-bit alpha if there is any."""
        page, count = self._page, samples.shape[2]
        stated = 3 if page.photometric == PHOTOMETRIC.RGB and count >= 3 else 1
        alpha = self._alpha(samples[..., stated]) if count > stated else None
        colours = stated if alpha is not None or count < 3 else 3
        if count > stated + (alpha is not None):
            used = "bands 1, 2 and 3 as red, green and blue" if colours == 3 else "band 1 as grey"
            used += "" if alpha is None else f", and band {stated + 1} as opacity"
            warn_once(f"Of the TIFF files with {count} bands in {self._folder}, we read {used}.")
        return samples[..., :3] if colours == 3 else samples[..., 0], alpha

    def _alpha(self, band: np.ndarray) -> np.ndarray | None:
        """Many programs label any fourth band as alpha, infrared too, so its values must bear the label out."""
        label = self._page.extrasamples[0] if self._page.extrasamples else None
        if label == EXTRASAMPLE.UNSPECIFIED or (label is None and self._page.photometric != PHOTOMETRIC.RGB):
            return None
        alpha = opacity(band)
        is_plausible = np.count_nonzero(alpha == 255) > _LEAST_OPAQUE * np.count_nonzero(alpha)
        return alpha if is_plausible or label == EXTRASAMPLE.ASSOCALPHA else None

    def _stated_bits(self) -> int | None:
        """The depth of packed samples, or that of a MaxSampleValue such as 1023, if it is less than they could hold."""
        page = self._page
        highest = int(np.max(page.tags.valueof("MaxSampleValue", 0)))
        bits = highest.bit_length() if highest >= 255 and highest & (highest + 1) == 0 else np.max(page.bitspersample)
        return int(bits) if page.dtype is not None and bits < 8 * page.dtype.itemsize else None


@contextmanager
def _damage_as_value_error() -> Iterator[None]:
    try:
        yield
    except (TiffFileError, ArithmeticError, LookupError, TypeError) as error:  # also from tags that make no sense
        raise ValueError("it is damaged.") from error
