"""The one picture reader: training, evaluation and inference all see a file through it. It does not need PyTorch."""

import io
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from os import PathLike
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from ait_osd.errors import InputError

MAX_PIXELS = 300_000_000

pillow_heif.register_heif_opener()
Image.init()
_FORMATS = [name for name in Image.ID if name != "EPS"]  # PostScript is a program
if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit is below the size of a 200-megapixel phone photo
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def read_picture(source: str | PathLike | Image.Image) -> Image.Image:
    """Return the sRGB picture that a person sees in `source`.

    EXIF orientation and the colour profile are applied, 16 bits are scaled to 8 and transparent pixels show white.
    """
    if isinstance(source, Image.Image):
        with _named_errors(getattr(source, "filename", None) or "given"):
            _check_size(source)
            return _in_rgb(ImageOps.exif_transpose(source))
    with _opened(source) as picture:
        ImageOps.exif_transpose(picture, in_place=True)
        return _in_rgb(picture)


def read_preview(path: str | PathLike, side: int) -> Image.Image:
    """What `read_picture` gives, scaled down to fit a square. A large JPEG is decoded at a fraction of its size."""
    with _opened(path) as picture:
        picture.draft(None, (side, side))
        ImageOps.exif_transpose(picture, in_place=True)
        preview = _in_rgb(picture)
    preview.thumbnail((side, side))
    return preview


def picture_size(path: str | PathLike) -> tuple[int, int]:
    """The (width, height) that `read_picture` gives, from the header alone."""
    with _opened(path) as picture:
        # Pillow gives a TIFF's size as it is seen.
        return (
            picture.size[::-1] if _orientation(picture) in (5, 6, 7, 8) and picture.format != "TIFF" else picture.size
        )


def is_plain_jpeg(path: str | PathLike) -> bool:
    """Whether every program sees this file as we do."""
    with _opened(path) as picture:
        return picture.format == "JPEG" and picture.mode == "RGB" and _orientation(picture) == 1


def check_box(box: Sequence[float], size: Sequence[int], where: object) -> None:
    """Raise unless `box` is (x0, y0, x1, y1), at least a pixel wide and high, and inside (width, height)."""
    if len(box) != 4 or not (box[2] - box[0] >= 1 and box[3] - box[1] >= 1):
        raise InputError(f"The box {tuple(box)} in {where} is empty or reversed. Give two corners: X0,Y0,X1,Y1.")
    if min(box) < 0 or box[2] > size[0] or box[3] > size[1]:
        raise InputError(
            f"The box {tuple(box)} reaches outside {where}, which is {size[0]}x{size[1]} pixels as a person sees it. "
            "Give two corners inside it: X0,Y0,X1,Y1."
        )


@contextmanager
def _opened(path: str | PathLike) -> Iterator[Image.Image]:
    with _named_errors(path), Path(path).open("rb") as file:
        picture = Image.open(file, formats=_FORMATS)
        _check_size(picture)
        yield picture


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


def _check_size(picture: Image.Image) -> None:
    if picture.width * picture.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    if not picture.width * picture.height:
        raise ValueError("it has no pixels.")


def _orientation(picture: Image.Image) -> int:
    return Image.Image.getexif(picture).get(ExifTags.Base.Orientation, 1)  # PNG's own method decodes the picture


def _in_rgb(picture: Image.Image) -> Image.Image:
    profile, alpha = picture.info.get("icc_profile"), None
    if picture.mode.startswith("I;16"):  # Pillow's own conversion clips at 255
        values = np.asarray(picture)
        if "transparency" in picture.info:
            alpha = Image.fromarray(values != picture.info["transparency"])
        picture = Image.fromarray((values >> 8).astype(np.uint8))
    elif picture.mode in ("I", "F"):
        raise ValueError("32-bit pixels have no agreed brightness range. Save it with 8 or 16 bits.")
    elif picture.has_transparency_data:
        picture = picture.convert("RGBA")
        alpha = picture.getchannel("A")

    if picture.mode not in ("RGB", "CMYK", "L"):
        picture = picture.convert("RGB")
    if profile and (transform := _to_srgb(profile, picture.mode)):
        picture = transform.apply(picture)
    picture = picture.convert("RGB")  # also parts it from its file, whose reader needs `info`
    if alpha:
        picture = Image.composite(picture, Image.new("RGB", picture.size, "white"), alpha)
    picture.info = {}  # the orientation and the profile are spent
    return picture


@lru_cache(16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None if there is nothing to do. As in a viewer, a profile that is damaged or made for another mode is ignored."""
    with suppress(OSError, ImageCms.PyCMSError):
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if not (source.profile.profile_description or "").startswith("sRGB"):
            return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    return None
