"""Mapping a live camera's timestamps to Unix time, despite errors in its clock and in the system clock."""

import math
import time
from collections.abc import Callable, Iterable, Iterator

from processors.media.packets import Packet

MIN_CLOCK_RATE = 0.5
"""After the system clock steps back, time runs at this fraction of real speed until the two converge."""

SMOOTHING_TIME_CONSTANT_S = 0.5
"""How quickly timestamps converge on arrival time. Jitter is smoothed, and a rate wrong by a fifth lags by 0.1 s."""

MAX_REORDERED_CORRECTION = 0.2
"""The most that a frame's spacing is changed where there are B-frames. More would swap their order."""

MAX_DRIFT_S = 1.0
"""A timestamp is never further than this from when its frame arrived. Only B-frames make it later at all."""

DISCONTINUITY_THRESHOLD_S = 5.0
"""A step in the camera's timestamps that differs this much from the time that passed is a fault, not a delay."""

BURST_INTERVAL_S, MAX_BURST_PACKETS = 0.01, 150
"""Packets that arrive closer together than this were buffered. At most `MAX_BURST_PACKETS` are held back."""

MIN_STEP_S = 0.001
"""Keeps the frames of a burst apart."""


class WallClock:
    """Monotonic Unix time."""

    def __init__(
        self,
        not_before: float = 0.0,
        system: Callable[[], float] = time.time,
        steady: Callable[[], float] = time.monotonic,
    ) -> None:
        self._system, self._steady = system, steady
        self._last, self._read_at = not_before, steady()

    def now(self) -> float:
        before, self._read_at = self._read_at, self._steady()
        self._last = max(self._system(), self._last + MIN_CLOCK_RATE * (self._read_at - before))
        return self._last


class StreamClock:
    """Assigns Unix timestamps that keep the camera's frame spacing but track arrival time."""

    def __init__(self, now: Callable[[], float], not_before: float = -math.inf) -> None:
        self._now = now
        self._camera_timestamp, self._arrival, self._timestamp = math.inf, 0.0, not_before
        self._reorder_delay = 0.0
        """The largest PTS minus DTS so far."""

    def assign_timestamps(self, connection: Iterable[Packet]) -> Iterator[Packet]:
        """Restamp one connection's packets.

        Those buffered while it was opening arrive in a burst, and are backdated.
        """
        packets, self._camera_timestamp = iter(connection), math.inf
        burst, arrival = self._read_initial_burst(packets)
        for packet in burst:
            yield self._restamp_packet(
                packet, arrival - _clamp(burst[-1].decode_time - packet.decode_time, 0, DISCONTINUITY_THRESHOLD_S)
            )
        for packet in packets:
            yield self._restamp_packet(packet, self._now())

    def _read_initial_burst(self, packets: Iterator[Packet]) -> tuple[list[Packet], float]:
        """Return the packets up to the first that was not buffered, and its arrival time."""
        burst: list[Packet] = []
        arrival = 0.0
        for packet in packets:
            before, arrival = arrival, self._now()
            burst.append(packet)
            self._reorder_delay = max(self._reorder_delay, _get_reorder_delay(packet))
            if len(burst) > 1 and (arrival - before > BURST_INTERVAL_S or len(burst) > MAX_BURST_PACKETS):
                break
        return burst, arrival

    def _restamp_packet(self, packet: Packet, arrival: float) -> Packet:
        self._reorder_delay = max(self._reorder_delay, _get_reorder_delay(packet))
        step, arrival = packet.decode_time - self._camera_timestamp, arrival - self._reorder_delay
        if step <= 0 or abs(step - (arrival - self._arrival)) > DISCONTINUITY_THRESHOLD_S:
            timestamp = arrival
        else:
            correction = (arrival - self._timestamp - step) * min(step / SMOOTHING_TIME_CONSTANT_S, 1)
            limit = MAX_REORDERED_CORRECTION * step if self._reorder_delay else math.inf
            timestamp = self._timestamp + step + _clamp(correction, -limit, limit)
        latest = arrival + (MAX_DRIFT_S if self._reorder_delay else 0)
        timestamp = max(_clamp(timestamp, arrival - MAX_DRIFT_S, latest), self._timestamp + MIN_STEP_S)
        self._camera_timestamp, self._arrival, self._timestamp = packet.decode_time, arrival, timestamp
        return Packet(packet.data, timestamp + _get_reorder_delay(packet), timestamp, packet.keyframe, packet.format)


def _get_reorder_delay(packet: Packet) -> float:
    delay = packet.time - packet.decode_time
    return delay if 0 < delay < DISCONTINUITY_THRESHOLD_S else 0.0


def _clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
