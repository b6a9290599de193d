import numpy as np
import pytest
from PIL import Image

from ait_osd import InputError
from ait_osd.images import read_image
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
@pytest.mark.parametrize("suffix", ["png", "tiff"])
def test_exif_orientation_is_applied(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    CAT.transpose(STORED[orientation]).save(tmp_path / f"cat.{suffix}", exif=exif)
    np.testing.assert_array_equal(seen(tmp_path / f"cat.{suffix}"), CAT)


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
def test_a_cut_file_is_named(tmp_path, keep):
    CAT.save(path := tmp_path / "cut.jpg")
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(InputError, match=r"cut\.jpg"):
        read_image(path)


def test_an_array_of_floats_is_refused():
    with pytest.raises(InputError, match="uint8"):
        read_image(np.zeros((4, 4, 3)))
