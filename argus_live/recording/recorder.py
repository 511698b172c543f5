"""Remuxing one camera's packets into short MP4 segments."""

import math
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import av

from argus_live.recording.retention import RESERVE_BYTES, RecordingRetention
from memory.errors import ArgusError
from processors.media.mp4 import FRAGMENTED, Mp4Writer
from processors.media.packets import Packet, VideoFormat

SEGMENT_S = 10.0
"""The unit in which video is retained and deleted. A segment ends at the first keyframe after this."""

GAP_S = 8.0
"""Longer than the camera timeout, so a gap of this length means that the machine was suspended."""

RETRY_DELAY_S = 5.0
"""The delay before retrying after a write error."""

WRITE_ERRORS = (OSError, av.FFmpegError, ArgusError)


@dataclass(slots=True)
class _Segment:
    id: int
    writer: Mp4Writer
    format: VideoFormat
    start: float
    last: float
    frame_count: int = 0


@dataclass(slots=True)
class FilePlayback:
    """A file that is played as a camera. It is referenced, not copied."""

    path: Path
    start: float
    end: float
    """The playback thread advances this with each packet."""


class Recorder:
    """A write error never stops the camera. It is reported once, and recording is retried."""

    def __init__(self, source: str, retention: RecordingRetention, publish_notice: Callable[[str], None]) -> None:
        self.problem: str | None = None
        self._source, self._retention, self._publish_notice = source, retention, publish_notice
        self._lock = threading.Lock()
        self._segment: _Segment | None = None
        self._playback: tuple[int, FilePlayback] | None = None
        self._last_size = 0
        self._failed_at = -math.inf
        self._is_closed = False

    def write(self, packet: Packet) -> None:
        with self._lock:
            try:
                if not self._is_closed:
                    self._write_packet(packet)
            except WRITE_ERRORS as error:
                if self.problem is None:
                    cause = getattr(error, "strerror", None) or "the disk is full or cannot be written"
                    self.problem = (
                        f"Cannot record {self._source} ({cause}), but it is still watched. "
                        f"Free some space, or check that {self._retention.directory} can be written."
                    )
                    self._publish_notice(self.problem)
                self._failed_at = packet.time
                self._finish_segment()
                self._retention.storage_increased.set()

    def begin_playback(self, playback: FilePlayback) -> None:
        try:
            recording_id = self._retention.recordings.begin(self._source, playback.start, path=str(playback.path))
        except ArgusError as error:
            self._publish_notice(str(error))
        else:
            self._playback = recording_id, playback

    def cut(self) -> None:
        """End the current segment or playback, because the stream has ended."""
        with self._lock:
            self._finish_segment()
        if self._playback:
            (recording_id, playback), self._playback = self._playback, None
            with suppress(ArgusError):  # The next start closes the row.
                self._retention.recordings.finish(recording_id, playback.end, 0)

    def close(self) -> None:
        self._is_closed = True
        self.cut()

    def _write_packet(self, packet: Packet) -> None:
        if segment := self._segment:
            if packet.time - segment.last > GAP_S:
                self._finish_segment()
            elif packet.keyframe and self._needs_new_segment(segment, packet):
                self._finish_segment(packet.time)
        if self._segment is None:
            if not packet.keyframe or packet.time - self._failed_at < RETRY_DELAY_S:
                return
            self._segment = self._begin_segment(packet)
        self._segment.writer.write(packet)
        self._segment.last, self._segment.frame_count = (
            max(self._segment.last, packet.time),
            self._segment.frame_count + 1,
        )
        if self.problem and self._segment.frame_count > 1:
            self.problem = None
            self._publish_notice(f"Recording {self._source} again.")

    def _needs_new_segment(self, segment: _Segment, keyframe: Packet) -> bool:
        is_erased = not self._retention.recordings.exists(segment.id)
        return is_erased or keyframe.format != segment.format or keyframe.time - segment.start >= SEGMENT_S - 0.05

    def _begin_segment(self, first: Packet) -> _Segment:
        retention = self._retention
        # Trimming starts at the reserve, so half of it is reached only when there is no old video left to delete.
        if retention.get_free_bytes() < RESERVE_BYTES / 2:
            raise ArgusError("The disk is full.")
        retention.directory.mkdir(mode=0o700, exist_ok=True)
        # Space is reserved for this segment and the next, so that eviction precedes the writes.
        recording = retention.recordings.begin(self._source, first.time, reserved_bytes=2 * self._last_size)
        path = retention.get_segment_path(recording)
        try:
            path.touch(mode=0o600)
            writer = Mp4Writer(f"file:{path}", first, first.decode_time, FRAGMENTED)
        except WRITE_ERRORS:
            retention.recordings.discard(recording)
            raise
        self._retention.storage_increased.set()
        return _Segment(recording, writer, first.format, first.time, first.time)

    def _finish_segment(self, end: float | None = None) -> None:
        """If this fails, the row stays unfinished until `RecordingRetention.recover`."""
        segment, self._segment = self._segment, None
        if segment is None:
            return
        with suppress(*WRITE_ERRORS):
            segment.writer.close()
        recordings, path = self._retention.recordings, self._retention.get_segment_path(segment.id)
        with suppress(*WRITE_ERRORS):
            self._last_size = path.stat().st_size if path.exists() else 0
            if self._last_size and segment.frame_count and recordings.exists(segment.id):
                frame_interval_s = (segment.last - segment.start) / max(segment.frame_count - 1, 1)
                recordings.finish(segment.id, end or segment.last + frame_interval_s, self._last_size)
            else:
                path.unlink(missing_ok=True)
                recordings.discard(segment.id)
