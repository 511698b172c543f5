"""Muxing packets to MP4, and demuxing recorded segments, without decoding."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av

from processors.media.demux import copy_packets, demux_until_error
from processors.media.encoder import TICKS_PER_S
from processors.media.packets import Packet

RECORDABLE_CODECS = frozenset({"h264", "hevc", "mjpeg"})
"""Codecs that MP4 supports and whose keyframes are self-contained."""

FRAGMENTED = {"movflags": "empty_moov+default_base_moof+frag_every_frame+skip_trailer", "flush_packets": "1"}
"""Each frame is on disk once the next arrives, so the file can be read as it grows and a crash loses one frame."""

NO_PROBE_OPTIONS = {"probesize": "32", "codec_whitelist": "none"}
"""Stops FFmpeg from decoding a keyframe on opening, since a segment's header already describes the stream."""

TICK = Fraction(1, TICKS_PER_S)


class Mp4Writer:
    """The first packet must be a keyframe, and all must share its format. `origin` becomes time 0."""

    def __init__(self, target: str | BinaryIO, first: Packet, origin: float, options: dict[str, str]) -> None:
        self._container = av.open(target, "w", format="mp4", container_options=options)
        video_format = first.format
        self._stream = self._container.add_mux_stream(
            video_format.codec, width=video_format.width, height=video_format.height, time_base=TICK
        )
        self._origin = origin
        self._last_dts: int | None = None

    def write(self, packet: Packet) -> None:
        dts = round((packet.decode_time - self._origin) * TICKS_PER_S)
        # MP4 rejects two frames with one DTS, and a PTS that precedes its DTS.
        step = 1 if self._last_dts is None else max(dts - self._last_dts, 1)
        self._last_dts = dts if self._last_dts is None else self._last_dts + step
        muxed = av.Packet(packet.data)
        muxed.stream, muxed.time_base, muxed.is_keyframe = self._stream, TICK, packet.keyframe
        muxed.dts, muxed.pts = self._last_dts, max(round((packet.time - self._origin) * TICKS_PER_S), self._last_dts)
        muxed.duration = step
        self._container.mux(muxed)

    def close(self) -> None:
        self._container.close()


def read_segment(path: Path, start: float) -> Iterator[Packet]:
    """Yield the segment's packets, the first at `start`. A corrupt or missing file yields what can be read."""
    with suppress(av.FFmpegError), av.open(f"file:{path}", "r", "mp4", container_options=NO_PROBE_OPTIONS) as container:
        time_offset = None
        for stream in container.streams.video[:1]:
            for packet in copy_packets(stream, demux_until_error(stream)) if stream.codec_context else ():
                time_offset = start - packet.time if time_offset is None else time_offset
                yield Packet(
                    packet.data,
                    packet.time + time_offset,
                    packet.decode_time + time_offset,
                    packet.keyframe,
                    packet.format,
                )


def measure_segment_duration(path: Path) -> float:
    """Return the seconds from the first frame to the end of the last readable one."""
    times = [packet.time for packet in read_segment(path, 0.0)]
    return max(times) * len(times) / (len(times) - 1) if len(times) > 1 else 0.0
