"""Erasing a time range in short transactions. Each leaves the log consistent, and the whole is idempotent."""

from dataclasses import dataclass
from functools import partial

from memory.database import Database
from memory.labels import MOVERS
from memory.models import State
from memory.repositories.alerts import AlertRepository
from memory.repositories.coverage import CoverageRepository
from memory.repositories.event_query import build_in_clause, encode_list
from memory.repositories.event_writer import EventWriter
from memory.repositories.notes import NoteRepository
from memory.repositories.revisions import RevisionRepository
from memory.repositories.states import StateRepository
from memory.repositories.transcripts import MAX_CONTINUATION_GAP_S

BATCH_SIZE = 500
"""Rows that one transaction deletes from one table."""


@dataclass(frozen=True, slots=True)
class TimedTable:
    """A table with a `source` column, whose rows are erased if they overlap the range."""

    name: str
    start_column: str = "time"
    end_column: str | None = None
    lead_s: float = 0.0
    """Rows that end at most this long before the range are erased too."""


TIMED_TABLES = (
    TimedTable("pictures"),
    TimedTable("covers"),
    TimedTable("scans"),
    TimedTable("views"),
    TimedTable("samples"),
    TimedTable("alerts", "start", "time"),
    TimedTable("chapters", "start"),
    TimedTable("findings", "start", '"end"'),
    # The index entry of a line of speech includes the first words of the next line.
    TimedTable("passages", "start", "stop", lead_s=MAX_CONTINUATION_GAP_S),
)
"""Add each new table of source data here, with an index on `(source, start_column)`."""


@dataclass(frozen=True, slots=True)
class Erasure:
    id: int
    source: str | None
    """None selects the notes, which belong to no source."""
    start: float
    stop: float
    removes_source: bool


class ErasureRepository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, source: str | None, start: float, stop: float, *, removes_source: bool = False) -> Erasure:
        """Record the request, which stays pending until `finish`."""
        with self._database.transaction():
            invalidate_copies(self._database)
            erasure_id = self._database.insert(
                "pending_erasures", source=source, start=start, stop=stop, removes_source=removes_source
            )
        return Erasure(erasure_id, source, start, stop, removes_source)

    def list_pending(self) -> list[Erasure]:
        return [Erasure(*row) for row in self._database.fetch_all("select * from pending_erasures order by id")]

    def count_events(self, source: str, start: float, stop: float) -> int:
        sql = """select count(*) from events indexed by events_by_source
            where source = ? and time between ? and ? and coalesce(object, region) is not null"""
        return int(self._database.fetch_all(sql, [source, start, stop])[0][0])

    def count_object_events(self, object_id: int) -> int:
        return int(self._database.fetch_all("select count(*) from events where object = ?", [object_id])[0][0])

    def erase_rows(self, erasure: Erasure) -> bool:
        """Return whether any row was erased.

        `offline` and `online` events stay: without them, a gap in watching would read as a time without changes.
        """
        database = self._database
        change_count = database.db.conn.total_changes
        if erasure.source is None:
            NoteRepository(database).erase_range(erasure.start, erasure.stop)
        else:
            AlertRepository(database).erase_multi_source_alerts(erasure.start, erasure.stop)
            StateRepository(database).erase_range(erasure.source, erasure.start, erasure.stop)
            self._erase_source_rows({"source": erasure.source, "start": erasure.start, "stop": erasure.stop})
            CoverageRepository(database).erase_range(erasure.source, erasure.start, erasure.stop)
        has_changes = bool(database.db.conn.total_changes > change_count)
        if erasure.source is not None:
            record_erased_range(database, erasure.source, erasure.start, erasure.stop)
        return has_changes

    def remove_source(self, name: str) -> None:
        """Delete a source and the rows that refer to it. Erase its events first: its objects may have others."""
        self._database.execute("delete from sources where name = ?", [name])

    def finish(self, erasures: list[Erasure]) -> None:
        purge_deleted_data(self._database)
        sql = f"delete from pending_erasures where {build_in_clause('id')}"
        self._database.execute(sql, [encode_list(erasure.id for erasure in erasures)])
        self._database.truncate_wal()

    def _erase_source_rows(self, scope: dict[str, object]) -> None:
        database = self._database
        # Descriptors have no source column, so they are selected through the events, before those are deleted.
        descriptor_rows = database.fetch_all(
            """select id from looks where time between :start and :stop and exists (
                select 1 from events indexed by events_by_object where object = looks.object and source = :source
            )""",
            scope,
        )
        database.run_batches(partial(self._delete_descriptors, [row["id"] for row in descriptor_rows]))
        database.run_batches(partial(self._delete_events, scope))
        for table in TIMED_TABLES:
            database.run_batches(partial(self._delete_timed_rows, table, scope))
        database.execute(
            """update views set picture = backdrop, opened = time
            where source = :source and opened between :start and :stop""",
            scope,
        )

    def _delete_descriptors(self, remaining_ids: list[int]) -> bool:
        self._database.execute(
            f"delete from looks where {build_in_clause('id')}", [encode_list(remaining_ids[-BATCH_SIZE:])]
        )
        del remaining_ids[-BATCH_SIZE:]
        return bool(remaining_ids)

    def _delete_events(self, scope: dict[str, object]) -> bool:
        """Oldest first, so that an object's row changes only in the batch that deletes its newest event."""
        database, event_writer = self._database, EventWriter(self._database)
        events = database.fetch_all(
            f"""select id, object from events indexed by events_by_source
            where source = :source and time between :start and :stop and object is not null
            order by time limit {BATCH_SIZE}""",
            scope,
        )
        previous_rows = database.fetch_all(
            f"select id, label, state, changed, unwatched_since from objects where {build_in_clause('id')}",
            [encode_list(event["object"] for event in events)],
        )
        event_writer.delete_events(event["id"] for event in events)
        for previous in previous_rows:
            event_writer.replay(previous["id"])
            if previous["label"] in MOVERS and previous["state"] != State.GONE:
                continue  # A mover that has not left is still present, and `unwatched` would exclude it from counts.
            # An object whose newest events are erased must not be reported at its earlier position.
            database.execute(
                """update objects set unwatched_since = iif(changed < ? and state != ?, max(changed, ?), ?)
                where id = ?""",
                [previous["changed"], State.GONE, scope["start"], previous["unwatched_since"], previous["id"]],
            )
        return len(events) == BATCH_SIZE

    def _delete_timed_rows(self, table: TimedTable, scope: dict[str, object]) -> bool:
        start, end = table.start_column, table.end_column or table.start_column
        overlapping = f"from {table.name} where source = :source and {end} >= :start - {table.lead_s}"
        batch = f"select {start} {overlapping} and {start} <= :stop order by {start} limit {BATCH_SIZE}"
        sql = f"delete {overlapping} and {start} <= (select max({start}) from ({batch}))"
        return self._database.execute(sql, scope).rowcount >= BATCH_SIZE


def invalidate_copies(database: Database) -> None:
    """Delete the undo snapshots, and signal conversations and open pages to discard what they hold."""
    with database.transaction():
        database.execute("delete from merge_snapshots")
        RevisionRepository(database).increment("erasures")


def purge_deleted_data(database: Database) -> None:
    """Call this after deleting anything at the user's request."""
    invalidate_copies(database)
    database.scrub()


def record_erased_range(database: Database, source: str, start: float, end: float) -> None:
    """From now on the range counts as unwatched, as far as it has been watched."""
    database.execute(
        """insert or ignore into forgotten select name, max(?2, started), min(?3, watched_until) from sources
        where name = ?1 and max(?2, started) < min(?3, watched_until)""",
        [source, start, end],
    )


def count_erasures(database: Database, source: str, since: float) -> int:
    """Count the erased ranges of `source` that end at or after `since`."""
    return int(
        database.fetch_all("select count(*) from forgotten where source = ? and stop >= ?", [source, since])[0][0]
    )


def is_retained(database: Database, source: str, time: float) -> bool:
    """Whether data derived from `source` at `time` may be stored: it exists, and is not erased or being erased."""
    sql = """select 1 from sources where name = ?1
        and not exists (select 1 from forgotten where source = ?1 and ?2 between start and stop)
        and not exists (select 1 from pending_erasures where source = ?1 and ?2 between start and stop)"""
    return database.fetch_one(sql, [source, time]) is not None
