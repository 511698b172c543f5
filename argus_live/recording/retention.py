"""The retention policy: evicting recordings and images at the storage cap, or when disk space is low."""

import shutil
import threading
from contextlib import suppress
from pathlib import Path

from argus_live.core.context import AppContext
from memory.repositories.recordings import Recording, RecordingRepository
from processors.media.mp4 import measure_segment_duration

RECORDINGS = "recordings"
"""The subdirectory of the data directory that holds the segments."""

GIGABYTE = 10**9

RESERVE_BYTES = 250_000_000
"""Video is evicted to keep this much disk space free for the database."""

PICTURE_CAP_FRACTION = 0.25
"""The fraction of the cap for thumbnails, evidence frames and crops. Each object's newest is exempt."""

PICTURE_HYSTERESIS_FACTOR = 1.02
"""When only exempt images remain, eviction is retried after their size has grown by this factor."""


class RecordingRetention:
    def __init__(self, app_context: AppContext) -> None:
        self._app_context = app_context
        self.recordings = RecordingRepository(app_context.database)
        self.directory = app_context.settings.data / RECORDINGS
        self.storage_increased = threading.Event()
        """Wakes the eviction thread when a segment is started or a write fails."""
        self._trim_lock = threading.Lock()
        self._exempt_bytes = 0

    @property
    def cap(self) -> int:
        return round(self._app_context.settings.storage.max_gb * GIGABYTE)

    def get_free_bytes(self) -> int:
        return shutil.disk_usage(self._app_context.settings.data).free

    def get_segment_path(self, recording_id: int) -> Path:
        return self.directory / f"{recording_id}.mp4"

    def get_path(self, recording: Recording) -> Path:
        return Path(recording.path) if recording.path else self.get_segment_path(recording.id)

    def get_end_time(self, recording: Recording) -> float:
        """Return the end time or, for an unfinished recording, the time of its last frame."""
        if recording.end is not None:
            return recording.end
        if recording.path:
            source = self._app_context.sources.get(recording.source)
            return max(source.watched_until if source else 0, recording.start)
        return recording.start + measure_segment_duration(self.get_segment_path(recording.id))

    def delete(self, recording: Recording) -> None:
        """The file is deleted before the row, which frees space for the database on a full disk."""
        end = self.get_end_time(recording)
        # Windows cannot delete an open file. Its recorder, or else the next start, deletes it.
        with suppress(PermissionError):
            self.get_segment_path(recording.id).unlink(missing_ok=True)
        self.recordings.remove(recording, end)

    def trim(self) -> None:
        with self._trim_lock:
            self._trim_pictures()
            while sum(self.recordings.get_bytes_used()) > self.cap or self.get_free_bytes() < RESERVE_BYTES:
                if (recording := self.recordings.find_eviction_candidate()) is None:
                    return
                self.delete(recording)

    def recover(self) -> None:
        """Finish the rows that a crash left unfinished. No recorder may be running."""
        for recording in self.recordings.list_unfinished():
            end, segment = self.get_end_time(recording), self.get_segment_path(recording.id)
            if end > recording.start:
                self.recordings.finish(recording.id, end, 0 if recording.path else segment.stat().st_size)
            else:
                self.recordings.discard(recording.id)
        self.delete_orphans()

    def delete_orphans(self) -> None:
        """Delete the segment files that have no row, such as those of an erased camera."""
        segments = [path for path in self.directory.glob("*.mp4") if path.stem.isdigit()]
        recording_ids = self.recordings.list_ids()
        for path in segments:
            if int(path.stem) not in recording_ids:
                with suppress(OSError):
                    path.unlink()

    def _trim_pictures(self) -> None:
        limit_bytes = round(self.cap * PICTURE_CAP_FRACTION)
        if self.recordings.get_bytes_used()[1] <= max(limit_bytes, self._exempt_bytes * PICTURE_HYSTERESIS_FACTOR):
            return
        for drop in (self.recordings.drop_old_pictures, self.recordings.drop_old_crops):
            after: int | None = 0
            while (
                after is not None
                and (excess := self.recordings.get_bytes_used()[1] - round(limit_bytes / PICTURE_HYSTERESIS_FACTOR)) > 0
            ):
                after = drop(after, excess)
        self._exempt_bytes = (
            remaining_bytes if (remaining_bytes := self.recordings.get_bytes_used()[1]) > limit_bytes else 0
        )
