"""Reading exact frames and clips from camera recordings and indexed files."""

import math
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from argus_live.core.context import AppContext
from argus_live.core.time import format_iso
from argus_live.recording.file_pieces import list_file_pieces
from argus_live.recording.retention import RecordingRetention
from memory.errors import ArgusError
from memory.models import Source
from memory.repositories.recordings import JOIN_S
from memory.repositories.rotations import RotationRepository
from memory.repositories.videos import VideoRepository
from processors.media.clips import make_clip
from processors.media.file_source import SAME_TIME_S, probe
from processors.media.mp4 import measure_segment_duration
from processors.media.packets import Image
from processors.media.seek import Piece, decode_at_times, decode_range

MAX_FRAMES = 10_000
"""The limit for one request."""

MAX_DENSE_S = 600.0
"""The limit on the range of a request for every frame."""

MAX_CLIP_S = 300.0
"""Re-encoding a clip takes about a tenth of its duration."""

SEEK_INTERVAL_S = 4.0
"""Frames further apart than this (two typical GOPs) each get a seek. Closer ones are decoded sequentially."""

NEAR_S = 1.5
"""A timestamp this close to a recording gets the nearest frame, because recording lags the clock."""

MAX_TIMESTAMP = 4e9
"""In the year 2096. Later timestamps are rejected."""

Run = list[Piece]
"""Contiguous pieces."""


@dataclass(frozen=True, slots=True)
class Frame:
    time: float
    """The frame's presentation time, which may differ from the requested time."""
    image: Image
    """Upright, at full resolution."""
    estimated: bool = False
    """Whether the file holds no timestamps, so that `time` is counted from its frame rate."""


@dataclass(frozen=True, slots=True)
class Usage:
    video: int
    pictures: int
    cap: int
    """All three in bytes."""
    oldest: float | None
    """The start of the oldest recording."""

    @property
    def used(self) -> int:
        return self.video + self.pictures


class RecordingReader:
    def __init__(self, app_context: AppContext) -> None:
        self._app_context = app_context
        self._retention = RecordingRetention(app_context)

    def read_frame(self, source: str, time: float) -> Frame:
        """Return the frame that was displayed at `time`."""
        runs = self._require_runs(source, time, time, NEAR_S)
        run = min(runs, key=lambda run: max(run[0].start - time, time - run[-1].end))
        time = min(max(time, run[0].start), run[-1].end)
        frame = next(decode_at_times(run, [time]), None)
        if frame is None or _is_stale(run, frame.time, time):
            raise _build_damage_error(source, time)
        return Frame(frame.time, frame.full, _has_estimated_times(run))

    def read_frames(self, source: str, start: float, end: float, every: float) -> Iterator[Frame]:
        """Yield a frame each `every` seconds from `start` to `end`, or with 0 all frames. Gaps are skipped."""
        if not (every == 0 or SAME_TIME_S <= every < MAX_TIMESTAMP):
            raise ArgusError("That is not a time between frames. Give a number of seconds, or 0 for every frame.")
        runs = self._require_runs(source, start, end)
        length = sum(min(run[-1].end, end) - max(run[0].start, start) for run in runs)
        if (length / every > MAX_FRAMES) if every else (length > MAX_DENSE_S):
            raise ArgusError(
                f"That is too many frames: the limit is {MAX_FRAMES:,}, or every frame of {MAX_DENSE_S / 60:.0f} "
                "minutes. Ask for a shorter range, or for frames further apart."
            )
        return self._iterate_frames(source, runs, start, end, every)

    def list_recorded_ranges(
        self, source: str, start: float = 0, end: float = MAX_TIMESTAMP
    ) -> list[tuple[float, float]]:
        """Return the playable ranges in order. One that crosses `start` or `end` may be truncated."""
        pieces = self._list_pieces(self._app_context.sources.require(source), start, end)
        return [(run[0].start, run[-1].end) for run in _group_runs(pieces) if run[0].segment or run[0].path.exists()]

    def stream_clip(self, source: str, start: float, end: float) -> Iterator[bytes]:
        """Yield an H.264 MP4 of the longest contiguous recording in the range, with timestamps from 0."""
        if end - start > MAX_CLIP_S:
            raise ArgusError(f"A clip may be at most {MAX_CLIP_S / 60:.0f} minutes long. Choose a shorter range.")
        runs = self._require_runs(source, start, end)
        run = max(runs, key=lambda run: min(run[-1].end, end) - max(run[0].start, start))
        return make_clip(run, max(start, run[0].start), min(end, run[-1].end))

    def find_clip_start(self, source: str, start: float, end: float) -> float:
        """Return the timestamp at which `stream_clip` starts, which is later than `start` if the range has gaps."""
        ranges = [(max(first, start), min(last, end)) for first, last in self.list_recorded_ranges(source, start, end)]
        return max(ranges, key=lambda interval: interval[1] - interval[0], default=(start, end))[0]

    def get_usage(self) -> Usage:
        recordings = self._retention.recordings
        starts = [recordings.get_earliest_time(source.name) for source in self._app_context.sources.list_all()]
        return Usage(*recordings.get_bytes_used(), self._retention.cap, min(filter(None, starts), default=None))

    def trim(self) -> None:
        """Evict video and images down to the cap. The camera supervisor also does this."""
        self._retention.trim()

    def erase_range(self, source: str | None, start: float, end: float) -> None:
        """Delete every segment that overlaps the range. For a user's file, the range is only marked as deleted."""
        recordings = self._retention.recordings
        for selected_source in (
            [self._app_context.sources.require(source)] if source else self._app_context.sources.list_all()
        ):
            for recording in recordings.list_in_range(selected_source.name, start, end):
                if recording.path is None and self._retention.get_end_time(recording) >= start - JOIN_S:
                    self._retention.delete(recording)
            for piece in self._list_pieces(selected_source, start, end):
                if not piece.segment:
                    recordings.record_deleted_range(selected_source.name, max(piece.start, start), min(piece.end, end))
        self._retention.delete_orphans()

    def _iterate_frames(self, source: str, runs: list[Run], start: float, end: float, every: float) -> Iterator[Frame]:
        for run in runs:
            first, last = max(start, run[0].start), min(end, run[-1].end)
            if every > SEEK_INTERVAL_S:
                for time in _list_sample_times(start, every, first, last):
                    with suppress(ArgusError):
                        yield self.read_frame(source, time)
            elif times := _list_sample_times(start, every, first, last) if every else [first]:
                estimated, found = _has_estimated_times(run), False
                for frame in decode_at_times(run, times) if every else decode_range(run, first, last):
                    if not _is_stale(run, frame.time, first):
                        found = True
                        yield Frame(frame.time, frame.full, estimated)
                if not found and len(runs) == 1 and _is_damaged(run, first):
                    raise _build_damage_error(source, first)

    def _require_runs(self, name: str, start: float, end: float, tolerance_s: float = SAME_TIME_S) -> list[Run]:
        """Return the runs that overlap the range, or raise an `ArgusError` that says why there is none."""
        source = self._app_context.sources.require(name)
        if not -MAX_TIMESTAMP < start <= end < MAX_TIMESTAMP:
            raise ArgusError("That is not a range of time. Give a start, then an end that is not before it.")
        # A frame just before a keyframe may be stored after it, in the next segment.
        nearby = _group_runs(self._list_pieces(source, start - NEAR_S, end + NEAR_S))
        runs = [run for run in nearby if run[0].start - tolerance_s <= end and start <= run[-1].end + tolerance_s]
        covered = any(run[0].start <= end and start <= run[-1].end for run in runs)
        range_text = f"at {format_iso(start)}" if start == end else f"from {format_iso(start)} to {format_iso(end)}"
        if not covered and self._retention.recordings.list_deleted_ranges(name, start, end):
            raise ArgusError(f"The video of {name} {range_text} is not kept: it has been deleted. Choose another time.")
        if not runs:
            covers = (
                ""
                if source.live
                else f" It runs from {format_iso(source.started)} to {format_iso(source.watched_until)}."
            )
            raise ArgusError(f"The video of {name} {range_text} was never recorded.{covers} Choose another time.")
        if missing_path := next(
            (piece.path for run in runs for piece in run if not piece.segment and not piece.path.exists()), None
        ):
            remedy = "Put it back" if source.live else f"Put it back, or run: argus relink {shlex.quote(name)} NEW_PATH"
            raise ArgusError(f"The file of {name} has been moved or deleted from {missing_path}. {remedy}.")
        return runs

    def _list_pieces(self, source: Source, start: float, end: float) -> list[Piece]:
        retention = self._retention
        if source.live:
            stored_pieces = [
                Piece(
                    retention.get_path(recording),
                    recording.start,
                    recording.start,
                    retention.get_end_time(recording),
                    recording.path is None,
                )
                for recording in retention.recordings.list_in_range(source.name, start, end)
            ]
        elif (file := VideoRepository(self._app_context.database).get(source.name)) and len(file.parts) > 1:
            stored_pieces = list_file_pieces(file)
        else:
            path, last = Path(source.location), source.watched_until
            with suppress(ArgusError):
                last = source.started + probe(path).duration
            stored_pieces = [Piece(path, source.started, source.started, last, segment=False)]
        pieces = [part for piece in stored_pieces for part in self._split_at_erasures(source.name, piece)]
        rotations = RotationRepository(self._app_context.database)
        return [
            replace(piece, rotation=rotations.get_rotation(source.name, max(piece.start, start)))
            for piece in pieces
            if piece.start < piece.end and piece.start <= end and start <= piece.end
        ]

    def _split_at_erasures(self, source: str, piece: Piece) -> Iterator[Piece]:
        if not piece.segment:
            for start, end in self._retention.recordings.list_deleted_ranges(source, piece.start, piece.end):
                yield replace(piece, end=start)
                piece = replace(piece, start=end)
        yield piece


def _group_runs(pieces: list[Piece]) -> list[Run]:
    runs: list[Run] = []
    for piece in pieces:
        if runs and _is_continuation(runs[-1][-1], piece):
            runs[-1].append(piece)
        else:
            runs.append([piece])
    return runs


def _is_continuation(previous: Piece, piece: Piece) -> bool:
    gap = piece.start - previous.end
    if previous.segment or piece.segment:
        return previous.segment and piece.segment and gap < JOIN_S
    return previous.path != piece.path and abs(gap) < SAME_TIME_S


def _list_sample_times(origin: float, every: float, first: float, last: float) -> list[float]:
    """The multiples of `every` after `origin` that lie from `first` to `last`."""
    low, high = math.ceil((first - origin - SAME_TIME_S) / every), math.floor((last - origin + SAME_TIME_S) / every)
    return [origin + step * every for step in range(low, high + 1)]


def _has_estimated_times(run: Run) -> bool:
    return not run[0].segment and probe(run[0].path).estimated


def _is_stale(run: Run, frame_time: float, requested_time: float) -> bool:
    """Return whether the frame precedes a damaged range, as opposed to coming from a low frame rate."""
    return run[0].segment and requested_time - frame_time > NEAR_S and _is_damaged(run, requested_time)


def _is_damaged(run: Run, time: float) -> bool:
    """Return whether the file that should contain `time` is truncated before it."""
    piece = next(piece for piece in reversed(run) if piece.start <= time)
    length = measure_segment_duration(piece.path) if piece.segment else probe(piece.path).duration
    return not length or piece.origin + length < time - JOIN_S


def _build_damage_error(source: str, time: float) -> ArgusError:
    return ArgusError(f"The recording of {source} at {format_iso(time)} is damaged. Try some seconds earlier or later.")
