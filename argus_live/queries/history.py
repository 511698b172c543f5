"""Queries about the events of one object."""

from collections.abc import Collection

from argus_live.core.context import AppContext
from memory.models import Event, EventType, Object
from memory.repositories.events import ARRIVALS, CHANGES

INSTANT_S = 1e-3
"""The offset from an event to the instant just before or after it."""


def find_last_event(
    app_context: AppContext, object_id: int, as_of: float, kinds: Collection[EventType] = ()
) -> Event | None:
    """Return the object's last event by `as_of`, or its last of one of `kinds`."""
    return app_context.event_log.get_latest_event(object_id, as_of, kinds)


def find_next_event(
    app_context: AppContext, event: Event, kinds: Collection[EventType], until: float | None = None
) -> Event | None:
    """Return the first event of one of `kinds` that the object of `event` had after it."""
    events = app_context.event_log.list_events(
        object_id=event.object, kinds=kinds, after=event.id, until=until, limit=1
    )
    return next(iter(events), None)


def find_adjacent_arrival(
    app_context: AppContext, object_id: int, event_id: int | None, until: float, *, is_forward: bool
) -> Event | None:
    """Return the object's arrival just after or before `event_id`. Without that, its first or last arrival."""
    arrivals = app_context.event_log.list_events(
        object_id=object_id, kinds=ARRIVALS, until=until, after=event_id, newest_first=not is_forward, limit=1
    )
    return next(iter(arrivals), None)


def list_handling_events(
    app_context: AppContext, object_id: int, since: float, until: float, limit: int
) -> list[Event]:
    """Return the object's pickups, moves, departures and returns among its last `limit` changes, newest first."""
    events = app_context.event_log.list_events(
        object_id=object_id, kinds=(*CHANGES, EventType.HELD), since=since, until=until, newest_first=True, limit=limit
    )
    return [event for event in events if event.kind is not EventType.APPEARED]


def get_object_after(app_context: AppContext, event: Event) -> Object | None:
    """Return the object of `event` in the state in which the event left it."""
    return app_context.event_log.get_object(event.object, event.time) if event.object else None


def get_object_before(app_context: AppContext, event: Event) -> Object | None:
    """Return the object of `event` in its state just before the event."""
    return app_context.event_log.get_object(event.object, event.time - INSTANT_S) if event.object else None


def is_initial_detection(app_context: AppContext, event: Event) -> bool:
    """Whether `event` is a first detection, at the start of a view or by a search, and so dates no arrival."""
    return app_context.event_log.is_initial_detection(event)
