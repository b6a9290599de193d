"""The one picture reader: training, evaluation and inference all see a file through it. It does not need PyTorch."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile

from ait_osd.errors import InputError
from . import jpeg, tiff
from .depth import pil_from_samples

MAX_PIXELS = 300_000_000
_MAX_SAMPLES = 4 * MAX_PIXELS
_DEEP_PNG = ("LA;16B", "RGB;16B", "RGBA;16B")  # of these, Pillow keeps only each sample's high byte

pi_heif.register_heif_opener()
Image.init()
_FORMATS = [name for name in Image.ID if name != "EPS"]  # PostScript is a program
if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit is below the size of a 200-megapixel phone photo
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def read_pil(source: str | PathLike | Image.Image) -> Image.Image:
    """Return the sRGB picture that a person sees in `source`.

    EXIF orientation and the colour profile are applied, deep samples are scaled to 8 bits, and what is transparent
    shows white.
    """
    if isinstance(source, Image.Image):
        with _named_errors(getattr(source, "filename", None) or "given"):
            _check_size(source.size)
            return _in_rgb(ImageOps.exif_transpose(_in_8_bits(source)))
    return _read(source)


def read_preview(path: str | PathLike, side: int) -> Image.Image:
    """What `read_pil` gives, scaled down to fit a square. A large JPEG is decoded at a fraction of its size."""
    preview = _read(path, least_size=(side, side))
    preview.thumbnail((side, side))
    return preview


def image_size(path: str | PathLike) -> tuple[int, int]:
    """The (width, height) that `read_pil` gives, from the header alone."""
    with _opened(path) as (picture, _):
        if isinstance(picture, tiff.RawTiff) or picture.format == "TIFF":  # these give the size as it is seen
            return picture.size
        return picture.size[::-1] if _orientation(picture) in (5, 6, 7, 8) else picture.size


def is_plain_jpeg(path: str | PathLike) -> bool:
    """Whether every program sees this file as we do."""
    with _opened(path) as (picture, file):
        if isinstance(picture, tiff.RawTiff) or picture.format != "JPEG":
            return False
        return picture.mode == "RGB" and _orientation(picture) == 1 and not jpeg.lacks_end_marker(_content(file))


def _read(path: str | PathLike, least_size: tuple[int, int] | None = None) -> Image.Image:
    with _opened(path) as (opened, file):
        picture = opened.decode() if isinstance(opened, tiff.RawTiff) else _decode(opened, file, least_size)
        ImageOps.exif_transpose(picture, in_place=True)
        return _in_rgb(picture)


@contextmanager
def _opened(path: str | PathLike) -> Iterator[tuple[Image.Image | tiff.RawTiff, BinaryIO]]:
    """A picture of which only the header has been read, and its file."""
    with _named_errors(path), Path(path).open("rb") as file:
        picture = tiff.open_raw(file, Path(path).absolute().parent) or Image.open(file, formats=_FORMATS)
        _check_size(picture.size, picture.bands if isinstance(picture, tiff.RawTiff) else 1)
        yield picture, file


def _decode(picture: Image.Image, file: BinaryIO, least_size: tuple[int, int] | None) -> Image.Image:
    if isinstance(picture, PngImageFile) and picture.tile and picture.tile[0].args in _DEEP_PNG:
        return _with_metadata(pil_from_samples(imagecodecs.png_decode(_content(file))), picture)
    picture.draft(None, least_size)
    try:
        picture.load()
    except OSError:
        if picture.format != "JPEG" or not jpeg.lacks_end_marker(content := _content(file)):
            raise
        return jpeg.with_end_marker(content)
    return _in_8_bits(picture)


def _content(file: BinaryIO) -> bytes:
    file.seek(0)
    return file.read()


@contextmanager
def _named_errors(name: object) -> Iterator[None]:
    try:
        yield
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        limit = f"{MAX_PIXELS // 10**6} megapixels"
        raise InputError(f"The image {name} is above the limit of {limit}. Cut it up or scale it down.") from error
    except UnidentifiedImageError as error:
        raise InputError(f"Cannot read the image {name}: it is damaged, or is no picture.") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, struct.error) as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise InputError(f"Cannot read the image {name}: {cause}") from error


def _check_size(size: tuple[int, int], bands: int = 1) -> None:
    pixels = size[0] * size[1]
    if pixels > MAX_PIXELS:
        raise Image.DecompressionBombError
    if pixels * bands > _MAX_SAMPLES:
        raise ValueError(
            f"its {bands} bands hold over {_MAX_SAMPLES // 10**6} million samples. Save fewer, or cut it up."
        )
    if not pixels:
        raise ValueError("it has no pixels.")


def _orientation(picture: Image.Image) -> int:
    return Image.Image.getexif(picture).get(ExifTags.Base.Orientation, 1)  # PNG's own method decodes the picture


def _in_8_bits(picture: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255."""
    if not picture.mode.startswith(("I", "F")):
        return picture
    samples = np.asarray(picture)
    scaled = pil_from_samples(samples)
    if isinstance(picture, TiffImageFile) and picture.tag_v2.get(ExifTags.Base.PhotometricInterpretation) == 0:
        scaled = ImageOps.invert(scaled)  # white is zero
    if "transparency" in picture.info:
        scaled.putalpha(Image.fromarray(samples != picture.info["transparency"]))
    return _with_metadata(scaled, picture)


def _with_metadata(picture: Image.Image, original: Image.Image) -> Image.Image:
    picture.getexif()[ExifTags.Base.Orientation] = _orientation(original)
    picture.info["icc_profile"] = original.info.get("icc_profile")
    return picture


def _in_rgb(picture: Image.Image) -> Image.Image:
    profile, alpha = picture.info.get("icc_profile"), None
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
        alpha = picture.getchannel("A")

    if picture.mode not in ("RGB", "CMYK", "L"):
        picture = picture.convert("RGB")
    if profile and (transform := _to_srgb(profile, picture.mode)):
        picture = transform.apply(picture)
    picture = picture.convert("RGB")  # also detaches it from its file, whose reader needs `info`
    if alpha:
        picture = Image.composite(picture, Image.new("RGB", picture.size, "white"), alpha)
    picture.info = {}  # the orientation and the profile have been applied
    return picture


@lru_cache(16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None if there is nothing to do. As in a viewer, a profile that is damaged or made for another mode is ignored."""
    with suppress(OSError, ImageCms.PyCMSError):
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if not (source.profile.profile_description or "").startswith("sRGB"):
            return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    return None
