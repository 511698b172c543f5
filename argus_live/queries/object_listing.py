"""Listing objects, for the routes, the commands and the Python API. `objects.py` looks them up by name."""

from argus_live.core.context import AppContext
from memory.labels import MOVERS
from memory.models import Object
from memory.repositories.enrollments import EnrollmentRepository
from memory.repositories.merge_snapshots import MergeSnapshotRepository


def get_object(app_context: AppContext, object_id: int, as_of: float) -> Object | None:
    return app_context.event_log.get_object(object_id, as_of)


def list_objects(
    app_context: AppContext, as_of: float, *, after: int | None = None, limit: int | None = None
) -> list[Object]:
    """Return objects in their state at `as_of`, ordered by id."""
    return app_context.event_log.list_objects(as_of, after=after, limit=limit)


def browse_objects(
    app_context: AppContext, as_of: float, *, limit: int, search: str | None = None, object_id: int | None = None
) -> list[Object]:
    """Return taught objects, then others by their latest change, then furniture; or only the object `object_id`."""
    if object_id is not None:
        return app_context.event_log.browse_object(object_id, as_of)
    return app_context.event_log.browse_objects(as_of, search=search, limit=limit)


def list_static_objects(app_context: AppContext, source: str) -> list[Object]:
    """Return the objects that are now present in `source`, without people, animals and vehicles."""
    present = app_context.event_log.list_present_objects(app_context.now(), source=source)
    return [obj for obj in present if obj.label not in MOVERS]


def get_object_crop(app_context: AppContext, object_id: int) -> bytes | None:
    return EnrollmentRepository(app_context.database).get_crop(object_id)


def list_merged_object_ids(app_context: AppContext) -> set[int]:
    """Return the objects whose last merge can be undone."""
    return MergeSnapshotRepository(app_context.database).list_object_ids()


def list_rejected_ids(app_context: AppContext, name: str) -> set[int]:
    """Return the objects that the user rejected for `name`."""
    return app_context.event_log.get_rejected_ids(name)
