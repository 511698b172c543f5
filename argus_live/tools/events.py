"""Tools that read the event log. They return nothing later than `as_of`, the time of the question."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from argus_live.nlg.events import ResponseGenerator
from argus_live.queries.activity import Summary, summarize_activity
from argus_live.queries.entity_resolver import Vocabulary, strip_determiner
from argus_live.queries.events import EventFilter, list_events, search_events
from argus_live.queries.objects import (
    list_present_objects,
)
from argus_live.queries.scope import build_recent_scope
from argus_live.queries.sources import (
    list_sources,
    validate_source_name,
)
from argus_live.tools.arguments import ShortText, SourceName, Timestamp
from argus_live.tools.context import ToolContext
from memory.models import Event, EventType, Object

Limit = Annotated[int, Field(ge=1, le=200)]

MAX_LOCATIONS = 8


@dataclass(frozen=True, slots=True)
class Location:
    object: Object
    text: str
    """A sentence with its location and the time since it has been there."""


def get_object_locations(
    context: ToolContext, as_of: float, name: ShortText = "", time: Timestamp | None = None
) -> tuple[Location, ...]:
    """Where a thing is, or where it was last seen, best match first. Empty if it has never been seen.

    Args:
        name: A taught name or any description, such as keys, red mug or person. Empty for whatever is in view.
        time: An earlier moment to ask about, instead of now.
    """
    app_context, instant = context.app_context, as_of if time is None else min(time, as_of)
    if name.strip():
        entity = Vocabulary(app_context).resolve(name)
        found = context.object_lookup.find(entity, strip_determiner(name), instant, list_sources(app_context)).objects
    else:
        found = tuple(list_present_objects(app_context, instant))
    generator = ResponseGenerator(app_context, as_of)
    return tuple(
        Location(obj, generator.describe_location(obj, as_of=instant if instant < as_of else None))
        for obj in found[:MAX_LOCATIONS]
    )


def get_event_timeline(
    context: ToolContext,
    as_of: float,
    name: ShortText = "",
    start: Timestamp | None = None,
    end: Timestamp | None = None,
    source: SourceName | None = None,
    kinds: tuple[EventType, ...] = (),
    earliest: bool = False,
    limit: Limit = 30,
) -> tuple[Event, ...]:
    """What happened, oldest first. When more events match than the limit, the latest are given.

    Args:
        name: Only events of this taught name or kind of thing.
        kinds: Only these kinds of event.
        earliest: Give the earliest matches instead of the latest.
    """
    app_context = context.app_context
    event_filter = EventFilter(
        since=start, until=as_of if end is None else min(end, as_of), source=validate_source_name(app_context, source),
        object_filter=Vocabulary(app_context).resolve(name).object_filter if name.strip() else None, kinds=kinds,
        include_landmarks=True,
    )  # fmt: skip
    events = list_events(app_context, event_filter, newest_first=not earliest, limit=limit)
    return tuple(events if earliest else reversed(events))


def search_memory(
    context: ToolContext,
    as_of: float,
    query: ShortText,
    start: Timestamp | None = None,
    end: Timestamp | None = None,
    limit: Limit = 20,
) -> tuple[Event, ...]:
    """Search the log for events, newest first.

    Args:
        query: Words for things, zones, cameras or kinds of event, such as "mug moved" or "person door".
    """
    return tuple(search_events(context.app_context, query, start, as_of if end is None else min(end, as_of), limit))


def get_activity_summary(
    context: ToolContext,
    as_of: float,
    start: Timestamp | None = None,
    end: Timestamp | None = None,
    source: SourceName | None = None,
) -> Summary:
    """How busy a span was, by default the last 24 hours: visitors, changes to things, and what was not watched."""
    return summarize_activity(context.app_context, build_recent_scope(context.app_context, as_of, start, end, source))
