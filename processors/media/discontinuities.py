"""Timestamp discontinuities, which occur where recordings were concatenated or a recorder's clock was reset."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import av

from processors.media.demux import demux_until_error
from processors.media.packets import Packet

MAX_BACKWARD_STEP_S = 1.0
"""A larger step back is a discontinuity, not jitter."""

MAX_FORWARD_STEP_S = {"mpegts": 10.0, "mpeg": 10.0, "flv": math.inf, "dhav": math.inf}
"""By container format that permits discontinuities. MPEG clocks have an arbitrary origin, so a larger step is a new
origin, as in FFmpeg's `dts_delta_threshold`. In any other format it is a real pause in the recording."""


class ContinuousClock:
    """Maps a stream's timestamps onto a timeline on which each discontinuity lasts one packet."""

    def __init__(self, container_format: str) -> None:
        self._max_forward_step = MAX_FORWARD_STEP_S.get(container_format, math.inf)
        self._previous: float | None = None
        self._offset = 0.0

    def get_offset(self, timestamp: float, packet_duration: float) -> float:
        """Return the seconds to add to this packet's timestamps. Call it for each packet, in decoding order."""
        if self._previous is not None and self.is_discontinuity(timestamp - self._previous):
            self._offset += self._previous + packet_duration - timestamp
        self._previous = timestamp
        return self._offset

    def is_discontinuity(self, step: float) -> bool:
        return not -MAX_BACKWARD_STEP_S <= step <= self._max_forward_step


def has_discontinuity(stream: av.VideoStream) -> bool:
    """Demux the whole stream if its container permits discontinuities. Its header and its end do not reveal them."""
    container_format = stream.container.format.name
    if container_format not in MAX_FORWARD_STEP_S:
        return False
    clock, tick = ContinuousClock(container_format), float(stream.time_base or 0)
    timestamps = (packet.dts * tick for packet in demux_until_error(stream) if packet.dts is not None)
    return any(clock.is_discontinuity(later - earlier) for earlier, later in pairwise(timestamps))


def remove_discontinuities(packets: Iterable[Packet], container_format: str, frame_interval: float) -> Iterator[Packet]:
    clock = ContinuousClock(container_format)
    for packet in packets:
        offset = clock.get_offset(packet.decode_time, frame_interval)
        yield replace(packet, time=packet.time + offset, decode_time=packet.decode_time + offset) if offset else packet
