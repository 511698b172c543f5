"""Converts FFmpeg's packets, from a file or a camera, to `Packet` values.

H.264 and H.265 are output as Annex B with parameter sets in every keyframe, so that a decoder, a recording or a viewer
can start at any keyframe.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import TypeAlias

import av
from av.bitstream import BitStreamFilterContext
from av.container import InputContainer

from processors.media.encoder import Encoder
from processors.media.packets import Packet, VideoFormat

AvPacket: TypeAlias = "av.Packet[av.VideoStream]"

DEFAULT_FPS = 25.0
"""FFmpeg's own assumption for video that states no rate."""

REORDER_S = 0.2
"""The assumed delay from DTS to PTS, where a container has no DTS."""


def get_frame_rate(stream: av.VideoStream) -> float:
    if not has_timestamps(stream):  # Here `average_rate` is the demuxer's default, whatever the bitstream states.
        return float(stream.codec_context.framerate or DEFAULT_FPS)
    return float(stream.average_rate or stream.guessed_rate or DEFAULT_FPS)


def has_timestamps(stream: av.VideoStream) -> bool:
    """False for an elementary stream, such as raw H.264."""
    return av.format.Flags.no_timestamps not in av.format.Flags(stream.container.format.flags)


def copy_packets(stream: av.VideoStream, demuxed: Iterable[AvPacket], rotation: int = 0) -> Iterator[Packet]:
    """Yield the compressed frames unchanged, with the stream's timestamps in seconds. Corrupt ones are skipped."""
    context, bitstream_filter = stream.codec_context, None
    aspect_ratio = float(stream.sample_aspect_ratio or 0) or None
    if context.name in ("h264", "hevc"):
        bitstream_filter = BitStreamFilterContext(f"{context.name}_mp4toannexb,dump_extra=freq=keyframe", stream)
        video_format = VideoFormat(context.name, context.width, context.height, rotation=rotation)
    else:
        tag = context.codec_tag.strip("\0")
        video_format = VideoFormat(context.name, context.width, context.height, context.extradata or b"", rotation, tag)
    if aspect_ratio != float(context.sample_aspect_ratio or 1):
        video_format = replace(video_format, sample_aspect_ratio=aspect_ratio)
    for packet, time, decode_time in _assign_timestamps(stream, demuxed):
        with suppress(av.InvalidDataError):
            for filtered in bitstream_filter.filter(packet) if bitstream_filter else [packet]:
                yield Packet(bytes(filtered), time, decode_time, filtered.is_keyframe, video_format)


def decode_frames(stream: av.VideoStream, demuxed: Iterable[AvPacket]) -> Iterator[tuple[av.VideoFrame, float]]:
    """Yield frames in presentation order, each with the DTS of the packet that it trails by the reordering delay.

    That is correct even if the container stores only the decoding order, as AVI does.
    """
    context = stream.codec_context
    context.thread_count = 1
    times = deque[float](maxlen=context.reorder_depth + 1)
    for packet, _, decode_time in _assign_timestamps(stream, demuxed):
        times.append(decode_time)
        with suppress(av.InvalidDataError):
            yield from ((frame, times.popleft()) for frame in stream.decode(packet) if times)
    yield from ((frame, times.popleft()) for frame in stream.decode(None) if times)


def transcode_packets(stream: av.VideoStream, demuxed: Iterable[AvPacket], rotation: int = 0) -> Iterator[Packet]:
    """Transcode to lossless H.264, for a stream whose packets cannot be decoded outside their container."""
    encoder = Encoder(lossless=True, sample_aspect_ratio=stream.sample_aspect_ratio)
    for frame, time in decode_frames(stream, demuxed):
        yield encoder.encode(frame, time, rotation)


def skip_to_keyframe(packets: Iterable[Packet], time: float) -> Iterator[Packet]:
    """Return the packets from the last keyframe with a timestamp at or before `time`."""
    packets, group = iter(packets), list[Packet]()
    for packet in packets:
        if packet.keyframe and packet.time <= time:
            group.clear()
        group.append(packet)
        if packet.decode_time > time:
            break
    return chain(group, packets)


def demux_until_error(stream: av.VideoStream) -> Iterator[AvPacket]:
    """Yield a file's packets up to its end or the first demuxing error."""
    assert isinstance(stream.container, InputContainer)
    with suppress(av.FFmpegError, OSError):
        yield from stream.container.demux(stream)


def _assign_timestamps(stream: av.VideoStream, demuxed: Iterable[AvPacket]) -> Iterator[tuple[AvPacket, float, float]]:
    """Yield each intact packet with its PTS and DTS in seconds. Missing times follow from the frame rate."""
    time_base_s, frame_interval = float(stream.time_base or 0), 1 / get_frame_rate(stream)
    reorder_delay = REORDER_S if stream.codec_context.has_b_frames else 0.0
    decode_time: float | None = None
    for packet in demuxed:
        if not packet.size or packet.is_corrupt:
            continue
        if packet.dts is not None:
            decode_time = packet.dts * time_base_s
        elif packet.pts is not None:
            decode_time = (
                packet.pts * time_base_s - reorder_delay
                if decode_time is None or not reorder_delay
                else decode_time + time_base_s
            )
        else:
            decode_time = 0.0 if decode_time is None else decode_time + frame_interval
            # The frame rate can change with each parameter set.
            frame_interval = (packet.duration or 0) * time_base_s or frame_interval
        yield packet, decode_time if packet.pts is None else packet.pts * time_base_s, decode_time
