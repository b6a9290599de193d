"""Decoding a video's frames and numbering them, also where the file is damaged."""

from collections import deque
from collections.abc import Iterator
from math import inf

import av

from .packets import Packets

_MAX_REORDERING = 16  # how many packets of later frames H.264 and HEVC may store before a frame's own


class NumberedFrames:
    """Iterates over the (number, time, frame) of each frame that decodes.

    Frames are numbered by counting, which suits a variable frame rate too. After a sign of damage, the count also takes
    in the packets that gave no frame or, where the packets themselves are missing, what the frame rate says of the gap.

    Attributes:
        lost: The numbers that were passed over.
        first_damaged: The number from which frames may be lost or show errors, or None in a healthy video.
        is_cut_short: Whether the file ends before the video does. It is known once the iteration has ended.
    """

    def __init__(self, packets: Packets) -> None:
        self._packets = packets
        # With threads, errors in the last frames are lost, and a damaged frame is not the same on every reading.
        packets.stream.codec_context.thread_count = 1
        self._awaited: list[float] = []  # the times of the packets whose frames have not come yet
        self._gaps: list[tuple[float, float]] = []  # the times between which frames were counted as lost
        self._is_damaged = False
        self._packets_missing_until = -inf  # the time of the first keyframe after the place where some may be
        self.lost: list[range] = []
        self.first_damaged: int | None = None
        self.is_cut_short = False

    def __iter__(self) -> Iterator[tuple[int, float, av.VideoFrame]]:
        packets = self._packets
        number, origin, previous = -1, None, packets.start - packets.step
        for frame in self._decoded():
            ticks = frame.dts if packets.format == "avi" else frame.pts  # AVI stores no times of presentation
            time = previous + packets.step if ticks is None else packets.seconds(ticks)
            if time < previous and any(start < time < stop for start, stop in self._gaps):
                continue  # after damage, a decoder can give out a frame too late
            number, previous = number + self._count_lost(number, previous, time) + 1, time
            if origin is None:
                origin = packets.start if number else time
            if frame.is_corrupt and self.first_damaged is None:
                self.first_damaged = number
            yield number, time - origin, frame
        self.is_cut_short = packets.is_cut_short(previous)
        if origin is None and not self.is_cut_short:
            raise av.InvalidDataError(0, "none of its frames can be decoded")
        self._count_lost(number, previous, packets.end)

    def _decoded(self) -> Iterator[av.VideoFrame]:
        for packet in self._read_ahead():
            if packet.is_corrupt:
                self._note_damage(packets_missing=self._packets.format != "mov")
            is_whole = not packet.is_corrupt or self._packets.format == "matroska"  # where damage lies before it
            if packet.is_keyframe and is_whole and packet.pts is not None and self._packets_missing_until == inf:
                self._packets_missing_until = self._packets.seconds(packet.pts)
            try:
                frames = packet.decode()
                has_errors = any(frame.is_corrupt for frame in frames)
            except av.FFmpegError:
                frames, has_errors = [], True
            if has_errors:  # MP4's index gives a packet for every frame, and Matroska's missing ones are marked
                self._note_damage(packets_missing=self._packets.format not in ("mov", "matroska"))
            yield from frames

    def _read_ahead(self) -> Iterator[av.Packet]:
        """The packets, with the times of all frames that are shown before each one's already awaited."""
        ahead: deque[av.Packet] = deque()
        for packet in self._packets:
            if packet.pts is not None and not packet.is_discard:
                self._awaited.append(self._packets.seconds(packet.pts))
            ahead.append(packet)
            if len(ahead) > _MAX_REORDERING:
                yield ahead.popleft()
        yield from ahead

    def _note_damage(self, packets_missing: bool) -> None:
        self._is_damaged = True
        if packets_missing:
            self._packets_missing_until = inf

    def _count_lost(self, number: int, previous: float, time: float) -> int:
        """Record the frames that are missing after frame `number`, between its time and the next one's."""
        count = sum(previous < other < time for other in self._awaited) if self._is_damaged else 0
        self._awaited = [other for other in self._awaited if other > time]
        if previous < self._packets_missing_until:
            count = max(round((time - previous) / self._packets.step) - 1, 0)
        if count:
            self.lost.append(range(number + 1, number + 1 + count))
            self._gaps.append((previous, time))
            if self.first_damaged is None:
                self.first_damaged = number + 1
        return count
