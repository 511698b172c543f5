"""Recomputing the zones of logged events and objects after a source's zones were redrawn."""

import hashlib
import math
import sqlite3
from collections.abc import Sequence
from functools import cached_property

from memory.database import Database
from memory.models import Zone
from memory.repositories.event_query import ZONE, build_in_clause, encode_list, list_distinct_values
from memory.repositories.event_writer import EventWriter, read_box
from memory.zones import GRID, find_zone

BATCH_SIZE = 2000
"""Events per transaction: few enough that a camera's writes wait only milliseconds."""


class ZoneAssignmentRepository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def update_batch(self, source: str, zones: Sequence[Zone]) -> bool:
        """Apply `zones` to the objects of `source` and its newest outdated events. Return whether more remain."""
        digest = hashlib.sha256(repr(sorted((zone.name, zone.points) for zone in zones)).encode()).hexdigest()
        applied = self._database.fetch_one("select * from applied_zones where source = ?", [source])
        is_current = applied is not None and applied["digest"] == digest
        if applied is None and not zones:
            # Without a record, only a zone name in the log can be outdated.
            is_current = not self._has_custom_zone(source)
        pending_until: float | None = math.inf
        if is_current:
            pending_until = applied["pending_until"] if applied else None
        if pending_until is None:
            return False
        with self._database.transaction():
            if not is_current:
                self._update_objects(source, zones)
            pending_until = self._update_events(source, zones, pending_until)
            self._database.execute(
                "insert or replace into applied_zones select name, ?, ? from sources where name = ?",
                [digest, pending_until, source],
            )
        return pending_until is not None

    @cached_property
    def _custom_zones(self) -> list[str]:
        return [
            zone_name
            for zone_name in list_distinct_values(self._database, "events", ZONE)
            if zone_name and not any(zone_name in row for row in GRID)
        ]

    def _has_custom_zone(self, source: str) -> bool:
        sql = f"select 1 from events indexed by events_by_facet where {build_in_clause(ZONE)} and source = ? limit 1"
        return self._database.fetch_one(sql, [encode_list(self._custom_zones), source]) is not None

    def _update_objects(self, source: str, zones: Sequence[Zone]) -> None:
        for row in self._database.fetch_all("select id, zone, x1, y1, x2, y2 from objects where source = ?", [source]):
            if (zone := find_zone(read_box(row), zones)) != row["zone"]:
                self._database.execute("update objects set zone = ? where id = ?", [zone, row["id"]])

    def _update_events(self, source: str, zones: Sequence[Zone], until: float) -> float | None:
        """Update one batch that ends at time `until`, and return where the next one ends."""
        boundary = self._database.fetch_one(
            """select time from events indexed by events_by_source where source = ? and time < ?
            order by time desc limit 1 offset ?""",
            [source, until, BATCH_SIZE],
        )
        rows = self._database.fetch_all(
            """select * from events indexed by events_by_source
            where source = ? and time > ? and time <= ? and x1 is not null""",
            [source, boundary["time"] if boundary else -math.inf, until],
        )
        for row in rows:
            zone, from_zone = find_zone(read_box(row), zones), self._compute_origin_zone(row, zones)
            if (zone, from_zone) != (row["zone"], row["from_zone"]):
                EventWriter(self._database).update_event(row["id"], zone=zone, from_zone=from_zone)
        return boundary["time"] if boundary else None

    def _compute_origin_zone(self, event: sqlite3.Row, zones: Sequence[Zone]) -> str | None:
        if event["from_zone"] is None:
            return None
        previous = self._database.fetch_one(
            """select * from events indexed by events_by_object where object = ?1 and time <= ?2
            and (time < ?2 or id < ?3) order by time desc, id desc limit 1""",
            [event["object"], event["time"], event["id"]],
        )
        return find_zone(read_box(previous), zones) if previous and previous["source"] == event["source"] else None
