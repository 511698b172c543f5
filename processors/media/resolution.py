"""Tracking a live stream's resolution, which cameras and browsers change without notice."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from processors.media.decoder import Decoder
from processors.media.packets import Packet, VideoFormat

SIZE_HEADER_PATTERNS = {
    "h264": re.compile(rb"\0\0\x01[\x27\x47\x67](.+?)\0\0\x01", re.DOTALL),
    "hevc": re.compile(rb"\0\0\x01\x42\x01(.+?)\0\0\x01", re.DOTALL),
    "mjpeg": re.compile(rb"\xff[\xc0-\xc2]\0[\x0b\x11]\x08(....)", re.DOTALL),
}
"""The part of a keyframe that states its size: the sequence parameter set, or JPEG's start of frame."""

HEADER_SEARCH_BYTES = 4096


def track_resolution(packets: Iterable[Packet]) -> Iterator[Packet]:
    """Yield packets with their true size, from the first decodable keyframe.

    A frame is decoded only if its header changed.
    """
    header: list[bytes] | None = None
    video_format: VideoFormat | None = None
    for packet in packets:
        if packet.keyframe:
            current_header = SIZE_HEADER_PATTERNS[packet.format.codec].findall(packet.data, 0, HEADER_SEARCH_BYTES)
            if current_header != header or video_format is None:
                header, video_format = current_header, _measure_format(packet)
        if video_format:
            yield Packet(packet.data, packet.time, packet.decode_time, packet.keyframe, video_format)


def _measure_format(keyframe: Packet) -> VideoFormat | None:
    decoder, codec = Decoder(), keyframe.format.codec
    frames = decoder.decode(replace(keyframe, format=VideoFormat(codec, 0, 0))) + decoder.drain()
    return VideoFormat(codec, *frames[0].coded_size) if frames else None
