"""Pictures with more than 8 bits, with signs or fractions, or with bands besides their colours."""

import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage import data

from ait_osd import InputError
from ait_osd.io.images import depth
from ait_osd.io.images.notices import warn_once
from ait_osd.io.images.pil import image_size, is_plain_jpeg, read_preview
from tests.io.test_images import CAT, STORED, seen

COINS, RGB = data.coins(), np.array(CAT)
INFRARED = np.array(CAT.convert("L"))


@pytest.fixture(autouse=True)
def _nothing_said_yet():
    warn_once.cache_clear()
    depth._scales_used.clear()


@pytest.fixture
def tiff(tmp_path):
    def write(samples, name="picture.tif", **options):
        tifffile.imwrite(tmp_path / name, samples, **{"photometric": "rgb" if samples.ndim == 3 else None} | options)
        return tmp_path / name

    return write


def assert_shows(source, expected, tolerance=0):
    expected = np.dstack([expected] * 3) if expected.ndim == 2 else expected
    np.testing.assert_allclose(seen(source), expected, atol=tolerance)


def with_noise(picture, factor):
    """As a camera gives it, with its low bits in use."""
    return picture.astype(np.uint16) * factor + np.random.default_rng(0).integers(0, factor, picture.shape, np.uint16)


@pytest.mark.parametrize("factor", [1, 16, 256])
@pytest.mark.parametrize("picture", [COINS, RGB], ids=["grey", "colour"])
def test_8_12_and_16_bits_show_the_same_picture(tmp_path, tiff, picture, factor):
    samples = with_noise(picture, factor)
    (tmp_path / "deep.png").write_bytes(imagecodecs.png_encode(samples))
    sources = [tmp_path / "deep.png", tiff(samples), tiff(samples, "lzw.tif", compression="lzw", byteorder=">")]
    for source in [*sources, samples, samples.astype(np.int64), samples.astype(">u2")]:
        assert_shows(source, picture)


@pytest.mark.parametrize("factor", [16, 256, 1 / 256])
def test_a_dark_crop_and_a_dim_frame_are_scaled_like_the_rest(tiff, caplog, factor):
    samples = with_noise(COINS, factor) if factor > 1 else np.float32(COINS * factor)
    dark = np.s_[285:, :30]
    dim = samples / 5 if factor < 1 else samples // 5
    assert COINS[dark].max() < 128
    assert_shows(tiff(samples), COINS)
    assert_shows(tiff(samples[dark]), COINS[dark])
    assert_shows(tiff(dim), COINS // 5, tolerance=1)
    assert not caplog.messages


def test_pictures_on_different_scales_are_reported_once(tiff, caplog):
    for factor in (16, 256, 16, 256):
        seen(tiff(with_noise(COINS, factor)))
    [sentence] = caplog.messages
    assert "0 to 4096, or 0 to 65536" in sentence


@pytest.mark.parametrize("bits", [10, 14])
def test_10_and_14_bits_are_dim_unless_the_file_states_them(tiff, bits):
    samples = with_noise(COINS, 2 ** (bits - 8))
    assert_shows(tiff(samples), COINS // 4)
    assert_shows(tiff(samples, extratags=[(281, "H", 1, 2**bits - 1)]), COINS)
    assert_shows(tiff(samples // 32, extratags=[(281, "H", 1, 2**bits - 1)]), COINS // 32)


@pytest.mark.parametrize(
    ("samples", "white"),
    [(COINS, 255), (with_noise(COINS, 16), 4095), (with_noise(COINS, 256), 65535), (COINS / 255, 1)],
)
def test_white_is_zero(tiff, samples, white):
    path = tiff((white - samples).astype(np.float32 if white == 1 else samples.dtype), photometric="miniswhite")
    assert_shows(path, COINS, tolerance=1)
    assert_shows(Image.open(path), COINS, tolerance=1)


@pytest.mark.parametrize(
    "samples",
    [
        np.float16(COINS / 255),
        np.float32(COINS),
        np.float32(RGB / 255),
        np.float64(COINS) * 16,
        np.int8(np.int16(COINS) - 128),
        np.int16(COINS) * 16,
        np.uint32(COINS) * 256,
    ],
    ids=lambda samples: samples.dtype.name,
)
def test_floats_and_signed_samples_on_a_usual_scale(tiff, samples):
    for source in (tiff(samples, compression="zlib", predictor=True), samples):
        assert_shows(source, COINS if samples.ndim == 2 else RGB, tolerance=1)


@pytest.mark.parametrize(
    "samples", [np.int16(COINS) * 8 - 1024, COINS / 127.5 - 1, COINS / 10 + 280, COINS * 1e-6, np.uint32(COINS) << 20]
)
def test_other_units_are_shown_from_their_lowest_to_their_highest(tiff, caplog, samples):
    assert_shows(tiff(samples), (COINS - COINS.min()) / np.ptp(COINS) * 255, tolerance=1)
    assert "own range" in caplog.text


def test_missing_values_and_overshoot_do_not_change_the_scale(tiff):
    samples, expected = np.float32(COINS / 256), COINS.copy()
    samples[0, :5], expected[0, :5] = (np.nan, np.inf, -9999, -0.03, 1.2), (0, 0, 0, 0, 255)
    assert_shows(tiff(samples, extratags=[(42113, "s", 0, "-9999")]), expected)
    assert_shows(np.full((4, 4), np.nan), np.zeros((4, 4)))


@pytest.mark.parametrize("factor", [1, 16])
@pytest.mark.parametrize(
    "options",
    [
        dict(extrasamples=["unspecified"]),
        dict(extrasamples=["unassalpha"]),
        dict(photometric="minisblack", planarconfig="contig"),
        dict(photometric="minisblack", planarconfig="separate", tile=(64, 64)),
    ],
)
def test_a_band_of_infrared_is_left_out_and_that_is_said_once(tmp_path, tiff, caplog, options, factor):
    samples = np.dstack([RGB, INFRARED]) if factor == 1 else with_noise(np.dstack([RGB, INFRARED]), factor)
    for name in ("a.tif", "b.tif", "a.tif"):
        path = tiff(np.moveaxis(samples, 2, 0) if "tile" in options else samples, name, **options)
        assert_shows(path, RGB)
    assert (image_size(path), read_preview(path, 100).size, is_plain_jpeg(path)) == (CAT.size, (100, 90), False)
    assert caplog.messages == [
        f"Of the TIFF files with 4 bands in {tmp_path}, we read bands 1, 2 and 3 as red, green and blue."
    ]


def test_two_bands_many_bands_and_pages(tiff, caplog):
    options = dict(photometric="minisblack", planarconfig="contig")
    assert_shows(tiff(np.dstack([COINS, ~COINS]), **options), COINS)
    assert_shows(tiff(np.dstack([RGB] * 4), **options), RGB)
    assert_shows(tiff(np.stack([COINS, ~COINS]), photometric="minisblack", imagej=True), COINS)
    for sentence, words in zip(caplog.messages, ["band 1 as grey", "12 bands", "first page"], strict=True):
        assert words in sentence


@pytest.mark.parametrize("factor", [1, 257])
def test_real_transparency_shows_white(tmp_path, tiff, caplog, factor):
    alpha = np.full(INFRARED.shape, 255)
    alpha[:100], alpha[100:150] = 0, 128
    share, dtype = alpha[..., None] / 255, np.uint8 if factor == 1 else np.uint16
    straight, premultiplied = (
        (np.dstack([colour, alpha]) * factor).astype(dtype) for colour in (RGB * 1.0, RGB * share)
    )
    (tmp_path / "cut-out.png").write_bytes(imagecodecs.png_encode(straight))
    files = tiff(straight), tiff(premultiplied, "other.tif", extrasamples=["assocalpha"]), tmp_path / "cut-out.png"
    for source in (*files, straight):
        assert_shows(source, RGB * share + 255 * (1 - share), tolerance=2)
    assert not caplog.messages


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_a_deep_picture_is_upright(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(with_noise(COINS, 16)).transpose(STORED[orientation]).save(
        path := tmp_path / f"a.{suffix}", exif=exif
    )
    assert image_size(path) == COINS.shape[::-1]
    assert_shows(path, COINS)
    with path.open("rb") as file:
        assert_shows(Image.open(file), COINS)


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize("keep", [6, 100, -100])
def test_a_cut_deep_tiff_is_named(tiff, compression, keep):
    path = tiff(with_noise(RGB, 16), compression=compression)
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(InputError, match=path.name):
        seen(path)


def test_too_many_samples_are_refused_from_the_header(tiff):
    path = tiff(np.zeros((8, 8, 20), np.uint16), photometric="minisblack", planarconfig="contig")
    path.write_bytes(path.read_bytes().replace(struct.pack("<HII", 4, 1, 8), struct.pack("<HII", 4, 1, 10_000)))
    with pytest.raises(InputError, match="20 bands hold over 1200 million"):
        seen(path)
