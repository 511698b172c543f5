"""Turning a filter on the log into SQL that stays quick with millions of events.

Every index on events is some keys and then time, so a filter is a few runs of one index, each in order of time.
SQLite cannot merge such runs: asked for the newest hundred, it would sort them all. So the hundredth of each run is
looked up first, and nothing older than the newest of those is read.
"""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from memory.database import Database
from memory.labels import FURNITURE, UNNAMED
from memory.models import EventType
from memory.repositories.search_terms import TermMatcher, parse_query

ZONE = "coalesce(events.zone, '')"
"""Must match the expression of the index `events_by_facet`."""

FROM_ZONE = "events.from_zone"
SOURCE, KIND, LABEL, OBJECT = "events.source", "events.kind", "events.object_label", "events.object"
REGION, STATE_VALUE = "events.region", "events.state_value"


@dataclass(frozen=True, slots=True)
class ObjectFilter:
    """The objects that have one of these labels or one of these names."""

    labels: Collection[str] = ()
    names: Collection[str] = ()


ObjectFilterLike = ObjectFilter | Collection[str]
"""A plain collection matches both names and labels."""


def to_object_filter(object_filter: ObjectFilterLike) -> ObjectFilter:
    return object_filter if isinstance(object_filter, ObjectFilter) else ObjectFilter(object_filter, object_filter)


def encode_filter(object_filter: ObjectFilterLike) -> tuple[str, str]:
    """Return the labels and the names as two JSON array parameters."""
    object_filter = to_object_filter(object_filter)
    return encode_list(object_filter.labels), encode_list(object_filter.names)


@dataclass(slots=True)
class Where:
    """Conditions that must all hold, and their parameters."""

    clauses: list[str] = field(default_factory=list)
    values: list[object] = field(default_factory=list)

    def add(self, clause: str, *values: object) -> "Where":
        """Add `clause`, unless one of `values` is None."""
        if None not in values:
            self.clauses.append(f"({clause})")
            self.values.extend(values)
        return self

    def __str__(self) -> str:
        return " and ".join(self.clauses) or "true"


def build_in_clause(column: str, mark: str = "?") -> str:
    """Return the condition that `column` is in the JSON array parameter `mark`."""
    return f"{column} in (select value from json_each({mark}))"


def encode_list(values: Iterable[object]) -> str:
    return json.dumps(list(values))


def list_distinct_values(database: Database, table: str, column: str) -> list[str]:
    """The values of an indexed column, with one seek for each rather than a scan."""
    rows = database.fetch_all(
        f"""with recursive found(value) as (
            select (select {column} from {table} where {column} is not null order by 1 limit 1)
            union all select (select {column} from {table} where {column} > value order by 1 limit 1) from found
            where value is not null
        ) select value from found where value is not null"""
    )
    return [row[0] for row in rows]


@dataclass(frozen=True, slots=True)
class _IndexRanges:
    """A set of index ranges, one for each combination of the values in `keys`."""

    index: str
    keys: dict[str, Collection[object]]


class EventQuery:
    """A builder: apply filters, then call `build_id_query`."""

    def __init__(self, database: Database, since: float | None, until: float | None) -> None:
        self._database = database
        self._since, self._until = since, until
        self._where = Where()
        self._facets: dict[str, set[str]] = {}
        self._labels: set[str] | None = None
        self._objects: dict[int, str] = {}
        """The label of each selected object id. These match in addition to `_labels`."""
        self._regions: set[int] = set()
        """The ids of the selected state regions, which also match in addition to `_labels`."""

    def filter_column(self, column: str, values: Collection[str]) -> None:
        """Keep the events whose `ZONE`, `SOURCE` or `KIND` is one of these."""
        self._facets[column] = self._facets.get(column, set(values)) & set(values)

    def filter_object(self, object_id: int) -> None:
        row = self._database.fetch_one("select label from objects where id = ?", [object_id])
        self._intersect_objects(set(), {object_id: row["label"]} if row else {})

    def filter_names(self, object_filter: ObjectFilterLike) -> None:
        object_filter = to_object_filter(object_filter)
        self._intersect_objects(set(object_filter.labels), self._find_named_objects(object_filter.names))

    def exclude_landmarks(self) -> None:
        """Drop the first sighting of furniture that the scan of a new view found, which is no change in the room."""
        self._where.add(
            f"""not (kind = 'appeared' and reason is null and {build_in_clause(LABEL)}
                and exists (select 1 from objects where objects.id = events.object and detector_label = ?))""",
            encode_list(sorted(FURNITURE)),
            UNNAMED,
        )

    def search(self, text: str) -> None:
        """Keep the events in which each word of `text` matches the object, state, either zone, source or kind."""
        objects = list_distinct_values(self._database, "objects", "label") + list_distinct_values(
            self._database, "objects", "name"
        )
        vocabulary = {LABEL: objects, **{column: self._list_column_values(column) for column in (ZONE, SOURCE, KIND)}}
        vocabulary[STATE_VALUE] = [
            row[0] for row in self._database.fetch_all("select distinct value from state_examples")
        ]
        region_ids = {row["name"]: row["id"] for row in self._database.fetch_all("select name, id from state_regions")}
        matcher = TermMatcher(self._database)
        for word in parse_query(text):
            found = {column: matcher.select_values(word, values) for column, values in vocabulary.items()}
            found[FROM_ZONE] = found[ZONE]
            columns = [column for column, values in found.items() if values]
            regions = {region_ids[name] for name in matcher.select_values(word, region_ids)}
            if columns in ([], [LABEL]):
                self._intersect_objects(set(found[LABEL]), self._find_named_objects(found[LABEL]), regions)
            elif len(columns) == 1 and not regions:
                self.filter_column(columns[0], found[columns[0]])
                if columns == [STATE_VALUE]:  # The value has no index.
                    self.filter_column(KIND, [EventType.STATE_CHANGED])
            else:
                either = {**found, OBJECT: self._find_named_objects(found[LABEL]), REGION: regions}
                self._where.add(" or ".join(map(build_in_clause, either)), *map(encode_list, either.values()))

    def continue_from(self, time: float, event_id: int, backwards: bool) -> None:
        """Keep the events after the one at (`time`, `event_id`), in the direction of the scan."""
        if backwards:
            self._until = time if self._until is None else min(self._until, time)
        else:
            self._since = time if self._since is None else max(self._since, time)
        self._where.add(f"time != ? or events.id {'<' if backwards else '>'} ?", time, event_id)

    def build_id_query(self, backwards: bool, limit: int | None) -> tuple[str, list[object]]:
        """Return the SQL and the parameters that select the ids of the first `limit` events."""
        order, plan = "desc" if backwards else "asc", self._plan_ranges()
        edges = [
            edge for ranges in plan if limit and (edge := self._find_time_bound(ranges, backwards, limit)) is not None
        ]
        since = max(edges) if edges and backwards else self._since
        until = min(edges) if edges and not backwards else self._until
        parts = [(ranges, self._build_conditions(ranges, since, until)) for ranges in plan]
        for ranges, where in parts:
            for column, values in ranges.keys.items():
                where.add(build_in_clause(column), encode_list(values))
        generator = (f"select id, time from events indexed by {ranges.index} where {where}" for ranges, where in parts)
        sql = f"select id from ({' union all '.join(generator)} order by time {order}, id {order} limit ?)"
        return sql, [*(value for _, where in parts for value in where.values), -1 if limit is None else limit]

    def _plan_ranges(self) -> list[_IndexRanges]:
        def keys(*columns: str) -> dict[str, Collection[object]]:
            return {
                column: self._facets[column] if column in self._facets else self._list_column_values(column)
                for column in columns
            }

        if self._labels is not None:
            others = [item for item, label in self._objects.items() if label not in self._labels]
            object_ranges = _IndexRanges("events_by_deed", {OBJECT: others, **keys(KIND)})
            object_ranges = (
                object_ranges if KIND in self._facets else _IndexRanges("events_by_object", {OBJECT: others})
            )
            plan = (
                [_IndexRanges("events_by_label", {LABEL: self._labels, **keys(KIND, SOURCE)})] if self._labels else []
            )
            plan.append(object_ranges)
            if self._regions:
                plan.append(_IndexRanges("events_by_region", {REGION: self._regions}))
            return plan
        for index, columns in (("events_by_time", ()), ("events_by_kind", (KIND,)), ("events_by_source", (SOURCE,))):
            if self._facets.keys() == set(columns):
                return [_IndexRanges(index, keys(*columns))]
        return [_IndexRanges("events_by_facet", keys(ZONE, SOURCE, KIND))]

    def _find_time_bound(self, ranges: _IndexRanges, backwards: bool, limit: int) -> float | None:
        """Return a time bound on the first `limit` events, or None if no index range has that many."""
        if not ranges.keys or not all(ranges.keys.values()):
            return None
        where = self._build_conditions(ranges, self._since, self._until)
        for number, column in enumerate(ranges.keys):
            where.add(f"{column} = key{number}.value")
        nth = f"""select time from events indexed by {ranges.index} where {where}
            order by time {"desc" if backwards else "asc"} limit 1 offset ?"""
        combinations = ", ".join(f"json_each(?) as key{number}" for number in range(len(ranges.keys)))
        sql = f"select {'max' if backwards else 'min'}(({nth})) from {combinations}"
        edge: float | None = self._database.fetch_all(
            sql, [*where.values, limit - 1, *map(encode_list, ranges.keys.values())]
        )[0][0]
        return edge

    def _build_conditions(self, ranges: _IndexRanges, since: float | None, until: float | None) -> Where:
        """Return the conditions that the keys of `ranges` do not cover."""
        where = Where([*self._where.clauses], [*self._where.values]).add("time >= ?", since).add("time <= ?", until)
        for column, values in self._facets.items():
            if column not in ranges.keys:
                where.add(build_in_clause(column), encode_list(values))
        return where

    def _intersect_objects(self, labels: set[str], objects: dict[int, str], regions: Collection[int] = ()) -> None:
        if self._labels is not None:
            regions = self._regions.intersection(regions)
            filters = ((self._labels, self._objects), (labels, objects))
            objects = {
                item: label
                for item, label in (self._objects | objects).items()
                if all(label in filter_labels or item in filter_ids for filter_labels, filter_ids in filters)
            }
            labels &= self._labels
        self._labels, self._objects, self._regions = labels, objects, set(regions)

    def _find_named_objects(self, names: Collection[str]) -> dict[int, str]:
        sql = f"select id, label from objects indexed by objects_by_name where {build_in_clause('name')}"
        return {row["id"]: row["label"] for row in self._database.fetch_all(sql, [encode_list(names)])} if names else {}

    def _list_column_values(self, column: str) -> list[str]:
        if column == KIND:
            return list(EventType)
        return (
            list_distinct_values(self._database, "sources", "name")
            if column == SOURCE
            else list_distinct_values(self._database, "events", ZONE)
        )
