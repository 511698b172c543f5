"""Merges the histories of objects that are identical, and splits a history that covers two objects."""

import math
import sqlite3
from dataclasses import dataclass

from memory.association.config import ASSOCIATION
from memory.association.reid import compute_similarity
from memory.database import Database
from memory.geometry import Box
from memory.labels import UNNAMED
from memory.models import STATE_AFTER, EventType, State
from memory.observations import AppearanceDescriptor
from memory.repositories.event_writer import MAX_DESCRIPTORS, EventWriter, read_box
from memory.repositories.events import ARRIVALS, WATCH_GRACE_S


@dataclass(frozen=True, slots=True)
class PresenceInterval:
    """An interval in which an object is known to have been at one position."""

    start: float
    end: float
    source: str
    box: Box


def list_presence_intervals(database: Database, object_id: int) -> list[PresenceInterval]:
    """An interval ends at a removal, at an occlusion that is not followed by `revealed`, or when the source stops."""
    events = database.fetch_all("select * from events where object = ? order by time, id", [object_id])
    intervals = []
    for event, next_event in zip(events, [*events[1:], None], strict=True):
        if STATE_AFTER[event["kind"]] is State.VISIBLE or (next_event and next_event["kind"] == EventType.REVEALED):
            end = next_event["time"] if next_event else _get_watched_until(database, object_id)
            intervals.append(PresenceInterval(event["time"], end, event["source"], read_box(event)))
    return intervals


def have_cooccurred(first_intervals: list[PresenceInterval], second_intervals: list[PresenceInterval]) -> bool:
    """Whether the two objects were ever at different positions at the same time."""
    overlaps = (
        min(a.end, b.end) - max(a.start, b.start)
        for b in second_intervals
        for a in first_intervals
        if a.start < b.end
        and b.start < a.end
        and not (a.source == b.source and a.box.iou(b.box) > ASSOCIATION.same_position_iou)
    )
    return sum(overlaps) > ASSOCIATION.max_cooccurrence_s


def merge_histories(database: Database, target_id: int, other_id: int) -> None:
    """Merge the history of `other_id` into `target_id`.

    Where positions conflict, the later arrival takes precedence.
    """
    with database.transaction():
        unwatched_since = database.fetch_all(
            "select unwatched_since from objects where id in (?, ?) order by changed desc", [target_id, other_id]
        )[0][0]
        event_writer = EventWriter(database)
        _reconcile_events(
            event_writer,
            database.fetch_all("select * from events where object in (?, ?) order by time, id", [target_id, other_id]),
        )
        event_writer.merge_events(target_id, other_id)
        for table in ("looks", "findings"):
            database.execute(f"update {table} set object = ? where object = ?", [target_id, other_id])
        database.execute("update or ignore matches set object = ? where object = ?", [target_id, other_id])
        database.execute(
            """update objects set label = iif(objects.label = :unnamed, other.label, objects.label),
                confidence = iif(objects.label = :unnamed, other.confidence, objects.confidence),
                name = coalesce(objects.name, other.name),
                probable = iif(objects.name is null and (other.name is not null or objects.label = :unnamed),
                    other.probable, objects.probable)
            from objects as other where objects.id = :keep and other.id = :other""",
            {"keep": target_id, "other": other_id, "unnamed": UNNAMED},
        )
        for object_id in (target_id, other_id):
            event_writer.replay(object_id)
        database.execute("update objects set unwatched_since = ? where id = ?", [unwatched_since, target_id])


def split_object(database: Database, object_id: int, *, force: bool) -> int:
    """Move the events from the last arrival with a possible identity switch onward to a new object.

    That is an arrival with a changed appearance or a doubtful match, else, with `force`, the last reappearance. Returns
    the new id, or `object_id` if there is no such arrival.
    """
    with database.transaction():
        event_writer = EventWriter(database)
        arrivals = database.fetch_all(
            """select events.*, label, objects.confidence as sureness,
                (select count(*) from looks where object = events.object and time >= events.time) as looks_since
            from events join objects on objects.id = object where object = ? and kind in ('reappeared', 'moved')
            order by time desc, events.id desc limit ?""",
            [object_id, MAX_DESCRIPTORS],
        )
        descriptors = event_writer.list_descriptors(object_id)
        split_events = [
            row for row in arrivals if row["doubtful"] or _has_appearance_changed(descriptors, row["looks_since"])
        ]
        split_events += [row for row in arrivals if force and row["kind"] == EventType.REAPPEARED]
        if not split_events:
            return object_id
        split_event = split_events[0]
        new_id = event_writer.create(
            split_event["source"], split_event["label"], split_event["sureness"], split_event["time"]
        )
        values = {"new": new_id, "old": object_id, "time": split_event["time"]}
        database.execute(
            """update objects set (detector_label, probable) =
            (select detector_label, probable and name is null from objects where id = :old) where id = :new""",
            values,
        )
        database.execute("update looks set object = :new where object = :old and time >= :time", values)
        event_writer.split_events(split_event["id"], new_id)
        # The supposed move becomes a disappearance of the old object from its last position.
        event_writer.record_disappearance(object_id, split_event["time"])
        for replayed_id in (object_id, new_id):
            event_writer.replay(replayed_id)
        return new_id


def _has_appearance_changed(descriptors: list[AppearanceDescriptor], newest_count: int) -> bool:
    """Whether the `newest_count` newest descriptors are all dissimilar to the others."""
    pairs = [
        compute_similarity(later, earlier)
        for later in descriptors[:newest_count]
        for earlier in descriptors[newest_count:]
    ]
    return bool(pairs) and max(pairs) < ASSOCIATION.min_same_object_similarity


def _reconcile_events(event_writer: EventWriter, events: list[sqlite3.Row]) -> None:
    """Edit the events of two objects into a valid history of one.

    The object that arrived last is the active one. Events of the other are deleted until its next arrival.
    """
    last = events[0]
    active_id, seen_ids = last["object"], {last["object"]}
    for event in events[1:]:
        owner_id = event["object"]
        if event["kind"] in ARRIVALS and owner_id != active_id and _is_duplicate_arrival(last, event):
            event_writer.delete_events([event["id"]])
            active_id = owner_id
        elif event["kind"] in ARRIVALS:
            has_returned = last["kind"] == EventType.DISAPPEARED or last["source"] != event["source"]
            event_type, from_zone = (EventType.REAPPEARED, None) if has_returned else (EventType.MOVED, last["zone"])
            event_writer.update_event(event["id"], kind=event_type, from_zone=from_zone)
            last, active_id = event, owner_id
        elif owner_id == active_id or owner_id not in seen_ids:
            last, active_id = event, owner_id
        else:
            event_writer.delete_events([event["id"]])
        seen_ids.add(owner_id)


def _is_duplicate_arrival(last: sqlite3.Row, arrival: sqlite3.Row) -> bool:
    is_same_position = (
        last["source"] == arrival["source"] and read_box(last).iou(read_box(arrival)) > ASSOCIATION.same_position_iou
    )
    return is_same_position and STATE_AFTER[last["kind"]] is State.VISIBLE


def _get_watched_until(database: Database, object_id: int) -> float:
    [row] = database.fetch_all(
        """select unwatched_since,
            max(watched_until, (select max(time) from events where source = sources.name)) as sign
        from objects join sources on sources.name = source where id = ?""",
        [object_id],
    )
    return float(min(row["unwatched_since"] or math.inf, row["sign"] + WATCH_GRACE_S))
