"""Listing, exporting and aggregating events, for the routes, the commands, the tools and the Python API."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal, TypedDict

from argus_live.core.context import AppContext
from argus_live.core.serializers import stream_events_csv, stream_events_json
from argus_live.queries.entity_resolver import Vocabulary, merge_filters
from memory.models import Event, EventType
from memory.repositories.event_query import ObjectFilter, ObjectFilterLike
from memory.repositories.revisions import RevisionRepository, Topic
from memory.repositories.statistics import ActivityHistogram, Dwell, StatisticsRepository
from memory.text_search import extract_keywords

EXPORT_CHUNK_LINES = 2000
"""Each chunk costs a write or, in a download, a thread switch."""

ExportFormat = Literal["csv", "json"]


@dataclass(frozen=True, slots=True)
class EventFilter:
    since: float | None = None
    until: float | None = None
    source: str | list[str] | None = None
    search: str | None = None
    object_id: int | None = None
    name: str | None = None
    """A taught name or a label."""
    object_filter: ObjectFilter | None = None
    """The labels and names of resolved nouns. It takes precedence over `name`."""
    kinds: Collection[EventType] = ()
    zone: str | None = None
    cameras_only: bool = False
    """Without `source`, exclude the events of video files."""
    include_landmarks: bool = False
    """Include furniture even if the filter names no object."""


@dataclass(frozen=True, slots=True)
class FilterTerms:
    names: list[str]
    labels: list[str]
    zones: list[str]


class _RepositoryArguments(TypedDict):
    since: float | None
    until: float | None
    source: str | list[str] | None
    object_id: int | None
    object_filter: ObjectFilterLike | None
    kinds: Collection[EventType]
    zone: str | None
    search: str | None
    include_landmarks: bool


def list_events(
    app_context: AppContext,
    event_filter: EventFilter,
    *,
    after: int | None = None,
    limit: int | None = None,
    newest_first: bool = False,
) -> list[Event]:
    """Return the matching events in time order. `after` is the id of the last event of the previous page."""
    arguments = _build_arguments(app_context, event_filter)
    return app_context.event_log.list_events(**arguments, after=after, limit=limit, newest_first=newest_first)


def search_events(app_context: AppContext, query: str, since: float | None, until: float, limit: int) -> list[Event]:
    """Return the events that match the nouns and other keywords of `query`, newest first.

    A keyword that matches no event is ignored.
    """
    event_log, vocabulary = app_context.event_log, Vocabulary(app_context)
    entities = vocabulary.find_mentions(query)
    keywords = [word for word in extract_keywords(query) if not vocabulary.match_exact(word)]
    search_terms = " ".join(word for word in keywords if event_log.list_events(search=word, until=until, limit=1))
    if not entities and not search_terms:
        return []
    object_filter = merge_filters(entities) if entities else None
    return event_log.list_events(
        since=since, until=until, object_filter=object_filter, search=search_terms, newest_first=True, limit=limit
    )


def has_event(app_context: AppContext, event_id: int) -> bool:
    """Whether the event is still in the log, from which an erasure may have removed it."""
    return app_context.event_log.get_event(event_id) is not None


def export_events(app_context: AppContext, event_filter: EventFilter, export_format: ExportFormat) -> Iterator[str]:
    """Yield every matching event as CSV or JSON, in chunks of `EXPORT_CHUNK_LINES` lines."""
    events = app_context.event_log.iter_events(**_build_arguments(app_context, event_filter))
    serialize_events = stream_events_csv if export_format == "csv" else stream_events_json
    lines = serialize_events(events, app_context.sources.list_all())
    return iter(lambda: "".join(islice(lines, EXPORT_CHUNK_LINES)), "")


def list_events_after(app_context: AppContext, event_id: int) -> list[Event]:
    """Return the next page of events in insertion order, for a client that follows the log."""
    return app_context.event_log.list_events_after(event_id)


def get_last_event_id(app_context: AppContext) -> int:
    return app_context.event_log.get_last_id()


def get_revisions(app_context: AppContext) -> dict[Topic, int]:
    """Return each topic's change counter, by which a client detects writes from other processes."""
    return RevisionRepository(app_context.database).get_all()


def get_picture(app_context: AppContext, picture_id: int) -> bytes | None:
    return app_context.event_log.get_picture(picture_id)


def list_filter_terms(app_context: AppContext) -> FilterTerms:
    event_log = app_context.event_log
    return FilterTerms(event_log.list_names(), event_log.list_labels(), event_log.list_zones())


def compute_activity(
    app_context: AppContext, start: float, end: float, bin_count: int, source: str | None
) -> list[ActivityHistogram]:
    return StatisticsRepository(app_context.database).compute_activity(start, end, bin_count, source)


def compute_dwell(app_context: AppContext, start: float, end: float, source: str | None) -> list[Dwell]:
    return StatisticsRepository(app_context.database).compute_dwell(start, end, source)


def _build_arguments(app_context: AppContext, event_filter: EventFilter) -> _RepositoryArguments:
    source = event_filter.source
    if event_filter.cameras_only and not source:
        # An empty list would disable the filter, and no source has an empty name.
        source = [camera.name for camera in app_context.sources.list_all() if camera.live] or [""]
    return {
        "since": event_filter.since,
        "until": event_filter.until,
        "source": source or None,
        "object_id": event_filter.object_id,
        "object_filter": event_filter.object_filter or ([event_filter.name] if event_filter.name else None),
        "kinds": event_filter.kinds,
        "zone": event_filter.zone,
        "search": event_filter.search,
        "include_landmarks": event_filter.include_landmarks
        or bool(event_filter.object_id or event_filter.object_filter or event_filter.name or event_filter.search),
    }
