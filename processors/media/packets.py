"""Compressed video as plain values, which sources produce and recording and perception consume."""

from dataclasses import dataclass, replace

import numpy as np
import numpy.typing as npt

Image = npt.NDArray[np.uint8]
"""An upright BGR image of shape (rows, columns, 3)."""


@dataclass(frozen=True, slots=True)
class VideoFormat:
    """The parameters that a decoder needs before the first packet."""

    codec: str
    """An FFmpeg decoder's name, such as `h264`."""
    width: int
    height: int
    extradata: bytes = b""
    rotation: int = 0
    """Degrees anticlockwise that make the picture upright, as in `av.VideoFrame.rotation`."""
    tag: str = ""
    """The container's four-letter code, which some old codecs need."""
    sample_aspect_ratio: float | None = None
    """A pixel's width divided by its height, if the container states it. Otherwise the bitstream's value applies."""


@dataclass(frozen=True, slots=True)
class Packet:
    """One compressed frame. Packets are in decoding order, so with B-frames `time` is not monotonic."""

    data: bytes
    time: float
    """The presentation timestamp, in Unix seconds."""
    decode_time: float
    keyframe: bool
    format: VideoFormat


class PacketRotator:
    """Adds a rotation to the format of a stream's packets. A new one starts at a keyframe, as any format must."""

    def __init__(self) -> None:
        self._degrees = 0

    def rotate(self, packet: Packet, degrees: int) -> Packet:
        if packet.keyframe:
            self._degrees = degrees
        if not self._degrees:
            return packet
        return replace(packet, format=replace(packet.format, rotation=(packet.format.rotation + self._degrees) % 360))
