"""Selects the packets to decode. In a static scene only keyframes are decoded, and other packets are deferred."""

from collections import deque
from collections.abc import Callable, Iterator
from statistics import median

from processors.config import SAMPLING
from processors.media.decoder import DecodedFrame, Decoder
from processors.media.packets import Packet

SKIP_FRAME_INTERVAL_S = 1 / 19
"""At shorter frame intervals, enough frames remain when non-reference frames are skipped."""


class FrameSampler:
    def __init__(
        self, is_idle: Callable[[], bool], has_changed: Callable[[DecodedFrame], bool], *, every_frame: bool
    ) -> None:
        self._is_idle, self._has_changed, self._every_frame = is_idle, has_changed, every_frame
        self._decoder = Decoder()
        self._deferred: list[Packet] = []
        """While idle: the last decoded keyframe, and all packets since."""
        self._previous: Packet | None = None
        self._frame_interval_s = 1.0
        self._max_packet_bytes = 0
        self._idle_packet_sizes: deque[int] = deque(maxlen=5)
        """The size of the largest packet in each of the latest GOPs without motion."""

    def feed(self, packet: Packet) -> Iterator[DecodedFrame]:
        """The frames to process now. Process each before requesting the next, since it may end the idle state."""
        previous, self._previous = self._previous, packet
        if previous:
            self._frame_interval_s += (
                min(abs(packet.decode_time - previous.decode_time), 1) - self._frame_interval_s
            ) / 4
        if self._deferred:
            yield from self._feed_idle(packet)
        elif packet.keyframe and self._is_idle() and not self._every_frame:
            yield from self._decoder.drain()
            self._deferred = [packet]
            yield from self._decoder.decode(packet) + self._decoder.drain()
            if not self._is_idle():
                yield from self.decode_deferred()
        else:
            yield from self._decode(packet)

    def decode_deferred(self) -> Iterator[DecodedFrame]:
        """Decode the deferred packets. Every packet is then decoded until the next keyframe of an idle scene."""
        deferred, self._deferred, self._max_packet_bytes = self._deferred, [], 0
        for packet in deferred:
            yield from self._decode(packet)

    def finish(self) -> Iterator[DecodedFrame]:
        yield from self.decode_deferred()
        yield from self._decoder.drain()

    def _feed_idle(self, packet: Packet) -> Iterator[DecodedFrame]:
        gap_s = packet.time - self._deferred[0].time
        if packet.keyframe and gap_s >= SAMPLING.min_keyframe_gap_s:
            frames = self._decoder.decode(packet) + self._decoder.drain()
            if frames and not self._has_changed(frames[-1]):
                self._idle_packet_sizes.append(self._max_packet_bytes)
                self._deferred, self._max_packet_bytes = [packet], 0
                yield frames[-1]
                return
        elif packet.decode_time - self._deferred[0].decode_time <= SAMPLING.max_decode_gap_s and not self._detect_burst(
            packet
        ):
            self._deferred.append(packet)
            return
        self._deferred.append(packet)
        yield from self.decode_deferred()

    def _detect_burst(self, packet: Packet) -> bool:
        if packet.keyframe:
            return False
        self._max_packet_bytes = max(self._max_packet_bytes, len(packet.data))
        if (
            not self._idle_packet_sizes
            or len(packet.data)
            <= SAMPLING.burst_size_ratio * median(self._idle_packet_sizes) + SAMPLING.burst_floor_bytes
        ):
            return False
        self._idle_packet_sizes.append(len(packet.data))  # Raises the threshold if only the noise has increased.
        return True

    def _decode(self, packet: Packet) -> list[DecodedFrame]:
        return self._decoder.decode(
            packet, skip_unreferenced=self._frame_interval_s < SKIP_FRAME_INTERVAL_S and not self._every_frame
        )
