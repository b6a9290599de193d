import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageFile
from skimage import data

from ait_osd import InputError
from ait_osd.io.images.pil import image_size, is_plain_jpeg, read_preview
from ait_osd.io.images.tensors import read_image
from tests.scenes import thing

CAT = thing("cat")
HEIC = Path(__file__).with_name("heic")  # stored files, since the HEIF library cannot write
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
    assert image_size(tmp_path / f"cat.{suffix}") == CAT.size
    np.testing.assert_array_equal(seen(Image.open(tmp_path / f"cat.{suffix}")), CAT)
    np.testing.assert_array_equal(seen(tmp_path / f"cat.{suffix}"), CAT)


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("suffix", ["jpg", "avif"])
def test_a_phone_photo_is_upright(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    CAT.transpose(STORED[orientation]).save(path := tmp_path / f"cat.{suffix}", exif=exif.tobytes(), quality=90)
    assert image_size(path) == CAT.size
    assert np.abs(seen(path).astype(int) - CAT).mean() < 4


@pytest.mark.parametrize("orientation", [2, 3, 6, 7])
def test_a_heic_photo_is_upright(orientation):
    path = HEIC / f"orientation_{orientation}.heic"
    assert image_size(path) == (96, 64)
    quarters = [[(200, 40, 40), (40, 200, 40)], [(40, 40, 200), (200, 200, 200)]]
    np.testing.assert_allclose(seen(path)[16::32, 24::48], quarters, atol=4)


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


def test_hidden_pixels_do_not_count():
    pixels = np.array(CAT.convert("RGBA"))
    pixels[:100, :, 3] = 0
    result = seen(Image.fromarray(pixels))
    assert (result[:100] == 255).all()
    np.testing.assert_array_equal(result[100:], pixels[100:, :, :3])


@pytest.mark.parametrize("keep", [0, 20, 3000])
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "bmp", "avif"])
@pytest.mark.filterwarnings("ignore")
def test_a_cut_file_is_named(tmp_path, keep, suffix):
    CAT.save(path := tmp_path / f"cut.{suffix}")
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(InputError, match=path.name):
        read_image(path)


@pytest.mark.parametrize("keep", [20, -40])
def test_a_cut_heic_file_is_named(tmp_path, keep):
    (path := tmp_path / "cut.heic").write_bytes((HEIC / "orientation_6.heic").read_bytes()[:keep])
    with pytest.raises(InputError, match=path.name):
        read_image(path)


JPEG_KINDS = [{}, dict(progressive=True), dict(restart_marker_blocks=1), dict(optimize=True, subsampling=0)]


def jpeg(**options):
    """It has a whole JPEG inside its header, as a photo has its thumbnail."""
    CAT.resize((8, 8)).save(thumbnail := io.BytesIO(), "JPEG")
    CAT.resize((48, 32)).save(file := io.BytesIO(), "JPEG", comment=thumbnail.getvalue(), **options)
    return file.getvalue()


@pytest.mark.parametrize("options", JPEG_KINDS)
@pytest.mark.parametrize("missing", [1, 2])
def test_a_jpeg_that_lacks_only_its_end_marker_is_read(tmp_path, options, missing):
    exif = Image.Exif()
    exif[0x0112] = 6
    (whole := tmp_path / "whole.jpg").write_bytes(jpeg(exif=exif, **options))
    (path := tmp_path / "open.jpg").write_bytes(whole.read_bytes()[:-missing])
    np.testing.assert_array_equal(seen(path), seen(whole))
    assert read_preview(path, 24).size == (16, 24)
    assert not ImageFile.LOAD_TRUNCATED_IMAGES


def test_a_jpeg_without_its_end_marker_is_not_passed_on_as_it_is(tmp_path):
    for content, is_plain in [(jpeg(), True), (jpeg() + b"a phone's trailer", True), (jpeg()[:-2], False)]:
        (tmp_path / "photo.jpg").write_bytes(content)
        assert is_plain_jpeg(tmp_path / "photo.jpg") == is_plain


@pytest.mark.parametrize("options", JPEG_KINDS)
def test_a_jpeg_that_lacks_any_of_its_picture_is_refused(tmp_path, options):
    content = jpeg(**options)
    for keep in range(len(content) - 300, len(content) - 2):
        (tmp_path / "cut.jpg").write_bytes(content[:keep])
        with pytest.raises(InputError, match=r"cut\.jpg"):
            read_preview(tmp_path / "cut.jpg", 48)


@pytest.mark.parametrize("array", [np.zeros((3, 8, 8)), np.zeros((4, 4), complex), np.zeros((0, 4)), np.zeros(4)])
def test_an_array_that_is_no_picture_is_refused(array):
    with pytest.raises(InputError, match="image array"):
        read_image(array)
