"""Routes for events, exports and activity statistics."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from itertools import chain
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query
from fastapi.responses import PlainTextResponse, Response, StreamingResponse
from pydantic import BaseModel

from argus_live.core.serializers import EventRecord, serialize_event
from argus_live.core.time import format_iso
from argus_live.queries import events as event_queries
from argus_live.queries.events import EventFilter, ExportFormat, FilterTerms
from argus_live.web.dependencies import MAX_ID, After, Context, Limit, OptionalName, OptionalTime, Time
from memory.models import EventType
from memory.repositories.statistics import MOST_BINS, Dwell

router = APIRouter(tags=["The log"])


class HealthResponse(BaseModel):
    status: Literal["ok"] = "ok"
    version: str = version("argus-live")


@dataclass
class ActivityResponse:
    source: str
    counts: tuple[int, ...]
    unwatched: list[tuple[str, str]]
    recorded: list[tuple[str, str]]


def _parse_filters(
    context: Context,
    since: OptionalTime = None,
    until: OptionalTime = None,
    source: OptionalName = None,
    object_id: Annotated[int | None, Query(alias="object", ge=0, le=MAX_ID)] = None,
    thing: OptionalName = None,
    kind: Annotated[list[EventType] | None, Query(max_length=len(EventType))] = None,
    zone: OptionalName = None,
    search: OptionalName = None,
    cameras_only: Annotated[bool, Query(description="Without `source`, leave out the events of videos.")] = False,
) -> EventFilter:
    return EventFilter(
        since=context.parse_optional_timestamp(since, source),
        until=context.parse_optional_timestamp(until, source),
        source=source,
        search=search,
        object_id=object_id,
        name=thing,
        kinds=kind or (),
        zone=zone,
        cameras_only=cameras_only,
    )


EventFilterDependency = Annotated[EventFilter, Depends(_parse_filters)]


@router.get("/api/health")
async def get_health() -> HealthResponse:
    """Whether Argus is answering."""
    return HealthResponse()


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(context: Context) -> Response:
    """Prometheus metrics."""
    content, media_type = context.services.metrics.render_page()
    return Response(content, media_type=media_type)


@router.get("/api/events")
def list_events(
    context: Context, filters: EventFilterDependency, after: After = 0, limit: Limit = 100, newest_first: bool = False
) -> list[EventRecord]:
    """Matching events in the order in which they happened. `thing` is a name or a label."""
    events = event_queries.list_events(
        context.app_context, filters, after=after, limit=limit, newest_first=newest_first
    )
    return [serialize_event(event) for event in events]


@router.get(
    "/api/events/export",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/csv": {}, "application/json": {}}}},
)
def export_events(
    context: Context,
    filters: EventFilterDependency,
    export_format: Annotated[ExportFormat, Query(alias="format")] = "csv",
) -> StreamingResponse:
    """Every matching event, as a download."""
    chunks = event_queries.export_events(context.app_context, filters, export_format)
    if export_format == "csv":
        chunks = chain("\ufeff", chunks)  # Excel reads a CSV as UTF-8 only after a byte-order mark.
    return StreamingResponse(
        chunks,
        media_type="text/csv" if export_format == "csv" else "application/json",
        headers={"content-disposition": f'attachment; filename="argus-events.{export_format}"'},
    )


@router.get("/api/activity")
def get_activity(
    context: Context,
    since: Time,
    until: Time,
    source: OptionalName = None,
    bins: Annotated[int, Query(ge=1, le=MOST_BINS)] = 120,
) -> list[ActivityResponse]:
    """For each source: its event count in each bin of the range, its unwatched ranges and its recorded ranges."""
    start, end = context.parse_range(since, until)
    list_recorded = context.services.recording_reader.list_recorded_ranges
    return [
        ActivityResponse(
            histogram.source,
            histogram.counts,
            _format_ranges(histogram.unwatched),
            _format_ranges(list_recorded(histogram.source, start, end)),
        )
        for histogram in event_queries.compute_activity(context.app_context, start, end, bins, source)
    ]


@router.get("/api/visits")
def get_visits(context: Context, since: Time, until: Time, source: OptionalName = None) -> list[Dwell]:
    """How many people were in each zone, and for how many seconds in all."""
    return event_queries.compute_dwell(context.app_context, *context.parse_range(since, until), source)


@router.get("/api/vocabulary")
def get_vocabulary(context: Context) -> FilterTerms:
    """The names, labels and zones by which events can be filtered."""
    return event_queries.list_filter_terms(context.app_context)


def _format_ranges(spans: Iterable[tuple[float, float]]) -> list[tuple[str, str]]:
    return [(format_iso(start), format_iso(end)) for start, end in spans]
