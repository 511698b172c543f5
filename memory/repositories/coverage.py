"""Which ranges of a file were analyzed, so that "nothing happened" is claimed only for those."""

from memory.database import Database
from memory.repositories.event_writer import EventWriter
from memory.repositories.videos import VideoRepository

MIN_GAP_S = 0.5
"""A shorter gap, such as the duration of a last frame, cannot hide a change."""


class CoverageRepository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add_examined(self, source: str, start: float, end: float) -> None:
        self._database.insert("examined", source=source, start=start, stop=end)

    def add_sample(self, source: str, time: float, reason: str, jpeg: bytes | None) -> None:
        picture_id = EventWriter(self._database).add_picture(source, time, jpeg) if jpeg else None
        self._database.insert_or_replace("samples", source=source, time=time, reason=reason, picture=picture_id)

    def get_samples(self, source: str, start: float, end: float) -> dict[float, str]:
        """Return the sampling reason (`cut`, `text`, `activity` or `anchor`) of each sampled frame, keyed and ordered
        by time.
        """
        sql = "select time, reason from samples where source = ? and time >= ? and time < ? order by time"
        return {row["time"]: row["reason"] for row in self._database.fetch_all(sql, [source, start, end])}

    def list_unexamined_ranges(self, source: str, start: float, end: float) -> list[tuple[float, float]]:
        """Return the subranges of a file in which a change could have been missed.

        They are not yet indexed, corrupt, erased, or filmed by a moving camera. A live camera has none: its gaps are
        `offline` events.
        """
        if (file := VideoRepository(self._database).get(source)) is None:
            return []
        covered_until, end = max(start, file.started), min(end, file.started + file.duration)
        sql = "select start, stop from examined where source = ? and stop > ? and start < ? order by start"
        gaps = []
        for start_time, end_time in [*self._database.fetch_all(sql, [source, covered_until, end]), (end, end)]:
            if start_time - covered_until > MIN_GAP_S:
                gaps.append((covered_until, start_time))
            covered_until = max(covered_until, end_time)
        return gaps

    def erase_range(self, source: str | None, start: float, end: float) -> None:
        """Mark the range as unexamined."""
        source_clause, parameters = "(?1 is null or source = ?1)", [source, start, end]
        with self._database.transaction():
            sql = f"delete from examined where {source_clause} and stop > ?2 and start < ?3 returning *"
            for row in self._database.fetch_all(sql, parameters):
                for start_time, end_time in ((row["start"], start), (end, row["stop"])):
                    if start_time < end_time:
                        self.add_examined(row["source"], start_time, end_time)
