"""A brief of a time range: the unusual first, then the routine."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from argus_live.core.context import AppContext
from argus_live.core.time.time_range import DAY, HOUR, MINUTE, to_local_datetime
from argus_live.queries.entity_resolver import PERSON, Vocabulary
from argus_live.queries.scope import Scope, is_fully_watched, measure_watched_time
from argus_live.queries.visits import VisitStatistics, compute_visit_statistics, get_hour_start, list_stays
from memory.labels import FURNITURE, MOVERS
from memory.models import Event, EventType
from memory.repositories.event_query import ObjectFilter
from memory.repositories.events import CHANGES
from memory.repositories.statistics import StatisticsRepository, Stay

BASELINE_DAYS = 7
"""The days before the range that define what is usual."""

MIN_BASELINE_DAYS = 3
"""With less history on a camera, no visit on it is called unusual."""

LONG_STAY_FACTOR, MIN_LONG_STAY_S = 2.0, 10 * MINUTE
"""A stay is unusual if it exceeds this multiple of the baseline's longest, and this duration."""

MAX_CHANGES = 200
"""The number of most recent changes that are read."""

MAX_ITEMS_PER_KIND = 4


class BriefKind(StrEnum):
    """In order of priority."""

    UNUSUAL_HOUR = "unusual_hour"
    LONG_STAY = "long_stay"
    MISSING = "missing"
    LEFT_BEHIND = "left_behind"
    OTHER_VISITOR = "other_visitor"
    MOVED = "moved"
    VISIT = "visit"


UNUSUAL_KINDS = frozenset({BriefKind.UNUSUAL_HOUR, BriefKind.LONG_STAY, BriefKind.MISSING, BriefKind.LEFT_BEHIND})


@dataclass(frozen=True, slots=True)
class BriefItem:
    kind: BriefKind
    event: Event
    """Its `picture` is the id of the thumbnail that shows it."""
    duration_s: float | None = None

    @property
    def is_unusual(self) -> bool:
        return self.kind in UNUSUAL_KINDS


@dataclass(frozen=True, slots=True)
class Brief:
    scope: Scope
    items: tuple[BriefItem, ...]
    omitted_count: int
    """The number of changed objects that `items` omits."""
    visits: VisitStatistics | None
    is_unusually_quiet: bool
    """Whether nobody was seen, although somebody was in the same hours of each baseline day."""
    watched_s: float
    unwatched_s: float


def build_brief(app_context: AppContext, scope: Scope) -> Brief:
    """Summarize `scope`, which `queries.scope.build_scope` makes from a time range and an optional source."""
    statistics = StatisticsRepository(app_context.database)
    stays = list_stays(app_context, PERSON, scope)
    established = [
        source.name for source in scope.active_cameras if scope.start - source.started >= MIN_BASELINE_DAYS * DAY
    ]
    baseline = statistics.list_lifetimes("person", scope.start - BASELINE_DAYS * DAY, scope.start, established)
    changes = list(_list_changes(app_context, scope))
    items = [
        *_list_visits(app_context, stays, baseline, established),
        *_list_other_visitors(app_context, scope),
        *changes,
    ]
    selected = [
        item
        for kind in BriefKind
        for item in [brief_item for brief_item in items if brief_item.kind is kind][:MAX_ITEMS_PER_KIND]
    ]
    return Brief(
        scope,
        tuple(selected),
        sum(brief_item not in selected for brief_item in changes),
        compute_visit_statistics(stays),
        not stays and bool(established) and _has_daily_visits(baseline, scope) and is_fully_watched(app_context, scope),
        *measure_watched_time(app_context, scope),
    )


def _list_visits(
    app_context: AppContext, stays: list[Stay], baseline: list[tuple[float, float]], established: list[str]
) -> Iterator[BriefItem]:
    """Yield the unusual visits, the first one and the last one."""
    baseline_hours = {to_local_datetime(hour).hour for hour in {get_hour_start(start) for start, _ in baseline}}
    usual_hours = {(hour + offset) % 24 for hour in baseline_hours for offset in (-1, 0, 1)}
    long_stay_s = max(LONG_STAY_FACTOR * max((end - start for start, end in baseline), default=HOUR), MIN_LONG_STAY_S)
    for stay in stays[::-1]:
        has_baseline = stay.source in established and stay.has_arrival
        if has_baseline and to_local_datetime(stay.start).hour not in usual_hours:
            kind = BriefKind.UNUSUAL_HOUR
        elif has_baseline and stay.duration_s > long_stay_s:
            kind = BriefKind.LONG_STAY
        elif stay in (stays[0], stays[-1]):
            kind = BriefKind.VISIT
        else:
            continue
        if arrival := app_context.event_log.get_latest_event(
            stay.object, stay.start, [EventType.APPEARED, EventType.REAPPEARED]
        ):
            yield BriefItem(kind, arrival, stay.duration_s)


def _list_other_visitors(app_context: AppContext, scope: Scope) -> Iterator[BriefItem]:
    """Yield the first arrival of each kind of animal or vehicle."""
    arrivals = _read_events(app_context, scope, ObjectFilter(MOVERS - PERSON.labels), (EventType.APPEARED,))
    for event in {event.label: event for event in arrivals}.values():
        yield BriefItem(BriefKind.OTHER_VISITOR, event)


def _list_changes(app_context: AppContext, scope: Scope) -> Iterator[BriefItem]:
    """Yield the last change of each object: enrolled ones first, then the newest."""
    objects = Vocabulary(app_context).static_objects
    events = _read_events(app_context, scope, ObjectFilter(objects.labels - FURNITURE, objects.names), CHANGES)
    latest = {event.object: event for event in reversed(events)}
    for event in sorted(latest.values(), key=lambda event: (event.name is None, -event.time)):
        if event.kind is EventType.DISAPPEARED:
            yield BriefItem(BriefKind.MISSING, event)
        else:
            yield BriefItem(BriefKind.LEFT_BEHIND if event.kind is EventType.APPEARED else BriefKind.MOVED, event)


def _read_events(
    app_context: AppContext, scope: Scope, object_filter: ObjectFilter, kinds: tuple[EventType, ...]
) -> list[Event]:
    events = app_context.event_log.list_events(
        since=scope.start, until=scope.end, source=scope.source_names, object_filter=object_filter, kinds=kinds,
        newest_first=True, limit=MAX_CHANGES,
    )  # fmt: skip
    return [event for event in events if not app_context.event_log.is_initial_detection(event)]


def _has_daily_visits(baseline: list[tuple[float, float]], scope: Scope) -> bool:
    return all(
        any(scope.start <= start + days * DAY <= scope.end for start, _ in baseline)
        for days in range(1, MIN_BASELINE_DAYS + 1)
    )
