"""Reads events, and the state of objects at any time."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from memory.database import Database
from memory.labels import FURNITURE, MOVERS
from memory.models import FOUND_BY_SEARCH, STATE_AFTER, Event, EventType, Object, State
from memory.repositories.event_query import (
    KIND,
    SOURCE,
    ZONE,
    EventQuery,
    ObjectFilterLike,
    Where,
    build_in_clause,
    encode_filter,
    encode_list,
    list_distinct_values,
)
from memory.repositories.event_writer import read_box
from memory.repositories.search_terms import TermMatcher, parse_query

WATCH_GRACE_S = 10.0
"""A source counts as watched for this long after its last heartbeat."""

OPENING_S = 1.5
"""An object that appears within this time of a source's start was already present."""

PAGE = 5000
"""The page size of `iter_events`."""

ARRIVALS = (EventType.APPEARED, EventType.MOVED, EventType.REAPPEARED)
"""The event types with which an object comes to rest."""

CHANGES = (*ARRIVALS, EventType.DISAPPEARED)
"""The event types that change an object's location or presence."""

COLUMNS = """events.*, objects.label,
    coalesce(objects.name, (select name from state_regions where id = events.region)) as name"""

_ERASED_START = "select min(start) from forgotten where source = ?1 and stop >= ?2 and start <= ?2"
_OF_OBJECT = f"select {COLUMNS} from events indexed by events_by_object join objects on objects.id = object"
_LATEST = f"{_OF_OBJECT} where object = ? and time <= ? order by time desc, events.id desc limit 1"
_LATEST_OF_KINDS = f"""{_OF_OBJECT} where object = ?1 and {build_in_clause("kind", "?3")} and time = (select max((
        select max(time) from events indexed by events_by_deed where object = ?1 and kind = value and time <= ?2
    )) from json_each(?3)) order by events.id desc limit 1"""


class EventRepository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def list_events(
        self,
        *,
        since: float | None = None,
        until: float | None = None,
        source: str | Collection[str] | None = None,
        object_id: int | None = None,
        object_filter: ObjectFilterLike | None = None,
        kinds: Collection[EventType] = (),
        zone: str | Collection[str] | None = None,
        search: str | None = None,
        include_landmarks: bool = True,
        after: int | None = None,
        newest_first: bool = False,
        limit: int | None = None,
    ) -> list[Event]:
        """Return the matching events in time order. `after` is the id of the last event of the previous page."""
        selection = EventQuery(self._database, since, until)
        for column, values in {ZONE: _to_collection(zone), SOURCE: _to_collection(source), KIND: kinds}.items():
            if values:
                selection.filter_column(column, values)
        if object_id is not None:
            selection.filter_object(object_id)
        if object_filter is not None:
            selection.filter_names(object_filter)
        if search:
            selection.search(search)
        if not include_landmarks:
            selection.exclude_landmarks()
        order = "desc" if newest_first else "asc"
        # The cursor event may have been erased since. The preceding id approximates its position.
        if after and (
            last := self._database.fetch_one("select time from events where id <= ? order by id desc limit 1", [after])
        ):
            selection.continue_from(last["time"], after, newest_first)
        ids, parameters = selection.build_id_query(newest_first, limit)
        sql = f"""select {COLUMNS} from events left join objects on objects.id = object
            where events.id in ({ids}) order by time {order}, events.id {order}"""
        return [_build_event(row) for row in self._database.fetch_all(sql, parameters)]

    def iter_events(self, **filters: Any) -> Iterator[Event]:
        """Yield every event that `list_events` matches, one page at a time, in bounded memory."""
        after = None
        while page := self.list_events(**filters, after=after, limit=PAGE):
            yield from page
            after = page[-1].id

    def get_event(self, event_id: int) -> Event | None:
        return next((event for event in self.list_events_after(event_id - 1, 1) if event.id == event_id), None)

    def list_events_after(self, event_id: int, limit: int = 1000) -> list[Event]:
        """Return events in insertion order, which may differ from time order."""
        rows = self._database.fetch_all(
            f"""select {COLUMNS} from events left join objects on objects.id = object
            where events.id > ? order by events.id limit ?""",
            [event_id, limit],
        )
        return [_build_event(row) for row in rows]

    def get_last_id(self) -> int:
        return int(self._database.fetch_all("select coalesce(max(id), 0) from events")[0][0])

    def get_latest_event(self, object_id: int, as_of: float, kinds: Collection[EventType] = ()) -> Event | None:
        """Return the object's last event by `as_of`, or its last of one of `kinds`."""
        if kinds:
            row = self._database.fetch_one(_LATEST_OF_KINDS, [object_id, as_of, encode_list(kinds)])
        else:
            row = self._database.fetch_one(_LATEST, [object_id, as_of])
        return _build_event(row) if row else None

    def get_previous_event(self, event: Event) -> Event | None:
        """Return the event of the same object that directly precedes `event`."""
        row = self._database.fetch_one(
            f"""{_OF_OBJECT} where object = ?1 and time <= ?2 and (time < ?2 or events.id < ?3)
            order by time desc, events.id desc limit 1""",
            [event.object, event.time, event.id],
        )
        return _build_event(row) if row else None

    def get_object(self, object_id: int, as_of: float) -> Object | None:
        return next(
            iter(
                self._build_objects(self._database.fetch_all("select * from objects where id = ?", [object_id]), as_of)
            ),
            None,
        )

    def list_objects(self, as_of: float, *, after: int | None = None, limit: int | None = None) -> list[Object]:
        """Return the objects that were first seen by `as_of`, in their state at that time, ordered by id."""
        sql = "select * from objects where first_seen <= ? and id > ? order by id limit ?"
        return self._build_objects(
            self._database.fetch_all(sql, [as_of, after or 0, -1 if limit is None else limit]), as_of
        )

    def list_present_objects(
        self, as_of: float, object_filter: ObjectFilterLike | None = None, source: str | None = None
    ) -> list[Object]:
        """Return the objects matching `object_filter` that were present at `as_of`, newest first."""
        labels, names = encode_filter(self.list_labels() if object_filter is None else object_filter)
        rows = self._database.fetch_all(
            f"""select * from objects where id in (
                select id from objects indexed by objects_present where {build_in_clause("label")} and state != 'gone'
                union select id from objects indexed by objects_by_life
                where {build_in_clause("label")} and changed > ? and first_seen <= ?
                union select id from objects indexed by objects_by_name
                where {build_in_clause("name")} and (state != 'gone' or changed > ?)
            ) and first_seen <= ? and (source = coalesce(?, source) or changed > ?)""",
            [labels, labels, as_of, as_of, names, as_of, as_of, source, as_of],
        )
        # A mover whose departure was erased must not count as present indefinitely.
        rows = [row for row in rows if row["label"] not in MOVERS or (row["unwatched_since"] or as_of) >= as_of]
        present = [
            obj
            for obj in self._build_objects(rows, as_of)
            if obj.state is not State.GONE and source in (None, obj.source)
        ]
        return sorted(present, key=lambda found: (found.since, found.id), reverse=True)

    def list_recent_objects(
        self, as_of: float, object_filter: ObjectFilterLike | None = None, limit: int = 10
    ) -> list[Object]:
        """Return the present or departed objects with the newest events by `as_of`, newest first."""
        labels, names = encode_filter(self.list_labels() if object_filter is None else object_filter)
        parts = [
            f"select id from (select id from objects indexed by {index} where {matching} and changed {condition})"
            for index, matching in (
                ("objects_by_life", build_in_clause("label", "?1")),
                ("objects_by_name", build_in_clause("name", "?4")),
            )
            for condition in ("<= ?2 order by changed desc limit ?3", "> ?2 and first_seen <= ?2")
        ]
        rows = self._database.fetch_all(
            f"""select *, (select max(time) from events where object = objects.id and time <= ?2) as latest
            from objects where id in ({" union ".join(parts)})
            order by latest desc, id desc limit ?3""",
            [labels, as_of, limit, names],
        )
        return self._build_objects(rows, as_of)

    def browse_objects(
        self, as_of: float, *, search: str | None = None, source: str | None = None, offset: int = 0, limit: int = 60
    ) -> list[Object]:
        """Return a page of objects: taught ones, then by latest change, furniture last.

        Unnamed movers need `search`.
        """
        where = Where().add("first_seen <= ?", as_of).add("source = ?", source)
        matcher = TermMatcher(self._database)
        for word in (words := parse_query(search or "")):
            objects = encode_list(matcher.select_values(word, self.list_labels() + self.list_names()))
            zones = encode_list(matcher.select_values(word, self.list_zones()))
            where.add(
                f"{build_in_clause('label')} or {build_in_clause('name')} or {build_in_clause('zone')}",
                objects,
                objects,
                zones,
            )
        if not words:
            where.add(f"name is not null or not {build_in_clause('label')}", encode_list(MOVERS))
        groups: tuple[tuple[str, str, list[str]], ...] = (
            ("objects_by_name", "name is not null", []),
            ("objects_by_change", f"name is null and not {build_in_clause('label')}", [encode_list(FURNITURE)]),
            ("objects_by_life", f"name is null and {build_in_clause('label')}", [encode_list(FURNITURE)]),
        )
        rows: list[sqlite3.Row] = []
        for index, group, values in groups:
            sql = f"select * from objects indexed by {index} where {group} and {where} order by changed desc limit ?"
            rows += self._database.fetch_all(sql, [*values, *where.values, offset + limit - len(rows)])
        return self._build_browsed_objects(rows[offset:], as_of)

    def browse_object(self, object_id: int, as_of: float) -> list[Object]:
        """Return the object as `browse_objects` would, or an empty list."""
        rows = self._database.fetch_all("select * from objects where id = ?", [object_id])
        return self._build_browsed_objects(rows, as_of)

    def _build_browsed_objects(self, rows: list[sqlite3.Row], as_of: float) -> list[Object]:
        """A file's objects are in their state at its end, however much later `as_of` is."""
        file_ends = dict(map(tuple, self._database.fetch_all("select name, watched_until from sources where not live")))
        return [
            obj for row in rows for obj in self._build_objects([row], min(as_of, file_ends.get(row["source"], as_of)))
        ]

    def list_contained_objects(self, container: int, as_of: float) -> list[Object]:
        """Return the objects that were inside or under `container` at `as_of`."""
        rows = self._database.fetch_all(
            """select * from objects where id in
            (select object from events indexed by events_by_inside where inside = ? and time <= ?)""",
            [container, as_of],
        )
        last = ((found, self.get_latest_event(found.id, as_of)) for found in self._build_objects(rows, as_of))
        return [found for found, event in last if event and event.inside == container]

    def is_initial_detection(self, event: Event) -> bool:
        """Whether `event` is no arrival but a first detection: at the start of a view, or by a search."""
        if event.reason == FOUND_BY_SEARCH:
            return True
        if event.kind is not EventType.APPEARED:
            return False
        start_time = self._database.fetch_one(
            """select 1 from (
                select started as time from sources where name = ?1 union all select opened from views where source = ?1
                union all select time from events indexed by events_of_sources
                where object is null and source = ?1 and time between ?2 - ?3 and ?2 and kind = 'online'
            ) where time between ?2 - ?3 and ?2""",
            [event.source, event.time, OPENING_S],
        )
        return start_time is not None

    def get_rejected_ids(self, name: str) -> set[int]:
        """Return the ids of the objects that the user rejected for `name`."""
        sql = "select object from names join matches using (lesson) where folded = ? and verdict = 0"
        return {row[0] for row in self._database.fetch_all(sql, [name.casefold()])}

    def list_labels(self) -> list[str]:
        return list_distinct_values(self._database, "objects", "label")

    def list_names(self) -> list[str]:
        """Return the distinct object names, including guessed ones."""
        return list_distinct_values(self._database, "objects", "name")

    def list_zones(self) -> list[str]:
        """Return the distinct zones of all events."""
        return [zone for zone in list_distinct_values(self._database, "events", ZONE) if zone]

    def get_picture(self, picture_id: int) -> bytes | None:
        row = self._database.fetch_one("select jpeg from pictures where id = ?", [picture_id])
        return row["jpeg"] if row else None

    def get_unwatched_start(self, source: str, as_of: float) -> float | None:
        """Return when `source` stopped being watched, or None if it was being watched at `as_of`."""
        [(offline_start, erased_start, watched_until)] = self._database.fetch_all(
            f"""select (
                select iif(kind = 'offline', time, null) from events indexed by events_of_sources
                where object is null and region is null and source = ?1 and time <= ?2
                order by time desc, id desc limit 1
            ), ({_ERASED_START}), watched_until from sources where name = ?1""",
            [source, as_of],
        )
        lapsed_start = watched_until if as_of > watched_until + WATCH_GRACE_S else None
        return next((float(time) for time in (offline_start, erased_start, lapsed_start) if time is not None), None)

    def get_erased_start(self, source: str, as_of: float) -> float | None:
        """Return the start of the erased range that contains `as_of`, if any."""
        start: float | None = self._database.fetch_all(_ERASED_START, [source, as_of])[0][0]
        return start

    def _build_objects(self, rows: Iterable[sqlite3.Row], as_of: float) -> list[Object]:
        stopped = cache(lambda source: self.get_unwatched_start(source, as_of))
        found = ((row, self._build_logged_object(row, as_of)) for row in rows)
        return [
            obj
            if obj.state is State.GONE
            else _apply_watch_status(obj, as_of, stopped(obj.source), row["unwatched_since"])
            for row, obj in found
            if obj
        ]

    def _build_logged_object(self, row: sqlite3.Row, as_of: float) -> Object | None:
        """Build the object from its row or, if it has changed since `as_of`, from its last event by then."""
        if row["changed"] <= as_of:
            state, source, zone, box = State(row["state"]), row["source"], row["zone"], read_box(row)
            since, changed = row["since"], row["changed"]
        elif (last := self.get_latest_event(row["id"], as_of)) and last.box:
            state, source, zone, box = STATE_AFTER[last.kind], last.source, last.zone, last.box
            since = changed = last.time
            if last.kind is EventType.REVEALED:
                since = (
                    self.get_latest_event(row["id"], as_of, set(EventType) - {EventType.HIDDEN, EventType.REVEALED})
                    or last
                ).time
        else:
            return None
        last_seen = as_of if state is State.VISIBLE else changed
        return Object(
            row["id"], row["label"], row["name"], state, source, zone, box, since, last_seen, row["confidence"],
            bool(row["probable"]), row["detector_label"],
        )  # fmt: skip


def _apply_watch_status(obj: Object, as_of: float, *stops: float | None) -> Object:
    """Return `obj`, as `UNWATCHED` if one of `stops` is at or before `as_of`."""
    stop = min((time for time in stops if time is not None and time <= as_of), default=None)
    if stop is None:
        return obj
    return replace(obj, state=State.UNWATCHED, since=stop, last_seen=min(obj.last_seen, stop))


def _to_collection(values: str | Collection[str] | None) -> Collection[str]:
    return [values] if isinstance(values, str) else values or ()


def _build_event(row: sqlite3.Row) -> Event:
    return Event(
        row["id"],
        row["time"],
        row["source"],
        EventType(row["kind"]),
        row["object"],
        row["label"],
        row["name"],
        row["zone"],
        None if row["x1"] is None else read_box(row),
        row["confidence"],
        row["from_zone"],
        row["heading"],
        row["inside"],
        bool(row["doubtful"]),
        row["picture"],
        row["reason"],
        row["state_value"],
    )
