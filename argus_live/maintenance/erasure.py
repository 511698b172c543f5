"""Erasing a time range or a whole source, with its video, its pictures and all text derived from it."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from argus_live.core.context import AppContext
from argus_live.core.time import format_iso
from argus_live.recording.reader import RecordingReader
from memory.errors import ArgusError
from memory.models import Source
from memory.repositories.erasure import Erasure, ErasureRepository

if TYPE_CHECKING:
    from argus_live.indexing.service import IndexingService


@dataclass(frozen=True, slots=True)
class ErasurePreview:
    event_count: int
    video_seconds: float
    sources: list[str]
    """The sources that have events or video in the range."""


class ErasureService:
    def __init__(
        self, context: AppContext, reader: RecordingReader, get_indexing_service: Callable[[], "IndexingService"]
    ) -> None:
        self._context, self._reader, self._get_indexing_service = context, reader, get_indexing_service
        self._repository = ErasureRepository(context.database)

    def preview_range(self, start: float, end: float, source_name: str | None = None) -> ErasurePreview:
        """Measure what `erase_range` would erase, without changing anything."""
        if not start < end:
            raise ArgusError("That range ends before it begins. Give the earlier time first.")
        event_count, video_seconds, names = 0, 0.0, []
        for source in self._select_sources(source_name):
            source_event_count = self._repository.count_events(source.name, start, end)
            ranges = self._reader.list_recorded_ranges(source.name, start, end)
            source_seconds = sum(min(last, end) - max(first, start) for first, last in ranges)
            event_count, video_seconds = event_count + source_event_count, video_seconds + source_seconds
            if source_event_count or source_seconds:
                names.append(source.name)
        return ErasurePreview(event_count, video_seconds, names)

    def count_object_events(self, object_id: int) -> int:
        return self._repository.count_object_events(object_id) if object_id < 2**63 else 0

    def erase_range(self, start: float, end: float, source_name: str | None = None) -> int:
        """Erase a range of one source or of all, and return the event count. The user's own files are not touched."""
        preview = self.preview_range(start, end, source_name)
        with self._context.database.transaction():
            for source in self._select_sources(source_name):
                self._repository.begin(source.name, start, _limit_to_present(source, end))
            if source_name is None:
                self._repository.begin(None, start, end)
        if not (self.complete_pending() or preview.sources):
            bounds = (("from", start), ("to", end))
            text = " ".join(f"{word} {format_iso(bound)}" for word, bound in bounds if math.isfinite(bound))
            raise ArgusError(
                f"Nothing was forgotten, as nothing is kept {text}. Check the times; for positions in a video, name it."
            )
        return preview.event_count

    def erase_source(self, name: str) -> int:
        """Erase all data of a camera or a file, and return the event count. An online camera stays registered."""
        source = self._context.sources.require(name)
        if not source.live:
            self._get_indexing_service().cancel_job(source.name)
        is_online = source.live and self._context.event_log.get_unwatched_start(source.name, time.time()) is None
        stop = _limit_to_present(source, math.inf)
        event_count = self._repository.count_events(source.name, -math.inf, stop)
        self._repository.begin(source.name, -math.inf, stop, removes_source=not is_online)
        self.complete_pending()
        return event_count

    def complete_pending(self) -> bool:
        """Run every recorded erasure, including those of a killed process. Return whether any row was erased."""
        if not (erasures := self._repository.list_pending()):
            return False
        results = [self._run_erasure(erasure) for erasure in erasures]
        self._repository.finish(erasures)
        self._context.recent_notices.clear()
        return any(results)

    def _run_erasure(self, erasure: Erasure) -> bool:
        source = self._context.sources.get(erasure.source) if erasure.source else None
        if source:
            self._reader.erase_range(source.name, erasure.start, erasure.stop)
        has_changes = self._repository.erase_rows(erasure)
        if source and erasure.removes_source:
            if not source.live:
                self._get_indexing_service().discard(source)
            # A camera that came back online during the erasure has newer data, which was not part of the request.
            if source.watched_until <= erasure.stop:
                self._repository.remove_source(source.name)
        return has_changes

    def _select_sources(self, name: str | None) -> list[Source]:
        return self._context.sources.list_all() if name is None else [self._context.sources.require(name)]


def _limit_to_present(source: Source, end: float) -> float:
    """What a camera sees after the request is kept, however long the erasure takes."""
    return min(end, max(time.time(), source.watched_until)) if source.live else end
