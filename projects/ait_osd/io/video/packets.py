"""A video's packets, and what its container tells of those that are missing."""

from collections.abc import Iterator
from math import inf
from os import PathLike
from pathlib import Path
from typing import Any

import av

# FFmpeg goes by a file's content, and a playlist under a video's name could make it open other files or addresses.
_CONTAINERS = {"format_whitelist": "mov,matroska,avi,mpeg,mpegts,mpegvideo,asf", "protocol_whitelist": "file"}
_MATROSKA_HEADERS = 128  # more bytes than that format's headers take between two packets
_SYNC_BYTE = 0x47
_SYNC_PLACES = ((0, 188), (4, 192), (0, 204))  # its offset and period in each kind of MPEG-TS
_MOST_SEARCHED = 2**24


def open_video(path: str | PathLike) -> Any:
    """An AVI file with a whole index is read by it. Otherwise, damage would shift the times of all later frames."""
    name = str(Path(path).absolute())
    container: Any = av.open(name, container_options=_CONTAINERS)
    if container.format.name == "avi" and container.streams.video:
        stream = container.streams.video[0]
        if len(stream.index_entries) and stream.index_entries[-1].timestamp + 1 == stream.frames:
            container.close()
            return av.open(name, container_options=_CONTAINERS | {"fflags": "+sortdts"})
    return container


class Packets:
    """Iterates over the packets of the first video stream. The last is empty, and flushes the decoder.

    FFmpeg can skip damage in Matroska and MPEG-TS without an error. We then mark the next packet as corrupt.

    Attributes:
        start, step, end: The time of the first frame, the usual time between two, and the end of the packets so far.
    """

    def __init__(self, container: Any) -> None:
        self._container, self.stream = container, container.streams.video[0]
        self.format = container.format.name.split(",")[0]
        self.start = self.end = self.seconds(self.stream.start_time or 0)
        self.step = 1 / float(self.stream.guessed_rate or 25)
        self._count = 0

    def __iter__(self) -> Iterator[av.Packet]:
        checked = {"matroska": self._matroska_packets, "mpegts": self._mpegts_packets}.get(self.format)
        for packet in checked() if checked else self._container.demux(self.stream):
            self._count += packet.size > 0
            if packet.pts is not None and not packet.is_discard:
                self.end = max(self.end, self.seconds(packet.pts + (packet.duration or 0)))
            yield packet

    def seconds(self, ticks: int) -> float:
        return float(ticks * self.stream.time_base)

    def is_cut_short(self, last_frame: float) -> bool:
        """A file that was cut between two packets decodes without an error, but falls short of its header."""
        if self.format == "mov" and self._count >= self.stream.frames:
            return False
        return max(self.end, last_frame + self.step) < self._promised_end() - (0.2 if self.stream.frames else 1)

    def _matroska_packets(self) -> Iterator[av.Packet]:
        """The sign of damage is bytes that belong to no packet of any stream."""
        position, largest, skipped = 0, 0, False
        for packet in self._container.demux():
            if packet.pos is not None:
                skipped |= 0 < position < packet.pos - _MATROSKA_HEADERS
                size = packet.size + sum(data.data_size for data in packet.iter_sidedata())
                position = max(position, packet.pos) + size  # the packets of one block share its position
                largest = max(largest, size)
            if packet.stream.index != self.stream.index:
                continue
            # A cut file ends within one more packet. If it goes on for longer, its last frames are damaged.
            goes_on = not packet.size and self._container.size > position + largest + _MATROSKA_HEADERS
            if goes_on and self._promised_end() > self.end + self.step:
                skipped, self.end = True, self._promised_end()
            packet.is_corrupt, skipped = skipped, False
            yield packet

    def _mpegts_packets(self) -> Iterator[av.Packet]:
        """FFmpeg misses one loss in 16, as its counter has 4 bits. So we check the bytes wherever time jumps."""
        position, due = 0, inf
        with Path(self._container.name).open("rb") as file:
            for packet in self._container.demux(self.stream):
                if packet.pos is not None and packet.dts is not None:
                    if self.seconds(packet.dts) > due + self.step / 2:
                        file.seek(position)
                        packet.is_corrupt |= _lacks_sync_bytes(file.read(min(packet.pos - position, _MOST_SEARCHED)))
                    position, due = packet.pos, self.seconds(packet.dts) + self.step
                yield packet

    def _promised_end(self) -> float:
        """The time at which the header says that the video ends, or 0."""
        stream = self.stream
        if stream.frames and self.format == "mov" and stream.duration:
            return self.start + self.seconds(stream.duration)
        if stream.frames:
            return self.start + float(stream.frames / (stream.average_rate or 25))
        hours, minutes, seconds = map(float, stream.metadata.get("DURATION", "0:0:0").split(":"))  # Matroska
        return 3600 * hours + 60 * minutes + seconds


def _lacks_sync_bytes(content: bytes) -> bool:
    return all(set(content[offset::period]) - {_SYNC_BYTE} for offset, period in _SYNC_PLACES)
