"""The totals of a time range: visitors, events by type, changes to objects and unwatched intervals."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from argus_live.core.context import AppContext
from argus_live.queries.entity_resolver import PERSON, Entity, Vocabulary
from argus_live.queries.scope import Gap, Scope, find_gaps
from memory.models import Event, EventType
from memory.repositories.events import CHANGES
from memory.repositories.statistics import StatisticsRepository

MAX_SUMMARY_EVENTS = 30


@dataclass(frozen=True, slots=True)
class Summary:
    start: float
    end: float
    visitors: int
    """People are counted once for each visit."""
    tally: tuple[tuple[EventType, int], ...]
    """The number of events of each type."""
    changes: tuple[Event, ...]
    """The latest arrivals, moves and departures of static objects, oldest first."""
    gaps: tuple[Gap, ...]


def summarize_activity(app_context: AppContext, scope: Scope) -> Summary:
    event_log, event_counts = app_context.event_log, Counter[EventType]()
    for source in _list_source_arguments(scope):
        event_counts.update(StatisticsRepository(app_context.database).count_events(scope.start, scope.end, source))
    changes = event_log.list_events(
        since=scope.start, until=scope.end, source=scope.source_filter, kinds=CHANGES,
        object_filter=Vocabulary(app_context).static_objects.object_filter, newest_first=True, limit=MAX_SUMMARY_EVENTS,
    )  # fmt: skip
    return Summary(
        scope.start,
        scope.end,
        count_logged_objects(app_context, PERSON, scope),
        tuple(event_counts.items()),
        tuple(event for event in reversed(changes) if not event_log.is_initial_detection(event)),
        find_gaps(app_context, scope),
    )


def count_logged_objects(
    app_context: AppContext,
    entity: Entity,
    scope: Scope,
    kinds: Collection[EventType] = (),
    zones: Collection[str] = (),
) -> int:
    """Count the objects of `entity` that were present in `scope` or, with `kinds`, had such an event in it."""
    statistics = StatisticsRepository(app_context.database)
    return sum(
        statistics.count_objects(entity.object_filter, scope.start, scope.end, kinds=kinds, source=source, zones=zones)
        for source in _list_source_arguments(scope)
    )


def _list_source_arguments(scope: Scope) -> Sequence[str | None]:
    """The counting queries take one source, or None for all."""
    return scope.source_names if scope.is_partial else (None,)
