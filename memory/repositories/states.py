"""State regions, their examples, and their values over time."""

import math
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

from memory.database import Database
from memory.geometry import Box
from memory.models import Zone
from memory.repositories.event_writer import EventWriter, read_box

MAX_EXAMPLES_PER_VALUE = 12
"""Beyond this count a value's oldest example is deleted."""
SAME_CHANGE_S = 1.5
"""When a recording is classified again, a change that shifts by less than this keeps its event and its alert."""


@dataclass(frozen=True, slots=True)
class StateRegion:
    id: int
    name: str
    source: str
    box: Box
    values: tuple[str, ...]
    """The values that have an example, in the order in which they were taught."""
    revision: int
    """Increases with each example."""


@dataclass(frozen=True, slots=True)
class StateExample:
    value: str
    time: float
    features: bytes


@dataclass(frozen=True, slots=True)
class StateReading:
    time: float
    value: str | None
    """None means unknown: the region is occluded, or unlike every example."""
    picture: bytes | None = None
    """A thumbnail for the event, if this reading is a change. It is not read back."""


class StateRepository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def list_regions(self) -> list[StateRegion]:
        return [self._build_region(row) for row in self._database.fetch_all("select * from state_regions order by id")]

    def find_region(self, name: str) -> StateRegion | None:
        return next((region for region in self.list_regions() if region.name.casefold() == name.casefold()), None)

    def add_region(self, name: str, source: str, box: Box) -> int:
        return self._database.insert(
            "state_regions", name=name, source=source, x1=box.left, y1=box.top, x2=box.right, y2=box.bottom
        )

    def remove_region(self, region_id: int) -> None:
        """Delete the region with its examples, readings, events and alerts."""
        with self._database.transaction():
            self._database.execute(
                "delete from alerts where event in (select id from events where region = ?)", [region_id]
            )
            self._delete_events(region_id, -math.inf, math.inf)
            self._database.execute("delete from state_regions where id = ?", [region_id])

    def get_backfill_cursor(self, region_id: int) -> float | None:
        """Return the time before which the recording is still to be classified, or None if the backfill is complete."""
        row = self._database.fetch_one("select backfill_cursor from state_regions where id = ?", [region_id])
        return row[0] if row else None

    def set_backfill_cursor(self, region_id: int, cursor: float | None) -> None:
        self._database.execute("update state_regions set backfill_cursor = ? where id = ?", [cursor, region_id])

    def add_example(self, region_id: int, example: StateExample) -> None:
        self._database.insert(
            "state_examples", region=region_id, value=example.value, time=example.time, features=example.features
        )
        self._database.execute(
            """delete from state_examples where id in
            (select id from state_examples where region = ? and value = ? order by id desc limit -1 offset ?)""",
            [region_id, example.value, MAX_EXAMPLES_PER_VALUE],
        )

    def list_examples(self, region_id: int) -> dict[int, StateExample]:
        rows = self._database.fetch_all("select * from state_examples where region = ? order by id", [region_id])
        return {row["id"]: StateExample(row["value"], row["time"], row["features"]) for row in rows}

    def remove_example(self, example_id: int) -> None:
        self._database.execute("delete from state_examples where id = ?", [example_id])

    def list_readings(self, region_id: int, start: float, end: float) -> list[StateReading]:
        """Return the reading in force at `start`, if any, followed by those up to `end`."""
        rows = self._database.fetch_all(
            """select time, value from state_readings where region = ?1 and time <= ?3 and time >= coalesce(
                (select max(time) from state_readings where region = ?1 and time <= ?2), ?2
            ) order by time""",
            [region_id, start, end],
        )
        return [StateReading(*row) for row in rows]

    def get_newest_reading(self, region_id: int) -> StateReading | None:
        return next(iter(self.list_readings(region_id, math.inf, math.inf)), None)

    def get_first_reading_time(self, region_id: int) -> float | None:
        sql = "select min(time) from state_readings where region = ?"
        timestamp: float | None = self._database.fetch_all(sql, [region_id])[0][0]
        return timestamp

    def get_known_reading(self, region_id: int, as_of: float) -> StateReading | None:
        """Return the last known value by `as_of`, with the time at which the region first had it in succession."""
        last = self._database.fetch_one(
            """select time, value from state_readings where region = ? and time <= ? and value is not null
            order by time desc limit 1""",
            [region_id, as_of],
        )
        if last is None:
            return None
        [(since,)] = self._database.fetch_all(
            """select min(time) from state_readings where region = ?1 and value = ?3 and time > coalesce((
                select time from state_readings where region = ?1 and time < ?2 and value != ?3
                order by time desc limit 1
            ), -1e18)""",
            [region_id, last["time"], last["value"]],
        )
        return StateReading(since, last["value"])

    def append_reading(self, region: StateRegion, reading: StateReading, zones: Sequence[Zone] = ()) -> None:
        """Store `reading` unless it repeats the one in force, and log `state_changed` if the known value differs."""
        with self._database.transaction():
            current = self.list_readings(region.id, reading.time, reading.time)
            if (current[0].value if current else None) == reading.value:
                return
            known = self.get_known_reading(region.id, reading.time)
            self._store_reading(region.id, reading)
            if known and reading.value not in (None, known.value):
                self._log_change(region, reading, zones)

    def replace_readings(
        self, region: StateRegion, start: float, end: float, readings: Sequence[StateReading], zones: Sequence[Zone]
    ) -> None:
        """Replace the readings from `start` until `end`, and make the region's events agree with the result.

        The first of `readings` is at `start`. The last stays in force until the next stored reading.
        """
        with self._database.transaction():
            self._database.execute(
                """delete from state_readings
                where region = ?1 and time >= ?2 and (time < ?3 or (time = ?3 and value is ?4))""",
                [region.id, start, end, readings[-1].value],
            )
            for reading in readings:
                self._store_reading(region.id, reading)
            self._reconcile_events(
                region, start, {state_reading.time: state_reading.picture for state_reading in readings}, zones
            )

    def list_change_times(self, region_id: int, value: str | None, start: float, end: float) -> list[float]:
        """Return when the region changed to `value`, or with None to any value, in ascending order."""
        rows = self._database.fetch_all(
            """select time from events indexed by events_by_region
            where region = ? and state_value = coalesce(?, state_value) and time between ? and ? order by time""",
            [region_id, value, start, end],
        )
        return [row["time"] for row in rows]

    def erase_range(self, source: str, start: float, end: float) -> None:
        """Make the range unknown. Examples are kept, as those of taught objects are."""
        with self._database.transaction():
            for region in (state_region for state_region in self.list_regions() if state_region.source == source):
                [(watched_until,)] = self._database.fetch_all(
                    "select watched_until from sources where name = ?", [source]
                )
                readings = self.list_readings(region.id, start, end)
                if start > watched_until or not any(
                    state_reading.value and state_reading.time < end for state_reading in readings
                ):
                    continue
                self._delete_events(region.id, start, end)
                self._database.execute(
                    "delete from state_readings where region = ? and time between ? and ?", [region.id, start, end]
                )
                if readings[0].time < start:
                    self._store_reading(region.id, StateReading(start, None))
                if readings[-1].value and end < watched_until:
                    self._store_reading(region.id, StateReading(end, readings[-1].value))

    def _reconcile_events(
        self, region: StateRegion, start: float, pictures: dict[float, bytes | None], zones: Sequence[Zone]
    ) -> None:
        """Keep the events from `start` on that are still changes, delete the others, and log the missing ones."""
        previous = self.get_known_reading(region.id, math.nextafter(start, -math.inf))
        changes = {}
        for reading in self.list_readings(region.id, start, math.inf):
            if reading.value and reading.time >= start:
                if previous and previous.value != reading.value:
                    changes[reading.time] = reading.value
                previous = reading
        sql = "select id, time, state_value from events where region = ? and time >= ?"
        for event_id, timestamp, value in self._database.fetch_all(sql, [region.id, start]):
            matching_times = [
                change for change in changes if changes[change] == value and abs(change - timestamp) <= SAME_CHANGE_S
            ]
            if matching_times:
                del changes[matching_times[0]]
                EventWriter(self._database).update_event(event_id, time=matching_times[0])
            else:
                self._delete_events(region.id, timestamp, timestamp)
        for timestamp, value in changes.items():
            self._log_change(region, StateReading(timestamp, value, pictures.get(timestamp)), zones)

    def _store_reading(self, region_id: int, reading: StateReading) -> None:
        self._database.insert_or_replace("state_readings", region=region_id, time=reading.time, value=reading.value)

    def _log_change(self, region: StateRegion, reading: StateReading, zones: Sequence[Zone]) -> None:
        writer = EventWriter(self._database)
        picture = writer.add_picture(region.source, reading.time, reading.picture) if reading.picture else None
        writer.record_state_change(
            region.id, reading.value, reading.time, region.source, region.box, zones=zones, picture=picture
        )

    def _delete_events(self, region_id: int, start: float, end: float) -> None:
        matching, parameters = "from events where region = ? and time between ? and ?", [region_id, start, end]
        self._database.execute(f"delete from pictures where id in (select picture {matching})", parameters)
        events = self._database.fetch_all(f"select id {matching}", parameters)
        EventWriter(self._database).delete_events(event["id"] for event in events)

    def _build_region(self, row: sqlite3.Row) -> StateRegion:
        values = self._database.fetch_all(
            "select value, max(id) from state_examples where region = ? group by value order by min(id)", [row["id"]]
        )
        revision = max((last_id for _, last_id in values), default=0)
        return StateRegion(
            row["id"], row["name"], row["source"], read_box(row), tuple(row[0] for row in values), revision
        )
