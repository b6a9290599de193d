"""JPEG files that lack their end marker, as some cameras and scanners write them."""

import io
import re
from collections.abc import Iterator
from random import Random

from PIL import Image

_END = b"\xff\xd9"
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")  # any but those that stand alone or within a scan's data
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_START_OF_SCAN, _PROGRESSIVE = 0xDA, (0xC2, 0xCA)
_NOISE = [Random(seed).randbytes(256).replace(b"\xff", b"\x7f") for seed in range(2)]


def lacks_end_marker(content: bytes) -> bool:
    return all(marker != _END[1] for marker, _, _ in _segments(content))


def with_end_marker(content: bytes) -> Image.Image:
    """Decode a file that lacks its end marker, and raise if it lacks more.

    At an end marker, libjpeg makes up whatever is missing. So the data is whole only if its scans cover the picture,
    and noise in front of the marker changes no pixel.
    """
    content = content.removesuffix(b"\xff")  # half a marker
    picture = Image.open(io.BytesIO(content + _END), formats=["JPEG"])
    segments = list(_segments(content))
    restart = bytes([0xFF, 0xD0 + len(_RESTART.findall(content, segments[-1][2])) % 8])  # the next that is due
    if _finished_coefficients(segments) < 64 * len(picture.getbands()) or any(
        Image.open(io.BytesIO(content + noise + restart + noise + _END), formats=["JPEG"]).tobytes()
        != picture.tobytes()
        for noise in _NOISE
    ):
        raise ValueError("it is cut short.")
    return picture


def _segments(content: bytes) -> Iterator[tuple[int, bytes, int]]:
    """Each segment's marker, its header and the position after that."""
    position = 0
    while match := _MARKER.search(content, position):
        start = match.end()
        position = start + int.from_bytes(content[start : start + 2], "big")
        yield content[start - 1], content[start + 2 : position], position


def _finished_coefficients(segments: list[tuple[int, bytes, int]]) -> int:
    """How many of each component's 64 coefficients the scans give down to their last bit, summed."""
    scans = [header for marker, header, _ in segments if marker == _START_OF_SCAN and len(header) >= 6]
    if any(marker in _PROGRESSIVE for marker, _, _ in segments):
        return sum(scan[0] * (scan[-2] - scan[-3] + 1) for scan in scans if scan[-1] & 0x0F == 0)
    return sum(scan[0] * 64 for scan in scans)
