"""Clips in which a red disc moves right by 4 pixels a frame."""

from fractions import Fraction

import av

from tests.blobs import painted


def disc(frame):
    return 4 * frame, 20, 4 * frame + 40, 60


def write_clip(path, frames, picture=lambda frame: painted((160, 90), [disc(frame)]), shown=None, tick=int, **options):
    """`shown` holds the arguments of a display matrix, and `tick` gives a frame's time in tenths of a second."""
    with av.open(str(path), "w", options=options) as container:
        codec, quality = ("mpeg4", {"qmax": "3"}) if str(path).endswith(".avi") else ("libx264", {})
        stream = container.add_stream(codec, rate=10, options=quality)
        stream.codec_context.width, stream.codec_context.height = picture(0).size
        stream.codec_context.gop_size = 12
        if shown:
            stream.set_display_rotation(**shown)
        for number in range(frames):
            frame = av.VideoFrame.from_image(picture(number))
            frame.pts, frame.time_base = tick(number), Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
