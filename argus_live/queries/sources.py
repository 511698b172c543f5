"""Queries about cameras and videos."""

from dataclasses import dataclass

from argus_live.core.context import AppContext
from memory.models import EventType, Source
from memory.repositories.recordings import RecordingRepository

THUMBNAIL_SEARCH_EVENTS = 10
"""How many of a source's latest events are searched for a thumbnail."""


@dataclass(frozen=True, slots=True)
class Uptime:
    online_since: float
    last_offline: float | None


def get_source(app_context: AppContext, name: str | None) -> Source | None:
    return app_context.sources.get(name) if name else None


def validate_source_name(app_context: AppContext, name: str | None) -> str | None:
    """Return `name`, or None if it is empty. Raises `ArgusError` if no source has that name."""
    return app_context.sources.require(name).name if name else None


def list_sources(app_context: AppContext, name: str | None = None) -> list[Source]:
    """Return the sources named or grouped under `name`, or all. Raises `ArgusError` if `name` selects none."""
    return app_context.sources.select(name)


def list_camera_names(app_context: AppContext) -> list[str]:
    """Return the live sources that have been watched."""
    return [source.name for source in app_context.sources.list_all() if source.live]


def list_watched_sources(app_context: AppContext, as_of: float) -> list[Source]:
    return [
        source
        for source in app_context.sources.list_all()
        if source.started <= as_of and get_unwatched_start(app_context, source, as_of) is None
    ]


def get_unwatched_start(app_context: AppContext, source: Source, as_of: float) -> float | None:
    """Return when `source` stopped being watched, or None if it was being watched at `as_of`."""
    return app_context.event_log.get_unwatched_start(source.name, as_of)


def is_erased(app_context: AppContext, source: Source, as_of: float) -> bool:
    """Whether `as_of` lies in a range of `source` that the user erased."""
    return app_context.event_log.get_erased_start(source.name, as_of) is not None


def get_oldest_recording_time(app_context: AppContext, source: Source) -> float | None:
    return RecordingRepository(app_context.database).get_earliest_time(source.name)


def has_deleted_recording(app_context: AppContext, source: str, start: float, end: float) -> bool:
    """Whether any of the range was recorded and has since been deleted."""
    return bool(RecordingRepository(app_context.database).list_deleted_ranges(source, start, end))


def get_uptime(app_context: AppContext, camera: Source, as_of: float) -> Uptime:
    """`camera` must be online at `as_of`."""
    changes = app_context.event_log.list_events(
        source=camera.name, kinds=[EventType.OFFLINE, EventType.ONLINE], until=as_of, newest_first=True, limit=2
    )
    return Uptime(changes[0].time if changes else camera.started, changes[1].time if len(changes) > 1 else None)


def find_thumbnail_id(app_context: AppContext, source: str) -> int | None:
    events = app_context.event_log.list_events(source=source, newest_first=True, limit=THUMBNAIL_SEARCH_EVENTS)
    return next((event.picture for event in events if event.picture), None)
