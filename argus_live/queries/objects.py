"""The one object lookup behind the dialog, the agent's tools, MCP and the sensors."""

from argus_live.core.context import AppContext
from argus_live.queries.entity_resolver import PERSON, Entity
from argus_live.queries.reliability import Reliability, assess_label, has_disputed_label
from memory.models import Object, State
from memory.repositories.events import ARRIVALS, CHANGES, EventRepository

MAX_GONE_OBJECTS = 8
"""The number of departed objects that a lookup considers."""


def locate_objects(app_context: AppContext, entity: Entity, as_of: float) -> list[Object]:
    """Return the objects that match `entity` at time `as_of`: present ones, then departed ones, each newest first.

    Objects that the user rejected for this noun ("that's not my mug") are excluded.
    """
    event_log = app_context.event_log

    def get_rank(found: Object) -> tuple[bool, bool, float]:
        is_covered = found.state in (State.HIDDEN, State.UNWATCHED)
        arrival = event_log.get_latest_event(found.id, as_of, ARRIVALS) if is_covered else None
        return found.state is not State.UNWATCHED, not found.probable, arrival.time if arrival else found.since

    present = sorted(event_log.list_present_objects(as_of, entity.object_filter), key=get_rank, reverse=True)
    gone = list_gone_objects(app_context, entity, as_of, MAX_GONE_OBJECTS)
    rejected_ids = event_log.get_rejected_ids(entity.noun)
    matches = [obj for obj in present + gone if entity.matches(obj) and obj.id not in rejected_ids]
    return [obj for obj in matches if not is_spurious(event_log, obj, as_of)] or matches


def list_present_objects(app_context: AppContext, as_of: float, entity: Entity | None = None) -> list[Object]:
    """Return the objects that had not left by `as_of`, newest first: those with a label or name of `entity`, or all."""
    return app_context.event_log.list_present_objects(as_of, entity.object_filter if entity else None)


def list_recent_objects(app_context: AppContext, entity: Entity | None, as_of: float, limit: int = 10) -> list[Object]:
    """Return the present or departed objects of `entity` with the newest events by `as_of`, newest first."""
    return app_context.event_log.list_recent_objects(as_of, entity.object_filter if entity else None, limit)


def list_gone_objects(app_context: AppContext, entity: Entity | None, as_of: float, limit: int) -> list[Object]:
    """Return the departed objects among the `limit` most recently changed ones."""
    return [obj for obj in list_recent_objects(app_context, entity, as_of, limit) if obj.state is State.GONE]


def list_contained_objects(app_context: AppContext, container: Object, as_of: float) -> list[Object]:
    """Return the objects that were inside or under `container` at `as_of`."""
    return app_context.event_log.list_contained_objects(container.id, as_of)


def list_countable_objects(app_context: AppContext, entity: Entity, as_of: float) -> list[Object]:
    """Return the present objects that match `entity`, newest first, without the spurious ones."""
    return [
        obj
        for obj in list_present_objects(app_context, as_of, entity)
        if entity.matches(obj) and not is_spurious(app_context.event_log, obj, as_of)
    ]


def is_spurious(event_log: EventRepository, obj: Object, as_of: float) -> bool:
    """Whether `obj` is probably part of the background: the models dispute its label, and it has never changed."""
    if not has_disputed_label(obj) or assess_label(obj) is not Reliability.GUESSED:
        return False
    change = event_log.get_latest_event(obj.id, as_of, CHANGES)
    return change is not None and event_log.is_initial_detection(change)


def is_carrier_in_view(event_log: EventRepository, source: str, time: float, as_of: float) -> bool:
    """Whether someone who was in view of `source` at `time` is still in view at `as_of`."""
    people_ids = {person.id for person in event_log.list_present_objects(time, PERSON.object_filter, source)}
    return any(
        person.id in people_ids for person in event_log.list_present_objects(as_of, PERSON.object_filter, source)
    )


def select_by_side(objects: list[Object], side: str) -> list[Object]:
    """Return the leftmost, middle or rightmost of `objects`, or nothing if `side` does not identify one."""
    ordered = sorted(objects, key=lambda obj: obj.box.center[0])
    if len({obj.source for obj in ordered}) != 1 or (side == "center" and len(ordered) % 2 == 0):
        return []
    return [ordered[{"left": 0, "center": len(ordered) // 2, "right": -1}[side]]]
