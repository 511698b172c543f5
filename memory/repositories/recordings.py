"""The recording segments, the deleted ranges, and the eviction order."""

import sqlite3
from dataclasses import dataclass

from memory.database import Database

JOIN_S = 1.0
"""Ranges with a smaller gap count as contiguous."""

EVENT_MARGIN_S = 10.0
"""A segment within this time of an event is evicted last."""

RECENT_S = 120.0
"""The newest segments are evicted last too, because their events may not be logged yet."""

BATCH_SIZE = 200
"""Rows that one eviction transaction deletes, which bounds how long it holds the write lock."""


@dataclass(frozen=True, slots=True)
class Recording:
    id: int
    source: str
    start: float
    end: float | None
    """None while it is being written."""
    bytes: int
    path: str | None
    """The path of a user's file that is referenced, or None for a recorded segment."""


class RecordingRepository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, source: str, start: float, reserved_bytes: int = 0, path: str | None = None) -> int:
        return self._database.insert("recordings", source=source, start=start, bytes=reserved_bytes, path=path)

    def finish(self, recording_id: int, end: float, size: int) -> None:
        self._database.execute("update recordings set end = ?, bytes = ? where id = ?", [end, size, recording_id])

    def exists(self, recording_id: int) -> bool:
        return self._database.fetch_one("select 1 from recordings where id = ?", [recording_id]) is not None

    def list_ids(self) -> set[int]:
        return {row["id"] for row in self._database.fetch_all("select id from recordings where path is null")}

    def list_unfinished(self) -> list[Recording]:
        return self._select("end is null")

    def list_in_range(self, source: str, start: float, end: float) -> list[Recording]:
        """Return the recordings that overlap the range, in order. A source's recordings are disjoint."""
        return self._select(
            """source = :source and start <= :end and coalesce(end, :start) >= :start and start >= coalesce(
                (select max(start) from recordings where source = :source and start <= :start), :start
            ) order by start""",
            source=source, start=start, end=end,
        )  # fmt: skip

    def get_earliest_time(self, source: str) -> float | None:
        start: float | None = self._database.fetch_all("select min(start) from recordings where source = ?", [source])[
            0
        ][0]
        return start

    def find_eviction_candidate(self) -> Recording | None:
        """Return the oldest segment without events, else the oldest segment."""
        with self._database.transaction():
            newest = self._database.fetch_one("select start from recordings order by id desc limit 1")
            recent_start = newest["start"] - RECENT_S if newest else 0
            while uneventful := self._find_oldest(eventful=False):
                if uneventful.start > recent_start:
                    break
                if not self._mark_if_eventful(uneventful):
                    return uneventful
            return self._find_oldest(eventful=True) or uneventful

    def remove(self, recording: Recording, end: float) -> None:
        with self._database.transaction():
            if self._database.execute("delete from recordings where id = ?", [recording.id]).rowcount:
                self.record_deleted_range(recording.source, recording.start, end)

    def discard(self, recording_id: int) -> None:
        """Delete a recording that has no frames."""
        self._database.execute("delete from recordings where id = ?", [recording_id])

    def record_deleted_range(self, source: str, start: float, end: float) -> None:
        with self._database.transaction():
            for old_start, old_end in self.list_deleted_ranges(source, start - JOIN_S, end + JOIN_S):
                self._database.execute("delete from deletions where source = ? and start = ?", [source, old_start])
                start, end = min(start, old_start), max(end, old_end)
            self._database.insert("deletions", source=source, start=start, end=end)

    def list_deleted_ranges(self, source: str, start: float, end: float) -> list[tuple[float, float]]:
        """Return the deleted ranges that overlap the range, in order."""
        sql = "select start, end from deletions where source = ? and start <= ? and end >= ? order by start"
        return [(row["start"], row["end"]) for row in self._database.fetch_all(sql, [source, end, start])]

    def get_bytes_used(self) -> tuple[int, int]:
        """Return the bytes of video and of images."""
        [row] = self._database.fetch_all("select video, pictures from usage")
        return row["video"], row["pictures"]

    def drop_old_pictures(self, after: int, excess: int) -> int | None:
        """Delete about `excess` bytes of the oldest pictures past id `after`, but never an object's latest.

        Return the cursor for the next call, or None if nothing is left to delete.
        """
        candidates = self._database.fetch_all(
            """select id, length(jpeg) as size from pictures where id > ? and not exists (
                select 1 from events as shown where picture = pictures.id and not exists (
                    select 1 from events as later where later.object = shown.object and later.time >= shown.time
                    and (later.time, later.id) > (shown.time, shown.id) and later.picture is not null
                )
            ) order by id limit ?""",
            [after, BATCH_SIZE],
        )
        return self._delete_rows("pictures", candidates, excess)

    def drop_old_crops(self, after: int, excess: int) -> int | None:
        """As `drop_old_pictures`, for the re-identification crops."""
        candidates = self._database.fetch_all(
            """select id, length(crop) as size from looks where id > ? and exists (
                select 1 from looks as later where later.object = looks.object and later.time > looks.time
            ) order by id limit ?""",
            [after, BATCH_SIZE],
        )
        return self._delete_rows("looks", candidates, excess)

    def _delete_rows(self, table: str, candidates: list[sqlite3.Row], excess: int) -> int | None:
        last = None
        with self._database.transaction():
            for row in candidates:
                self._database.execute(f"delete from {table} where id = ?", [row["id"]])
                last, excess = row["id"], excess - row["size"]
                if excess <= 0:
                    break
        return last

    def _find_oldest(self, *, eventful: bool) -> Recording | None:
        recordings = self._select(
            "path is null and end is not null and eventful = :flag order by start limit 1", flag=eventful
        )
        return next(iter(recordings), None)

    def _mark_if_eventful(self, recording: Recording) -> bool:
        marked = self._database.execute(
            """update recordings set eventful = 1 where id = :id and exists (
                select 1 from events where source = recordings.source and coalesce(object, region) is not null
                and time between recordings.start - :around and recordings.end + :around
            )""",
            {"id": recording.id, "around": EVENT_MARGIN_S},
        )
        return marked.rowcount > 0

    def _select(self, where: str, **parameters: object) -> list[Recording]:
        sql = f"select id, source, start, end, bytes, path from recordings where {where}"
        return [Recording(*row) for row in self._database.fetch_all(sql, parameters)]
