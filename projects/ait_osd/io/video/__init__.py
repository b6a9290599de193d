"""Reading and writing video with PyAV, one frame in memory at a time."""

import warnings
from collections.abc import Callable, Generator, Iterable
from fractions import Fraction
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import ColorRange, Colorspace

from ait_osd.errors import InputError
from .numbering import NumberedFrames
from .packets import Packets, open_video
from .tone_mapping import tone_mapped

_TICK = Fraction(1, 60_000)
_BT709 = 1  # its number in ITU-T H.273, as a matrix, as primaries and as a transfer function
_GAPS_NAMED = 10


class Frame(NamedTuple):
    """`pixels` is (H, W, 3) RGB as a player shows it, and `time` counts seconds from the first frame."""

    number: int
    time: float
    pixels: np.ndarray


def read_video(
    path: str | PathLike, every: int = 1, start: int = 0, on_damage: Callable[[str], None] = warnings.warn
) -> Generator[Frame]:
    """Yield the frames whose number is a multiple of `every`, from `start` on.

    Frames that damage has made unreadable are left out, and the others keep their numbers. After the last frame,
    `on_damage` is then called once, with a sentence that names them. A file that is cut short raises where it ends.
    """
    try:
        with open_video(path) as container:
            frames = NumberedFrames(Packets(container))
            for number, time, frame in frames:
                if number >= start and number % every == 0:
                    yield Frame(number, round(time, 6), _as_shown(frame, container.streams.video[0]))
    except (av.FFmpegError, OSError, IndexError, UnicodeError) as error:
        raise InputError(f"Cannot read the video {path}: {getattr(error, 'strerror', 'it has no picture')}.") from error
    if frames.is_cut_short:
        raise InputError(f"Cannot read the video {path}: it is cut short.")
    if frames.first_damaged is not None:
        on_damage(f"The video {path} is damaged from frame {frames.first_damaged}: {_describe_loss(frames.lost)}.")


def count_frames(path: str | PathLike) -> int:
    """An estimate from the header, and 0 if there is none."""
    try:
        with open_video(path) as container:
            stream = container.streams.video[0]
            return stream.frames or round((container.duration or 0) / av.time_base * (stream.guessed_rate or 0))
    except av.FFmpegError, OSError, IndexError, UnicodeError:
        return 0


def write_video(path: Path, frames: Iterable[Frame]) -> None:
    """Write H.264 in MP4, in BT.709 colour and without sound. Each frame keeps its time."""
    with av.open(str(path.absolute()), "w", format="mp4") as container:
        stream: Any = container.add_stream("libx264", options={"preset": "veryfast", "crf": "20"})
        codec = stream.codec_context
        stream.time_base = codec.time_base = _TICK
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range = ColorRange.MPEG
        tick = -1
        for frame in frames:
            if tick < 0:  # the codec needs even sides
                codec.height, codec.width = (side + side % 2 for side in frame.pixels.shape[:2])
            picture = av.VideoFrame.from_ndarray(frame.pixels, "rgb24").reformat(
                codec.width, codec.height, "yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
            )
            tick = picture.pts = max(round(frame.time / _TICK), tick + 1)
            picture.time_base = _TICK
            container.mux(stream.encode(picture))
        container.mux(stream.encode())


def _as_shown(frame: av.VideoFrame, stream: Any) -> np.ndarray:
    pixels = frame.to_ndarray(format="rgb24", width=round(frame.width * (stream.sample_aspect_ratio or 1)))
    pixels = tone_mapped(pixels, stream.codec_context.color_trc, stream.codec_context.color_primaries)
    # `frame.side_data` would tie the frame into a reference cycle, and so keep it in memory.
    side_data = SideDataContainer(frame)  # type: ignore[call-arg]
    if (matrix := side_data.get("DISPLAYMATRIX")) is not None:
        pixels = _transformed(pixels, np.frombuffer(bytes(matrix), np.int32).reshape(3, 3))
    return np.ascontiguousarray(pixels)


def _transformed(pixels: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Turn and mirror by a display matrix, which shows (x, y) at (ax + cy, bx + dy), to the nearest quarter turn."""
    (a, b), (c, d) = matrix[:2, :2].tolist()
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


def _describe_loss(lost: list[range]) -> str:
    if not lost:
        return "no frame is lost, but some may show errors"
    gaps = [f"{gap[0]} to {gap[-1]}" if len(gap) > 1 else f"{gap[0]}" for gap in lost[:_GAPS_NAMED]]
    if unnamed := sum(map(len, lost[_GAPS_NAMED:])):
        gaps.append(f"and {unnamed} more")
    return f"some frames may show errors, and these are lost: {', '.join(gaps)}"
