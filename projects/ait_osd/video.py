"""Reading and writing video with PyAV, one frame in memory at a time."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np

from ait_osd.errors import InputError

# FFmpeg goes by a file's content, and a playlist under a video's name could make it open other files or addresses.
_CONTAINERS = {"format_whitelist": "mov,matroska,avi,mpeg,mpegts,mpegvideo,asf", "protocol_whitelist": "file"}
_TICK = Fraction(1, 60_000)


class Frame(NamedTuple):
    """`pixels` is (H, W, 3) RGB as a player shows it, and `time` counts seconds from the first frame."""

    number: int
    time: float
    pixels: np.ndarray


def read_video(path: str | PathLike, every: int = 1, start: int = 0) -> Iterator[Frame]:
    """Yield the frames whose number is a multiple of `every`, from `start` on. A damaged file raises where it ends."""
    try:
        with _open(path) as container:
            stream = container.streams.video[0]
            stream.thread_type = "SLICE"  # with threads for whole frames, errors in the last few are lost
            numbers, packets, first, time, step = count(), 0, None, 0.0, 1 / float(stream.guessed_rate or 25)
            for packet in container.demux(stream):
                packets += packet.size > 0
                for frame in packet.decode():
                    number = next(numbers)
                    first = frame.time or 0.0 if first is None else first
                    time = number * step if frame.time is None else frame.time - first
                    if number >= start and number % every == 0:
                        yield Frame(number, round(time, 6), _as_shown(frame, stream.sample_aspect_ratio))
            if first is None or _ends_early(container, packets, time + step):
                raise InputError(f"Cannot read the video {path}: it is cut short.")
    except (av.FFmpegError, OSError, IndexError, UnicodeError) as error:
        raise InputError(f"Cannot read the video {path}: {getattr(error, 'strerror', 'it has no picture')}.") from error


def count_frames(path: str | PathLike) -> int:
    """An estimate from the header, and 0 if there is none."""
    try:
        with _open(path) as container:
            stream = container.streams.video[0]
            return stream.frames or round((container.duration or 0) / av.time_base * (stream.guessed_rate or 0))
    except (av.FFmpegError, OSError, IndexError, UnicodeError):
        return 0


def write_video(path: Path, frames: Iterable[Frame]) -> None:
    """Write H.264 in MP4, without sound. Each frame keeps its time."""
    with av.open(str(path.absolute()), "w", format="mp4") as container:
        stream: Any = container.add_stream("libx264", options={"preset": "veryfast", "crf": "20"})
        stream.time_base = stream.codec_context.time_base = _TICK
        tick = -1
        for frame in frames:
            if tick < 0:  # the codec needs even sides
                stream.height, stream.width = (side + side % 2 for side in frame.pixels.shape[:2])
            picture = av.VideoFrame.from_ndarray(frame.pixels, "rgb24")
            tick = picture.pts = max(round(frame.time / _TICK), tick + 1)
            picture.time_base = _TICK
            container.mux(stream.encode(picture))
        container.mux(stream.encode())


def _open(path: str | PathLike) -> Any:
    return av.open(str(Path(path).absolute()), container_options=_CONTAINERS)


def _as_shown(frame: av.VideoFrame, pixel_aspect: Fraction | None) -> np.ndarray:
    pixels = frame.to_ndarray(format="rgb24", width=round(frame.width * (pixel_aspect or 1)))
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))


def _ends_early(container: Any, packets: int, seconds: float) -> bool:
    """A file that was cut between two packets decodes without an error, but falls short of its header."""
    stream = container.streams.video[0]
    if stream.frames and container.format.name.startswith("mov") and stream.duration:
        return packets < stream.frames and seconds < float(stream.duration * stream.time_base) - 0.2
    if stream.frames:
        return seconds < float(stream.frames / (stream.average_rate or 25)) - 0.2
    hours, minutes, rest = map(float, stream.metadata.get("DURATION", "0:0:0").split(":"))  # Matroska
    return seconds + float((stream.start_time or 0) * stream.time_base) < 3600 * hours + 60 * minutes + rest - 1
