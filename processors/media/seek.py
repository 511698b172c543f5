"""Frame-accurate seeking in files and recordings."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from processors.media.decoder import DecodedFrame, Decoder
from processors.media.demux import skip_to_keyframe
from processors.media.file_source import SAME_TIME_S, read_packets
from processors.media.mp4 import read_segment
from processors.media.packets import Packet, PacketRotator


@dataclass(frozen=True, slots=True)
class Piece:
    """A time range of one file."""

    path: Path
    origin: float
    """The time of the file's first frame."""
    start: float
    end: float
    segment: bool
    """Whether it is a recorded segment, which the next one continues without a gap."""
    rotation: int = 0
    """Degrees anticlockwise, in addition to the file's metadata."""


def read_piece_packets(pieces: Sequence[Piece], start: float, end: float) -> Iterator[Packet]:
    """Yield, as one stream, the packets needed to decode a range of consecutive `pieces`.

    A corrupt segment leaves a gap.
    """
    first = max((index for index, piece in enumerate(pieces) if piece.start <= start + SAME_TIME_S), default=0)
    rotator = PacketRotator()
    for piece in pieces[first:]:
        if not piece.segment and piece.start > end + SAME_TIME_S:
            return
        if piece.segment:
            packets = skip_to_keyframe(read_segment(piece.path, piece.origin), start + SAME_TIME_S)
            for packet in takewhile(lambda packet: packet.decode_time <= end + SAME_TIME_S, packets):
                yield rotator.rotate(packet, piece.rotation)
        else:
            # A recorder's consecutive files can overlap.
            limit = math.inf if piece is pieces[-1] else piece.end - SAME_TIME_S
            for packet in read_packets(piece.path, piece.origin, max(start - piece.origin, 0), end - piece.origin):
                if packet.time >= limit:
                    break
                yield rotator.rotate(packet, piece.rotation)


def decode(packets: Iterable[Packet]) -> Iterator[DecodedFrame]:
    """Yield every frame in presentation order."""
    decoder = Decoder()
    for packet in packets:
        yield from decoder.decode(packet)
    yield from decoder.drain()


def decode_range(pieces: Sequence[Piece], start: float, end: float) -> Iterator[DecodedFrame]:
    frames = decode(read_piece_packets(pieces, start, end))
    return (frame for frame in frames if start - SAME_TIME_S <= frame.time <= end + SAME_TIME_S)


def decode_at_times(pieces: Sequence[Piece], times: Sequence[float]) -> Iterator[DecodedFrame]:
    """Yield the frame displayed at each of the ascending `times`, without repeats, in one decoding pass."""
    frame_iterator = decode(read_piece_packets(pieces, times[0], times[-1]))
    current, next_frame, last_yielded = next(frame_iterator, None), next(frame_iterator, None), None
    for time in times:
        while next_frame and next_frame.time <= time + SAME_TIME_S:
            current, next_frame = next_frame, next(frame_iterator, None)
        if current and current is not last_yielded:
            last_yielded = current
            yield current
