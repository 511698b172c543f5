"""The single writer of the `events` table. An object's row always equals the replay of its events."""

import sqlite3
from collections.abc import Iterable, Sequence

import numpy as np

from memory.database import Database
from memory.geometry import Box
from memory.models import STATE_AFTER, EventType, Zone
from memory.observations import AppearanceDescriptor
from memory.repositories.event_query import build_in_clause, encode_list
from memory.repositories.revisions import RevisionRepository
from memory.zones import find_zone

MAX_DESCRIPTORS = 12
"""Per object: enough poses and lighting conditions for re-identification."""


class EventWriter:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, source: str, label: str, confidence: float, time: float) -> int:
        """Insert an object and return its id. Its first event must follow in the same transaction."""
        return self._database.insert(
            "objects", label=label, confidence=confidence, first_seen=time, state="", source=source, zone="",
            x1=0, y1=0, x2=0, y2=0, since=time, changed=time,
        )  # fmt: skip

    def record(
        self,
        object_id: int,
        kind: EventType,
        time: float,
        source: str,
        box: Box,
        *,
        zones: Sequence[Zone] = (),
        picture: int | None = None,
        heading: str | None = None,
        inside: int | None = None,
        doubtful: bool = False,
        reason: str | None = None,
    ) -> int:
        """Append an event and return its id. Its timestamp is clamped to that of the object's last event."""
        [object_row] = self._database.fetch_all(
            "select zone, changed, confidence from objects where id = ?", [object_id]
        )
        event_id = self._database.insert(
            "events", time=max(time, object_row["changed"]), source=source, kind=kind, object=object_id,
            zone=find_zone(box, zones), x1=box.left, y1=box.top, x2=box.right, y2=box.bottom,
            confidence=object_row["confidence"], from_zone=object_row["zone"] if kind is EventType.MOVED else None,
            heading=heading, inside=inside, doubtful=doubtful, picture=picture, reason=reason,
        )  # fmt: skip
        self.replay(object_id)
        return event_id

    def record_source_status(self, source: str, kind: EventType, time: float, reason: str | None) -> None:
        """Append an `offline` or `online` event."""
        self._database.insert("events", time=time, source=source, kind=kind, reason=reason)

    def record_state_change(
        self, region_id: int, value: str | None, time: float, source: str, box: Box, *, zones: Sequence[Zone],
        picture: int | None,
    ) -> None:  # fmt: skip
        """Append a `state_changed` event of a state region."""
        self._database.insert(
            "events", time=time, source=source, kind=EventType.STATE_CHANGED, region=region_id, state_value=value,
            zone=find_zone(box, zones), x1=box.left, y1=box.top, x2=box.right, y2=box.bottom, picture=picture,
        )  # fmt: skip

    def record_disappearance(self, object_id: int, time: float) -> None:
        """Append a `disappeared` event with the position and picture of the object's last event, unless that is one."""
        self._database.execute(
            """insert into events (time, source, kind, object, zone, x1, y1, x2, y2, confidence, picture)
            select ?, source, 'disappeared', object, zone, x1, y1, x2, y2, confidence, picture
            from (select * from events where object = ? order by time desc, id desc limit 1)
            where kind != 'disappeared'""",
            [time, object_id],
        )

    def update_event(self, event_id: int, **columns: object) -> None:
        assignments = ", ".join(f"{column} = ?" for column in columns)
        self._database.execute(f"update events set {assignments} where id = ?", [*columns.values(), event_id])
        self._invalidate_readers()

    def delete_events(self, event_ids: Iterable[int]) -> None:
        sql = f"delete from events where {build_in_clause('id')}"
        if self._database.execute(sql, [encode_list(event_ids)]).rowcount:
            self._invalidate_readers()

    def merge_events(self, target_id: int, other_id: int) -> None:
        """Make every event that refers to the object `other_id` refer to `target_id`."""
        for column in ("object", "inside"):
            self._database.execute(f"update events set {column} = ? where {column} = ?", [target_id, other_id])
        self._database.execute("update events set inside = null where object = ?1 and inside = ?1", [target_id])
        self._invalidate_readers()

    def _invalidate_readers(self) -> None:
        """The event stream carries only new ids, so open pages learn of a rewritten event from this revision."""
        RevisionRepository(self._database).increment("things")

    def split_events(self, first_event_id: int, new_object_id: int) -> None:
        """Move an event and the later ones of its object to `new_object_id`. The first becomes its `appeared`."""
        [first] = self._database.fetch_all("select object, time, id from events where id = ?", [first_event_id])
        self._database.execute(
            "update events set object = ? where object = ? and (time, id) >= (?, ?)", [new_object_id, *first]
        )
        self.update_event(first_event_id, kind=EventType.APPEARED, doubtful=False, from_zone=None)

    def replay(self, object_id: int) -> None:
        """Set the object's row from its events, or delete it if it has none. Call this after changing events."""
        latest_event_sql = "select * from events where object = ? {} order by time desc, id desc limit 1"
        last_event = self._database.fetch_one(latest_event_sql.format(""), [object_id])
        if last_event is None:
            self._database.execute("delete from objects where id = ?", [object_id])
            return
        state_start_event = last_event
        if last_event["kind"] == EventType.REVEALED:
            state_start_event = (
                self._database.fetch_one(latest_event_sql.format("and kind not in ('hidden', 'revealed')"), [object_id])
                or last_event
            )
        self._database.execute(
            """update objects set state = :state, source = :source, zone = :zone, since = :since, changed = :time,
                x1 = :x1, y1 = :y1, x2 = :x2, y2 = :y2, unwatched_since = null,
                first_seen = (select min(time) from events where object = :object)
            where id = :object""",
            {**last_event, "state": STATE_AFTER[last_event["kind"]], "since": state_start_event["time"]},
        )

    def add_picture(self, source: str, time: float, jpeg: bytes) -> int:
        return self._database.insert("pictures", source=source, time=time, jpeg=jpeg)

    def add_descriptor(self, object_id: int, time: float, descriptor: AppearanceDescriptor) -> None:
        self._database.insert(
            "looks", object=object_id, time=time, crop=descriptor.crop,
            embedding=descriptor.embedding.astype(np.float32).tobytes(),
            colours=descriptor.color_histogram.astype(np.float32).tobytes(),
        )  # fmt: skip
        self._database.execute(
            """delete from looks
            where id in (select id from looks where object = ? order by time desc limit -1 offset ?)""",
            [object_id, MAX_DESCRIPTORS],
        )

    def list_descriptors(self, object_id: int) -> list[AppearanceDescriptor]:
        """Return the object's descriptors, newest first."""
        return [
            AppearanceDescriptor(
                np.frombuffer(row["embedding"], np.float32), np.frombuffer(row["colours"], np.float32), row["crop"]
            )
            for row in self._database.fetch_all("select * from looks where object = ? order by time desc", [object_id])
        ]


def read_box(row: sqlite3.Row) -> Box:
    """Return the box of a row of `events` or `objects`."""
    return Box(row["x1"], row["y1"], row["x2"], row["y2"])
