"""The only access to private attributes of aiortc, whose version is pinned for that reason."""

import queue
from collections.abc import Callable
from functools import cache

import aioice.ice
from aiortc import MediaStreamTrack, RTCRtpCodecParameters, RTCRtpReceiver
from aiortc.jitterbuffer import MAX_MISORDER, JitterFrame
from aiortc.rtp import RtpPacket
from aiortc.utils import uint16_add

EncodedFrame = tuple[RTCRtpCodecParameters, JitterFrame]


class _PassThroughJitterBuffer:
    """An Opus packet is a whole frame, so it needs no reassembly."""

    def __init__(self) -> None:
        self._last_sequence_number: int | None = None

    def add(self, packet: RtpPacket, retransmitted: bool = False) -> tuple[bool, list[JitterFrame]]:
        """Return no keyframe request, and the packet's frame unless it is late or a duplicate."""
        last = self._last_sequence_number
        if not packet.payload or (last is not None and uint16_add(last, -packet.sequence_number) < MAX_MISORDER):
            return False, []
        self._last_sequence_number = packet.sequence_number
        return False, [JitterFrame(packet.payload, packet.timestamp)]


class _DivertedQueue(queue.Queue[EncodedFrame | None]):
    """Passes only the end-of-stream marker to aiortc's decoder thread."""

    def __init__(self, on_frame: Callable[[EncodedFrame | None], None]) -> None:
        super().__init__()
        self._on_frame = on_frame

    def put(self, item: EncodedFrame | None, block: bool = True, timeout: float | None = None) -> None:
        self._on_frame(item)
        if item is None:
            super().put(item)


@cache
def enable_loopback_candidates() -> None:
    """aioice omits loopback, without which a machine with no network cannot reach its own browser."""
    get_host_addresses = aioice.ice.get_host_addresses
    aioice.ice.get_host_addresses = lambda use_ipv4, use_ipv6: ["127.0.0.1", *get_host_addresses(use_ipv4, use_ipv6)]


def disable_audio_prefetch(receiver: RTCRtpReceiver) -> MediaStreamTrack:
    """Return the receiver's audio track without aiortc's four-packet (80 ms) playout buffer."""
    vars(receiver)["_RTCRtpReceiver__jitter_buffer"] = _PassThroughJitterBuffer()
    assert receiver.track
    return receiver.track


def divert_encoded_frames(receiver: RTCRtpReceiver, on_frame: Callable[[EncodedFrame | None], None]) -> None:
    """Call `on_frame` with each encoded frame instead of decoding it, and with None at the end of the track."""
    vars(receiver)["_RTCRtpReceiver__decoder_queue"] = _DivertedQueue(on_frame)


async def request_keyframe(receiver: RTCRtpReceiver) -> None:
    """Send an RTCP picture loss indication to each of the receiver's senders."""
    for sender in receiver.getSynchronizationSources():
        await receiver._send_rtcp_pli(sender.source)
