import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageFile
from skimage import data

from ait_osd import InputError
from ait_osd.images import read_image
from ait_osd.pictures import picture_size
from tests.scenes import thing

CAT = thing("cat")
STORED = {  # how a camera stores an upright picture under each EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def seen(source):
    return read_image(source).permute(1, 2, 0).numpy()


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("suffix", ["png", "tiff", "webp"])
def test_exif_orientation_is_applied(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    CAT.transpose(STORED[orientation]).save(tmp_path / f"cat.{suffix}", exif=exif, lossless=True)
    assert picture_size(tmp_path / f"cat.{suffix}") == CAT.size
    np.testing.assert_array_equal(seen(Image.open(tmp_path / f"cat.{suffix}")), CAT)
    np.testing.assert_array_equal(seen(tmp_path / f"cat.{suffix}"), CAT)


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("suffix", ["jpg", "heic"])
def test_a_phone_photo_is_upright(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    CAT.transpose(STORED[orientation]).save(path := tmp_path / f"cat.{suffix}", exif=exif.tobytes(), quality=90)
    assert picture_size(path) == CAT.size
    assert np.abs(seen(path).astype(int) - CAT).mean() < 4


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        ("L", "jpg"),
        ("CMYK", "jpg"),
        ("CMYK", "tif"),
        ("P", "png"),
        ("P", "bmp"),
        ("1", "png"),
        ("LA", "png"),
        ("RGBA", "webp"),
        ("RGBA", "tif"),
    ],
)
def test_every_mode_shows_its_picture(tmp_path, mode, suffix):
    CAT.convert(mode).save(path := tmp_path / f"cat.{suffix}", **({} if suffix == "tif" else {"quality": 98}))
    assert np.abs(seen(path).astype(int) - CAT.convert(mode).convert("RGB")).mean() < 2


def test_a_colour_profile_is_applied_and_a_damaged_one_ignored(tmp_path):
    adobe_rgb = Image.open(Path(data.data_dir, "rocket.jpg")).info["icc_profile"]
    profiles = ImageCms.createProfile("sRGB"), ImageCms.ImageCmsProfile(io.BytesIO(adobe_rgb))
    wide = ImageCms.profileToProfile(CAT, *profiles)
    wide.save(tmp_path / "wide.png", icc_profile=adobe_rgb)
    assert (
        np.abs(seen(tmp_path / "wide.png").astype(int) - CAT).mean()
        < 0.5
        < np.abs(np.array(wide, int) - CAT).mean() / 4
    )
    CAT.save(tmp_path / "damaged.png", icc_profile=b"nonsense")
    np.testing.assert_array_equal(seen(tmp_path / "damaged.png"), CAT)


@pytest.mark.parametrize("side", [18_000, 40_000])
@pytest.mark.filterwarnings("error")
def test_an_image_above_the_limit_is_refused_without_being_decoded(tmp_path, monkeypatch, side):
    CAT.save(path := tmp_path / "huge.png")
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    monkeypatch.delattr(ImageFile.ImageFile, "load")
    with pytest.raises(InputError, match=r"huge\.png is above the limit of 300 megapixels"):
        read_image(path)


def test_sixteen_bits_are_scaled_not_clipped(tmp_path):
    grey = np.array(CAT.convert("L"))
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    np.testing.assert_array_equal(seen(tmp_path / "deep.png"), np.dstack([grey] * 3))


def test_hidden_pixels_do_not_count():
    pixels = np.array(CAT.convert("RGBA"))
    pixels[:100, :, 3] = 0
    result = seen(Image.fromarray(pixels))
    assert (result[:100] == 255).all()
    np.testing.assert_array_equal(result[100:], pixels[100:, :, :3])


@pytest.mark.parametrize("keep", [0, 20, 3000])
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "bmp", "heic"])
@pytest.mark.filterwarnings("ignore")
def test_a_cut_file_is_named(tmp_path, keep, suffix):
    CAT.save(path := tmp_path / f"cut.{suffix}")
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(InputError, match=path.name):
        read_image(path)


def test_an_array_of_floats_is_refused():
    with pytest.raises(InputError, match="uint8"):
        read_image(np.zeros((4, 4, 3)))
