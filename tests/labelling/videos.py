"""Clips in which a red disc moves right by 4 pixels a frame."""

import av

from tests.blobs import painted


def disc(frame):
    return 4 * frame, 20, 4 * frame + 40, 60


def write_clip(path, frames, picture=lambda frame: painted((160, 90), [disc(frame)]), rotation=0, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("mpeg4" if str(path).endswith(".avi") else "libx264", rate=10)
        stream.width, stream.height = picture(0).size
        if rotation:
            stream.set_display_rotation(rotation)
        for frame in range(frames):
            container.mux(stream.encode(av.VideoFrame.from_image(picture(frame))))
        container.mux(stream.encode())
