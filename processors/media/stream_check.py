"""Measuring a camera's resolution and keyframe interval from a short sample of its stream."""

from collections.abc import Iterable
from dataclasses import dataclass

from memory.errors import ArgusError
from processors.media.file_source import PACKETS_TO_FIRST_PICTURE
from processors.media.packets import Image, Packet
from processors.media.seek import decode

RECOMMENDED_SHORT_SIDE_PX = 720
"""At this resolution, keys across a room have about the 30 px that recognition needs."""

MAX_KEYFRAME_INTERVAL_S = 2.5
"""The recommended 2 s, with a margin for a camera that runs below its nominal frame rate."""

MAX_SAMPLE_S = 5.0


@dataclass(frozen=True, slots=True)
class StreamMeasurement:
    image: Image
    keyframe_interval: float | None
    """In seconds. None if there was no second keyframe within `MAX_SAMPLE_S`."""


def measure_stream(packets: Iterable[Packet]) -> StreamMeasurement:
    """`packets` starts with a keyframe, and is read up to the next."""
    sample: list[Packet] = []
    interval = None
    for packet in packets:
        elapsed = packet.decode_time - sample[0].decode_time if sample else 0.0
        if sample and packet.keyframe:
            interval = elapsed
            break
        sample.append(packet)
        if elapsed > MAX_SAMPLE_S or len(sample) >= PACKETS_TO_FIRST_PICTURE:
            break
    if (frame := next(decode(sample), None)) is None:
        raise ArgusError("The camera answers, but sends no picture that Argus can decode. Set it to H.264.")
    return StreamMeasurement(frame.full, interval)
