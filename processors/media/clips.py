"""A time range of video as an MP4 that any browser plays."""

import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import BinaryIO, cast

import av

from memory.errors import ArgusError
from processors.media.decoder import DecodedFrame, compute_display_size
from processors.media.encoder import Encoder
from processors.media.file_source import SAME_TIME_S
from processors.media.mp4 import Mp4Writer
from processors.media.packets import Packet, VideoFormat
from processors.media.resolution import SIZE_HEADER_PATTERNS
from processors.media.seek import Piece, decode_range, read_piece_packets

BROWSER_PROFILES = frozenset({66, 77, 100})
"""H.264's Baseline, Main and High: 8-bit 4:2:0, which is all that every browser decodes."""

MAX_SIDE_PX = 1280
"""A clip that must be re-encoded is limited to this size, to bound the encoding time."""

INDEX_BYTES, INDEX_BYTES_PER_FRAME = 4096, 48
"""Space reserved for the `moov` atom at the start of the file, so that playback can begin immediately."""

CHUNK_BYTES = 1 << 18


def make_clip(pieces: Sequence[Piece], start: float, end: float) -> Iterator[bytes]:
    """Return the clip's bytes, with `start` as time 0.

    It is complete before this returns, so no error occurs mid-stream.
    """
    packet_count, formats, is_copyable = 0, set(), True
    for packet in read_piece_packets(pieces, start, end):
        packet_count += 1
        formats.add(packet.format)
        # A stream copy includes reference frames outside the range, which in a user's file may have been erased.
        is_in_range = pieces[0].segment or pieces[0].start - SAME_TIME_S <= packet.time <= pieces[-1].end + SAME_TIME_S
        is_copyable = is_copyable and is_in_range and (not packet.keyframe or _is_browser_compatible(packet))
    is_copyable = is_copyable and len(formats) == 1
    packets = (
        read_piece_packets(pieces, start, end)
        if is_copyable
        else _reencode_frames(decode_range(pieces, start, end), formats)
    )
    if (first := next(packets, None)) is None:
        raise ArgusError("There is no picture in that range, or its recording is damaged. Choose a longer one.")
    # An unnamed file cannot be left behind by a crash.
    file = cast(BinaryIO, tempfile.TemporaryFile())  # noqa: SIM115
    try:
        writer = Mp4Writer(file, first, start, {"moov_size": str(INDEX_BYTES + INDEX_BYTES_PER_FRAME * packet_count)})
        for packet in chain([first], packets):
            writer.write(packet)
        writer.close()
    except (OSError, av.FFmpegError) as error:
        file.close()
        raise ArgusError(f"Could not make the clip ({error.strerror}). Check the free disk space.") from None
    return _read_chunks(file)


def _is_browser_compatible(keyframe: Packet) -> bool:
    header = SIZE_HEADER_PATTERNS["h264"].search(keyframe.data) if keyframe.format.codec == "h264" else None
    needs_container_metadata = keyframe.format.rotation or keyframe.format.sample_aspect_ratio
    return header is not None and header[1][0] in BROWSER_PROFILES and not needs_container_metadata


def _reencode_frames(frames: Iterator[DecodedFrame], formats: set[VideoFormat]) -> Iterator[Packet]:
    """Encode all frames at the largest size, since a player may not support a resolution change."""
    encoder, width, height = Encoder(), 0, 0
    for frame in frames:
        if not width:
            video = max(formats, key=lambda video_format: (video_format.width, video_format.height))
            size = compute_display_size(video.width, video.height, frame.sample_aspect_ratio)
            scale = min(MAX_SIDE_PX / max(size), 1)
            width, height = (round(side * scale) for side in (size[::-1] if video.rotation % 180 else size))
        yield encoder.encode(av.VideoFrame.from_ndarray(frame.image, "bgr24").reformat(width, height), frame.time)


def _read_chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, CHUNK_BYTES), b"")
