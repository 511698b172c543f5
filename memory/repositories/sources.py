"""Registered cameras and files, and their online and offline events."""

import sqlite3

from memory.database import Database
from memory.errors import ArgusError
from memory.models import EventType, Source
from memory.repositories.event_writer import EventWriter

MAX_LISTED_NAMES = 20
"""The maximum number of source names in an error message."""

_SELECT = "select sources.*, camera from sources left join source_cameras on source = name"


class SourceRepository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def list_all(self) -> list[Source]:
        return [_build_source(row) for row in self._database.fetch_all(f"{_SELECT} order by started")]

    def get(self, name: str) -> Source | None:
        row = self._database.fetch_one(f"{_SELECT} where name = ?", [name])
        return _build_source(row) if row else None

    def require(self, name: str) -> Source:
        """Return the source `name`, or raise an `ArgusError` that lists the existing ones."""
        if source := self.get(name):
            return source
        names = ", ".join(source.name for source in self.list_all()[:MAX_LISTED_NAMES]) or "none yet"
        raise ArgusError(f"There is no camera or video named {name[:64]!r}. There are: {names}.")

    def select(self, name: str | None) -> list[Source]:
        """Return the sources named or grouped under `name`, or all for None. Raises like `require` if there is none."""
        selected = [source for source in self.list_all() if source.is_selected_by(name)]
        return selected if selected or name is None else [self.require(name)]

    def assign_camera(self, name: str, camera: str) -> None:
        """Group the file `name` under `camera`."""
        self._database.insert_or_replace("source_cameras", source=name, camera=camera)

    def add(self, name: str, *, live: bool, location: str, started: float) -> None:
        """Register a source. An existing one keeps its history and gets the new `location`."""
        self._database.execute(
            "insert into sources values (?, ?, ?, ?, ?) on conflict (name) do update set location = excluded.location",
            [name, live, location, started, started],
        )

    def set_watched_until(self, name: str, until: float) -> None:
        self._database.execute("update sources set watched_until = max(watched_until, ?) where name = ?", [until, name])

    def log_status(self, name: str, kind: EventType, time: float, reason: str | None = None) -> None:
        """Log an `offline` or `online` event, unless it repeats the last one or the source was erased."""
        with self._database.transaction():
            last = self._database.fetch_one(
                """select kind, time from events where object is null and region is null and source = ?
                order by time desc, id desc limit 1""",
                [name],
            )
            if self.get(name) and (last is None or last["kind"] != kind):
                timestamp = max(time, last["time"]) if last else time
                EventWriter(self._database).record_source_status(name, kind, timestamp, reason)


def _build_source(row: sqlite3.Row) -> Source:
    return Source(row["name"], bool(row["live"]), row["location"], row["started"], row["watched_until"], row["camera"])
