"""The sources and time range that a query covers, and how much of that was watched."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from argus_live.core.context import AppContext
from argus_live.core.time import TimeRange
from argus_live.core.time.time_range import DAY, resolve_wall_clock, to_local_datetime
from argus_live.queries.sources import (
    validate_source_name,
)
from memory.models import Source
from memory.repositories.coverage import CoverageRepository
from memory.repositories.statistics import StatisticsRepository
from memory.repositories.videos import VideoRepository

MIN_GAP_S = 2.0
"""A shorter unwatched interval, such as a camera's start, is ignored."""

MAX_UNWATCHED_S = 10.0
"""With more unwatched time than this in a range, an absence of events proves nothing."""

RETIREMENT_S = DAY
"""A camera that stopped this long before a range is assumed to be removed, and no longer counts as a gap."""


@dataclass(frozen=True, slots=True)
class Scope:
    sources: tuple[Source, ...]
    start: float
    end: float
    instant: float
    """The time at which states are evaluated."""
    time_range: TimeRange | None = None
    """The range that the question named. None for the default."""
    period: str = ""
    """The range in words, with a leading space, to end a sentence with."""
    is_partial: bool = False
    """Whether `sources` may omit some."""

    @property
    def source_names(self) -> list[str]:
        return [source.name for source in self.sources]

    @property
    def source_filter(self) -> list[str] | None:
        """`source_names`, or None if no filter is needed."""
        return self.source_names if self.is_partial else None

    @property
    def active_cameras(self) -> list[Source]:
        return [source for source in self.sources if source.live and source.watched_until >= self.start - RETIREMENT_S]


@dataclass(frozen=True, slots=True)
class Gap:
    """An interval of one source that was not watched or not analyzed, and so has no events."""

    of: str
    start: float
    end: float


def build_scope(
    app_context: AppContext,
    now: float,
    time_range: TimeRange | None = None,
    source: str | None = None,
    *,
    has_full_history: bool = False,
    is_daily: bool = False,
) -> Scope:
    """Without `time_range`, the scope is today for cameras, and everything for files or with `has_full_history`.

    With `is_daily`, it is today whenever there is a camera.
    """
    sources = tuple(app_context.sources.select(source))
    has_camera, is_partial = any(candidate.live for candidate in sources), source is not None
    is_calendar_range = not time_range.is_video_position if time_range else is_daily
    if is_calendar_range and has_camera and not all(candidate.live for candidate in sources):
        # A modification time is usually that of an upload or a copy, so such a file belongs to no day of the cameras.
        undated_names = VideoRepository(app_context.database).get_estimated_start_names()
        sources = tuple(candidate for candidate in sources if candidate.name not in undated_names)
        is_partial = is_partial or bool(undated_names)
    if time_range:
        end, instant = min(time_range.end, now), min(time_range.last_instant, now)
        return Scope(
            sources, time_range.start, end, instant, time_range, f" {time_range.adverbial}".rstrip(), is_partial
        )
    first_start = min((candidate.started for candidate in sources), default=now)
    midnight = resolve_wall_clock(to_local_datetime(now).date(), 0)
    is_today = has_camera if is_daily else all(candidate.live for candidate in sources)
    if first_start >= midnight or has_full_history or not is_today:
        return Scope(sources, min(first_start, now), now, now, is_partial=is_partial)
    return Scope(sources, midnight, now, now, period=" today", is_partial=is_partial)


def build_recent_scope(
    app_context: AppContext, now: float, start: float | None, end: float | None, source: str | None
) -> Scope:
    """`end` defaults to `now`, and `start` to 24 hours before `end`. Raises `ArgusError` for an unknown `source`."""
    until = now if end is None else min(end, now)
    time_range = TimeRange(min(until - DAY if start is None else start, until), until)
    return build_scope(app_context, now, time_range, validate_source_name(app_context, source))


def find_gaps(app_context: AppContext, scope: Scope) -> tuple[Gap, ...]:
    """Return when each camera was not watched since it was set up, and what has not been examined of each file."""
    return tuple(
        Gap(source.name, start, end)
        for source in scope.sources
        for start, end in (
            StatisticsRepository(app_context.database).list_unwatched_ranges
            if source.live
            else CoverageRepository(app_context.database).list_unexamined_ranges
        )(source.name, max(scope.start, source.started), scope.end)
        if end - start >= MIN_GAP_S
    )


def _measure_unwatched_time(app_context: AppContext, scope: Scope) -> float:
    """Return the seconds of `scope` that its least complete source missed, plus those that no source spans."""
    relevant_names = {source.name for source in scope.sources if not source.live or source in scope.active_cameras}
    totals: Counter[str] = Counter()
    for gap in find_gaps(app_context, scope):
        if gap.of in relevant_names:
            totals[gap.of] += round(gap.end - gap.start)
    unspanned_s = scope.end - scope.start - _measure_spanned_time(scope)
    is_range_significant = scope.time_range is not None or not relevant_names
    return max(totals.values(), default=0) + (unspanned_s if is_range_significant else 0)


def _measure_spanned_time(scope: Scope) -> float:
    """Return the seconds of `scope` that lie within a file, or after an active camera was set up."""
    return measure_union(
        (max(source.started, scope.start), scope.end if source.live else min(source.watched_until, scope.end))
        for source in scope.sources
        if not source.live or source in scope.active_cameras
    )


def measure_watched_time(app_context: AppContext, scope: Scope) -> tuple[float, float]:
    """Return the seconds of `scope` that were watched, and those that were not."""
    unwatched_s = _measure_unwatched_time(app_context, scope)
    return max(min(_measure_spanned_time(scope), scope.end - scope.start - unwatched_s), 0), unwatched_s


def is_fully_watched(app_context: AppContext, scope: Scope) -> bool:
    return _measure_spanned_time(scope) > 0 and _measure_unwatched_time(app_context, scope) <= MAX_UNWATCHED_S


def is_watched_at_instant(app_context: AppContext, scope: Scope) -> bool:
    """Whether every active camera, or else an examined part of a file, covers `scope.instant`."""
    instant = scope.instant
    if cameras := [source for source in scope.active_cameras if source.started <= instant]:
        return all(app_context.event_log.get_unwatched_start(source.name, instant) is None for source in cameras)
    return any(
        source.started <= instant <= source.watched_until
        and not CoverageRepository(app_context.database).list_unexamined_ranges(
            source.name, instant - MIN_GAP_S, instant
        )
        for source in scope.sources
        if not source.live
    )


def measure_union(intervals: Iterable[tuple[float, float]]) -> float:
    """Return the total length of the union of (start, end) `intervals`."""
    total, reached = 0.0, float("-inf")
    for start, end in sorted(intervals):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total
