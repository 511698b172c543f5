"""Video files, in any container that PyAV reads, as packets on their true timestamps."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from itertools import chain, dropwhile, islice
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from memory.errors import ArgusError
from processors.media.decoder import compute_display_size
from processors.media.demux import (
    AvPacket,
    copy_packets,
    demux_until_error,
    get_frame_rate,
    has_timestamps,
    skip_to_keyframe,
    transcode_packets,
)
from processors.media.discontinuities import has_discontinuity, remove_discontinuities
from processors.media.packets import Packet

SAME_TIME_S = 6e-4
"""Closer timestamps are treated as equal, so that a frame's time, rounded to milliseconds, selects that frame."""

SELF_CONTAINED_CODECS = frozenset(
    {"h264", "hevc", "vp8", "vp9", "libdav1d", "mjpeg", "mpeg1video", "mpeg2video", "mpeg4", "h263", "flv", "theora"}
    | {"msmpeg4", "msmpeg4v2", "wmv1", "wmv2", "wmv3", "vc1", "prores"}
)
"""Decoders that need only a `VideoFormat`. Others also need a palette or a pixel layout, and are transcoded."""

DTS_ONLY_FORMATS = frozenset({"avi", "asf", "h264", "hevc"})
"""Containers without presentation timestamps."""

TEXT_FORMATS = frozenset({"tty", "bin", "xbin", "adf", "idf"})
"""FFmpeg renders these text formats as video."""

PACKETS_TO_FIRST_PICTURE = 1000
"""A file is rejected if this many packets, more than any usual keyframe interval, decode to no frame."""

TRUNCATION_THRESHOLD_S = 1.0
"""A file is truncated if its frames end this long before its stated duration."""


@dataclass(frozen=True, slots=True)
class VideoInfo:
    duration: float
    """The readable duration, in seconds."""
    width: int
    height: int
    """The size of the upright picture."""
    fps: float
    created: float | None
    """The creation time in the file's metadata, if any."""
    has_audio: bool
    is_truncated: bool = False
    """Whether the file is shorter than its stated duration."""
    estimated: bool = False
    """Whether it has no timestamps, so that they are derived from the frame rate."""
    is_discontinuous: bool = False
    """Whether its timestamps jump, which makes it unseekable."""


@dataclass(frozen=True, slots=True)
class _StreamProperties:
    """What is known only after decoding the first frame and scanning the timestamps."""

    origin: float
    rotation: int
    needs_transcoding: bool
    is_discontinuous: bool


@contextmanager
def open_media(path: Path) -> Iterator[InputContainer]:
    """Open `path` with all FFmpeg protocols disabled, so that a playlist cannot refer to another file or URL."""
    if re.search("[\ud800-\udfff]", str(path)):  # Python's escapes for undecodable bytes, which SQLite rejects.
        printable_path = os.fsencode(path).decode(errors="backslashreplace")
        raise ArgusError(f"The path {printable_path} is not valid UTF-8. Rename the file or its directory.")
    try:
        if not path.exists():
            raise ArgusError(f"There is no file {path}. Check the path.")
        if not path.is_file():
            raise ArgusError(f"{path} is not a file. Give the path of a video.")
        if not path.stat().st_size:
            raise ArgusError(f"{path.name} is empty. Copy or download it again.")
        file = path.open("rb")
    except OSError as error:
        raise ArgusError(f"Cannot read {path} ({error.strerror}). Check its permissions.") from None
    with file:
        try:
            container = av.open(file, "r", container_options={"protocol_whitelist": "none"}, metadata_errors="replace")
        except (av.FFmpegError, OSError):
            raise _create_not_video_error(path) from None
        with container:
            yield container


def probe(path: Path) -> VideoInfo:
    return _probe(path, _get_file_version(path))


def read_packets(path: Path, start: float, begin: float = 0.0, end: float | None = None) -> Iterator[Packet]:
    """Yield packets from the keyframe at or before `begin`, through every frame displayed by `end`.

    `start` is the Unix time of the file's first frame; `begin` and `end` are seconds into the file. A truncated or
    corrupt file yields what can be read. One without a decodable frame raises `ArgusError`.
    """
    properties = _read_stream_properties(path, _get_file_version(path))
    time_offset, last = start - properties.origin, math.inf if end is None else start + end + SAME_TIME_S
    for packet in _read_from_keyframe(path, properties, properties.origin + begin + SAME_TIME_S):
        if packet.decode_time + time_offset > last:
            return
        yield Packet(
            packet.data, packet.time + time_offset, packet.decode_time + time_offset, packet.keyframe, packet.format
        )


def _read_from_keyframe(path: Path, properties: _StreamProperties, time: float) -> Iterator[Packet]:
    """Seeking overshoots in some containers and fails in others, so this retries with a growing margin."""
    seek_margin = 0.0
    while True:
        from_start = properties.is_discontinuous or time - seek_margin <= properties.origin + 2 * SAME_TIME_S
        with open_media(path) as container:
            stream = _get_video_stream(container, path)
            demuxed = demux_until_error(stream) if from_start else _demux_from(stream, time - seek_margin)
            packets = (transcode_packets if properties.needs_transcoding else copy_packets)(
                stream, demuxed, properties.rotation
            )
            packets = remove_discontinuities(packets, container.format.name, 1 / get_frame_rate(stream))
            first_packets = list(islice(packets, 1))
            if from_start or (first_packets and first_packets[0].time <= time):
                yield from skip_to_keyframe(chain(first_packets, packets), time)
                return
        seek_margin = max(4 * seek_margin, 1.0)


def _demux_from(stream: av.VideoStream, time: float) -> Iterator[AvPacket]:
    """Yield packets from a keyframe near `time`, or none if the file is unseekable or has no timestamps."""
    assert isinstance(stream.container, InputContainer) and stream.time_base
    if not has_timestamps(stream):
        return
    with suppress(av.FFmpegError, OSError):
        stream.container.seek(int(time / stream.time_base), stream=stream)
        yield from dropwhile(lambda packet: not packet.is_keyframe, demux_until_error(stream))


def _get_file_version(path: Path) -> tuple[int, int] | None:
    """Return the size and modification time, as a cache key."""
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None


@lru_cache(maxsize=64)
def _read_stream_properties(path: Path, version: object) -> _StreamProperties:
    with open_media(path) as container:
        stream = _get_video_stream(container, path)
        context = stream.codec_context
        context.thread_count = 1
        demuxed = demux_until_error(stream)
        packets_read: list[AvPacket] = []
        for packet in islice(demuxed, PACKETS_TO_FIRST_PICTURE):
            packets_read.append(packet)
            with suppress(av.FFmpegError):
                if frames := packet.decode():
                    break
        else:
            raise _create_not_video_error(path)
        is_unordered = context.has_b_frames and container.format.name in DTS_ONLY_FORMATS
        needs_transcoding = is_unordered or context.name not in SELF_CONTAINED_CODECS
        first_timestamp = packets_read[0].dts if needs_transcoding else frames[0].pts
        origin = float((first_timestamp or 0) * (stream.time_base or 0))
    with open_media(path) as container:
        return _StreamProperties(
            origin, frames[0].rotation, needs_transcoding, has_discontinuity(_get_video_stream(container, path))
        )


@lru_cache(maxsize=64)
def _probe(path: Path, version: object) -> VideoInfo:
    properties = _read_stream_properties(path, version)
    with open_media(path) as container:
        stream = _get_video_stream(container, path)
        if len(list(islice(filter(None, (packet.size for packet in demux_until_error(stream))), 2))) < 2:
            raise ArgusError(f"{path.name} is a single picture, not a video. Choose a video file.")
        size = compute_display_size(stream.width, stream.height, float(stream.sample_aspect_ratio or 1))
        width, height = size[::-1] if properties.rotation % 180 else size
        header_duration = seek_position = 0.0
        if has_timestamps(stream) and not properties.is_discontinuous:
            header_duration = _get_header_duration(stream, properties.origin)
            seek_position = header_duration or (container.duration or 0) / av.time_base
        fps, created, has_audio = get_frame_rate(stream), _get_creation_time(container), bool(container.streams.audio)
        estimated = not has_timestamps(stream)
    packet_count, first, last = 0, math.inf, 0.0
    for packet in read_packets(path, 0.0, seek_position):
        packet_count, first, last = packet_count + 1, min(first, packet.time), max(last, packet.time)
    if not seek_position and last > first:
        fps = (packet_count - 1) / (last - first)
    duration = last + 1 / fps
    is_truncated = header_duration - duration > TRUNCATION_THRESHOLD_S
    return VideoInfo(
        duration, width, height, fps, created, has_audio, is_truncated, estimated, properties.is_discontinuous
    )


def _get_header_duration(stream: av.VideoStream, origin: float) -> float:
    """Return the video stream's stated duration, or 0. The container's may be longer because of the audio."""
    duration_tag = re.fullmatch(r"(\d+):(\d+):(\d+\.\d+)", stream.metadata.get("DURATION", ""))
    if duration_tag and not stream.duration:
        return int(duration_tag[1]) * 3600 + int(duration_tag[2]) * 60 + float(duration_tag[3]) - origin
    # FFmpeg shortens a truncated AVI's duration to match its size, but keeps its frame count.
    ticks = stream.frames if stream.container.format.name == "avi" else stream.duration
    return float((ticks or 0) * (stream.time_base or 0))


def _get_creation_time(container: InputContainer) -> float | None:
    for key in ("com.apple.quicktime.creationdate", "creation_time"):
        with suppress(KeyError, ValueError):
            timestamp = datetime.fromisoformat(container.metadata[key]).astimezone(UTC)
            # Cameras whose clock was never set write the start of 1904 or 1970.
            if timestamp.year > 1970:
                return timestamp.timestamp()
    return None


def _get_video_stream(container: InputContainer, path: Path) -> av.VideoStream:
    streams = [stream for stream in container.streams.video if Disposition.attached_pic not in stream.disposition]
    if not streams or container.format.name in TEXT_FORMATS:
        raise ArgusError(f"{path.name} holds no video. Choose a video file.")
    if streams[0].codec_context is None:
        raise ArgusError(f"{path.name} uses a codec that Argus cannot decode. Convert it to H.264.")
    return streams[0]


def _create_not_video_error(path: Path) -> ArgusError:
    return ArgusError(f"{path.name} is not a video, or is too damaged or cut off to read. Copy or export it again.")
