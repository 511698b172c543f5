"""Aggregates over the event log: activity histograms, unwatched ranges, stays and dwell times."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

from memory.database import Database
from memory.models import EventType
from memory.repositories.event_query import (
    ObjectFilter,
    ObjectFilterLike,
    Where,
    build_in_clause,
    encode_filter,
    encode_list,
)
from memory.repositories.events import OPENING_S, WATCH_GRACE_S
from memory.repositories.sources import SourceRepository

MOST_BINS = 2000
"""Exceeds the pixel width of any chart."""


@dataclass(frozen=True, slots=True)
class ActivityHistogram:
    """One source's activity over a time range."""

    source: str
    counts: tuple[int, ...]
    """The number of events in each equal-width bin."""
    unwatched: tuple[tuple[float, float], ...]
    """The start and end of each unwatched interval."""


@dataclass(frozen=True, slots=True)
class Dwell:
    source: str
    zone: str
    visits: int
    """The number of distinct objects."""
    seconds: float
    """The sum of their dwell times."""


@dataclass(frozen=True, slots=True)
class Stay:
    """One uninterrupted interval in which an object was in view, clipped to the requested time range."""

    object: int
    source: str
    start: float
    end: float
    has_arrival: bool
    """False if it was already in view at the start of the range, or of the source."""
    has_departure: bool
    confidence: float

    @property
    def duration_s(self) -> float:
        return self.end - self.start


class StatisticsRepository:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._sources = SourceRepository(database)

    def compute_activity(
        self, since: float, until: float, bins: int = 120, source: str | None = None
    ) -> list[ActivityHistogram]:
        """Return a histogram for each source, or only for `source`."""
        bins = min(max(bins, 1), MOST_BINS)
        # The last bin takes in `until` itself.
        edges = [since + (until - since) * step / bins for step in range(bins)] + [until + 1e-6]
        sql = """select (select count(*) from events indexed by events_by_source
            where source = ? and time >= json_extract(value, '$[0]') and time < json_extract(value, '$[1]')
        ) from json_each(?)"""
        return [
            ActivityHistogram(
                item.name,
                tuple(row[0] for row in self._database.fetch_all(sql, [item.name, encode_list(pairwise(edges))])),
                tuple(self.list_unwatched_ranges(item.name, since, until)),
            )
            for item in self._sources.list_all()
            if source in (None, item.name)
        ]

    def list_unwatched_ranges(self, source: str, since: float, until: float) -> list[tuple[float, float]]:
        """Return the intervals in which `source` was not watched: not started, offline, erased or timed out."""
        known = self._sources.get(source)
        if known is None:
            return [(since, until)]
        statuses = self._database.fetch_all(
            """select time, kind from events indexed by events_of_sources
            where object is null and region is null and source = ?1 and time <= ?3 and time >= coalesce(
                (select max(time) from events indexed by events_of_sources
                where object is null and region is null and source = ?1 and time <= ?2), ?2
            ) order by time, id""",
            [source, since, until],
        )
        intervals: list[tuple[float, float]] = [(since, known.started)]
        stopped = None
        for time, kind in statuses:
            if kind == EventType.OFFLINE:
                stopped = time if stopped is None else stopped
            elif stopped is not None:
                intervals.append((stopped, time))
                stopped = None
        if stopped is None and until > known.watched_until + WATCH_GRACE_S:
            stopped = known.watched_until
        if stopped is not None:
            intervals.append((stopped, until))
        sql = "select start, stop from forgotten where source = ? and stop > ? and start < ?"
        intervals += map(tuple, self._database.fetch_all(sql, [source, since, until]))
        joined: list[tuple[float, float]] = []
        for start, end in sorted((max(start, since), min(end, until)) for start, end in intervals):
            if joined and start < joined[-1][1]:
                joined[-1] = (joined[-1][0], max(joined[-1][1], end))
            elif start < end:
                joined.append((start, end))
        return joined

    def compute_dwell(
        self, since: float, until: float, source: str | None = None, labels: Collection[str] = ("person",)
    ) -> list[Dwell]:
        """Visits and time spent by zone, the most visited first."""
        rows = self._database.fetch_all(
            f"""select source, zone, count(distinct object) as visits, sum(min(ended, ?2) - max(time, ?1)) from (
                select events.source, events.zone, object, kind, time, coalesce(
                    lead(time) over (partition by object order by time, events.id),
                    (select unwatched_since from objects where id = object),
                    min(?2, max(time, (select watched_until from sources where name = events.source)))
                ) as ended
                from events indexed by events_by_object where time <= ?2 and object in ({_CANDIDATE_OBJECTS})
            ) where kind != 'disappeared' and ended >= ?1 and source = coalesce(?5, source)
            group by source, zone order by visits desc, zone""",
            [since, until, *encode_filter(ObjectFilter(labels)), source],
        )
        return [Dwell(*row) for row in rows]

    def count_objects(
        self,
        object_filter: ObjectFilterLike,
        since: float,
        until: float,
        *,
        kinds: Collection[EventType] = (),
        source: str | None = None,
        zones: Collection[str] = (),
    ) -> int:
        """Count the matching objects that were present in the range or, with `kinds`, had such an event in it."""
        position = f"source = coalesce(?5, source) and (?6 = '[]' or {build_in_clause('zone', '?6')})"
        rows = self._database.fetch_all(
            f"""select count(*) from ({_CANDIDATE_OBJECTS}) as alive where exists (
                select 1 from events indexed by events_by_object
                where object = alive.id and time between ?1 and ?2 and {position}
                and (?7 = '[]' or {build_in_clause("kind", "?7")})
            ) or ?7 = '[]' and exists (
                select 1 from events where kind != 'disappeared' and {position} and id = (
                    select id from events indexed by events_by_object where object = alive.id and time < ?1
                    order by time desc, id desc limit 1
                )
            )""",
            [since, until, *encode_filter(object_filter), source, encode_list(zones), encode_list(kinds)],
        )
        return int(rows[0][0])

    def list_stays(
        self, object_filter: ObjectFilterLike, since: float, until: float, sources: Collection[str]
    ) -> list[Stay]:
        """Return the stays in `sources` that overlap the range from `since` to `until`, ordered by start."""
        rows = self._database.fetch_all(
            f"""select object, source, max(time, ?1), min(coalesce(departure, last_watched), ?2) as stop,
                time >= ?1 and time > started + ?6, coalesce(departure <= ?2, 0), confidence
            from (
                select object, arrival.source, time, started, objects.confidence,
                    coalesce(unwatched_since, iif(live, watched_until + ?7, watched_until)) as last_watched,
                    (select min(time) from events indexed by events_by_deed
                    where object = arrival.object and kind = 'disappeared' and time >= arrival.time
                        and id > arrival.id) as departure
                from ({_CANDIDATE_OBJECTS}) as alive cross join objects on objects.id = alive.id
                cross join events as arrival indexed by events_by_deed
                    on object = alive.id and kind in ('appeared', 'reappeared') and time <= ?2
                cross join sources on sources.name = arrival.source
                where {build_in_clause("arrival.source", "?5")}
            ) where stop >= max(time, ?1) order by time, object""",
            [since, until, *encode_filter(object_filter), encode_list(sources), OPENING_S, WATCH_GRACE_S],
        )
        return [
            Stay(object_id, source, start, end, bool(has_arrival), bool(has_departure), confidence)
            for object_id, source, start, end, has_arrival, has_departure, confidence in rows
        ]

    def list_lifetimes(
        self, label: str, since: float, until: float, sources: Collection[str]
    ) -> list[tuple[float, float]]:
        """Return the first and last event time of each object with `label` whose last event is in the range.

        For a person this is the visit. Unlike `list_stays`, it reads no events.
        """
        rows = self._database.fetch_all(
            f"""select first_seen, changed from objects indexed by objects_by_life
            where label = ? and changed >= ? and changed < ? and {build_in_clause("source")}""",
            [label, since, until, encode_list(sources)],
        )
        return [(start, end) for start, end in rows]

    def count_events(self, since: float, until: float, source: str | None = None) -> dict[EventType, int]:
        """Return the number of events of each type in the range."""
        index = "events_by_kind" if source is None else "events_by_source"
        where = Where().add("time between ? and ?", since, until).add("source = ?", source)
        rows = self._database.fetch_all(
            f"select kind, count(*) from events indexed by {index} where {build_in_clause('kind')}"
            f" and {where} group by kind",
            [encode_list(EventType), *where.values],
        )
        return {EventType(kind): count for kind, count in rows}


_CANDIDATE_OBJECTS = """
    select id from objects indexed by objects_by_life
    where label in (select value from json_each(?3)) and changed >= ?1 and first_seen <= ?2
    union select id from objects indexed by objects_present
    where label in (select value from json_each(?3)) and state != 'gone' and first_seen <= ?2
        and coalesce(unwatched_since, ?1) >= ?1
    union select id from objects indexed by objects_by_name
    where name in (select value from json_each(?4)) and (changed >= ?1 or state != 'gone') and first_seen <= ?2
        and coalesce(unwatched_since, ?1) >= ?1
"""
"""Selects the objects with a label in ?3 or a name in ?4 that may have been present between ?1 and ?2."""
