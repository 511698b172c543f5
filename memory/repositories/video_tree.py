"""A hierarchical index of a source: days, chapters, scenes, events and frames. Each level is computed on request."""

import json
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from itertools import pairwise
from textwrap import shorten
from typing import Literal

from memory.database import Database
from memory.repositories.coverage import CoverageRepository
from memory.repositories.events import EventRepository
from memory.repositories.transcripts import TranscriptRepository
from memory.repositories.videos import VideoFile, VideoRepository

Level = Literal["day", "chapter", "scene", "event", "evidence"]

MAX_CHAPTERS = 24
CHAPTER_S = 300
"""A file without chapter metadata gets at most `MAX_CHAPTERS`, each a multiple of this duration."""
HOUR_S = 3600
"""The length of a camera's chapters."""
SCENE_GAP_S = 20.0
"""A scene starts at the first activity after this much inactivity, at a cut, or at new on-screen text."""
SCENE_S = (5.0, 90.0)
"""The minimum scene duration, and the duration after which the next activity starts a new scene."""
EVIDENCE_MARGIN_S = 5.0
"""Frames within this time of an event are its evidence."""
MAX_TITLE_EVENTS = 100
"""Bounds the cost of a title, so that listing a year of days is fast."""
MAX_TITLE_CHARS = 80
MAX_LEAVES = 500
"""The maximum number of events or frames under one node."""


@dataclass(frozen=True, slots=True)
class Node:
    """A time range of a source. Its title is a navigation hint, not evidence."""

    kind: Level
    title: str
    start: float
    end: float
    picture: int | None = None
    opens: bool = True


class VideoTreeRepository:
    def __init__(self, database: Database) -> None:
        self._database, self._event_log = database, EventRepository(database)
        self._transcripts, self._coverage = TranscriptRepository(database), CoverageRepository(database)

    def add_chapters(self, source: str, titles: Mapping[float, str]) -> None:
        for start, title in titles.items():
            self._database.insert_or_replace("chapters", source=source, start=start, title=title)

    def list_level(self, source: str, start: float | None, end: float | None, below: Level | None) -> list[Node]:
        """Return the root nodes or, given a node's range and kind, its children."""
        return (
            self.list_roots(source)
            if start is None or end is None
            else self.list_children(source, below or "chapter", start, end)
        )

    def list_roots(self, source: str) -> list[Node]:
        """Return the chapters of a file, or the days on which a camera logged an event."""
        return [self.add_title(source, node) for node in self.list_outline(source)]

    def list_children(self, source: str, kind: Level, start: float, end: float) -> list[Node]:
        """Return the children of the node with that kind and range."""
        if kind == "scene":
            return self._list_event_nodes(source, start, end) or self._list_frame_nodes(source, start, end)
        if kind == "event":
            return self._list_frame_nodes(source, start - EVIDENCE_MARGIN_S, end + EVIDENCE_MARGIN_S)
        return [self.add_title(source, node) for node in self.list_outline(source, Node(kind, "", start, end))]

    def list_outline(self, source: str, parent: Node | None = None) -> list[Node]:
        """Return the roots, or the children of a day or chapter, without computing titles."""
        match parent:
            case None if file := VideoRepository(self._database).get(source):
                return self._list_chapters(file)
            case None:
                return [Node("day", "", *span) for span in self._iter_days(source)]
            case Node("day", _, start, end):
                return [Node("chapter", "", *span) for span in self._iter_hours(source, start, end)]
            case Node("chapter", _, start, end):
                return [Node("scene", "", *span) for span in self._iter_scenes(source, start, end)]
        return []

    def add_title(self, source: str, node: Node) -> Node:
        """Return `node` with its title and thumbnail filled in."""
        picture_id = next((frame.picture for frame in self._list_frame_nodes(source, node.start, node.end, 1)), None)
        return replace(node, title=node.title or self._build_title(source, node.start, node.end), picture=picture_id)

    def find_detections(self, words: Collection[str], until: float) -> list[tuple[str, float]]:
        """Return the source and time of the latest events of objects whose label or name is in `words`."""
        rows = self._database.fetch_all(
            """select source, time from events where time <= :until and object in (
                select id from objects
                where label in (select value from json_each(:words)) or name in (select value from json_each(:words))
                order by changed desc limit :limit
            ) order by time desc limit :limit""",
            {"words": json.dumps([*words]), "until": until, "limit": MAX_LEAVES},
        )
        return [(row["source"], row["time"]) for row in rows]

    def get_revision(self) -> int:
        """Return a hash that changes whenever events, transcripts, coverage, sources or names change."""
        counters = self._database.fetch_all(
            """select (select max(id) from events), (select max(id) from passages),
                (select count(*) || ' ' || count(vector) from passages),
                (select count(*) || ' ' || total(stop - start) from examined),
                (select count(*) from sources), (select count(*) from objects),
                (select group_concat(id || name) from objects where name is not null)"""
        )
        return hash(tuple(counters[0]))

    def _list_chapters(self, file: VideoFile) -> list[Node]:
        end = file.started + file.duration
        rows = self._database.fetch_all(
            "select start, title from chapters where source = ? and start < ?", [file.name, end]
        )
        titles = {row["start"]: row["title"] for row in rows}
        length = CHAPTER_S * math.ceil(file.duration / CHAPTER_S / MAX_CHAPTERS)
        starts = titles or [file.started + length * index for index in range(round(file.duration / length))]
        return [
            Node("chapter", titles.get(start, ""), start, stop)
            for start, stop in pairwise([*sorted({file.started, *starts}), end])
        ]

    def _iter_days(self, source: str) -> Iterator[tuple[float, float]]:
        end = 0.0
        while (first := self._find_next_event_time(source, end)) is not None:
            midnight = datetime.combine(datetime.fromtimestamp(first).date(), time())  # noqa: DTZ006  (local days)
            end = (midnight + timedelta(days=1)).timestamp()
            yield midnight.timestamp(), end

    def _iter_hours(self, source: str, start: float, end: float) -> Iterator[tuple[float, float]]:
        while (first := self._find_next_event_time(source, start)) is not None and first < end:
            start += (first - start) // HOUR_S * HOUR_S + HOUR_S
            yield start - HOUR_S, min(start, end)

    def _find_next_event_time(self, source: str, since: float) -> float | None:
        sql = "select min(time) from events where source = ? and time >= ?"
        first: float | None = self._database.fetch_all(sql, [source, since])[0][0]
        return first

    def _iter_scenes(self, source: str, start: float, end: float) -> Iterator[tuple[float, float]]:
        rows = self._database.fetch_all(
            """select time, false from events where source = ?1 and time >= ?2 and time < ?3
            union select start, kind = 'screen' from passages where source = ?1 and start >= ?2 and start < ?3
            union select time, true from samples where source = ?1 and time >= ?2 and time < ?3 and reason = 'cut'
            order by 1""",
            [source, start, end],
        )
        starts, previous = [start], start
        for timestamp, is_boundary in rows:
            length = timestamp - starts[-1]
            if length >= SCENE_S[0] and (is_boundary or timestamp - previous >= SCENE_GAP_S or length >= SCENE_S[1]):
                starts.append(timestamp)
            previous = timestamp
        return pairwise([*starts, end])

    def _list_event_nodes(self, source: str, start: float, end: float) -> list[Node]:
        events = self._event_log.list_events(source=source, since=start, until=math.nextafter(end, 0), limit=MAX_LEAVES)
        nodes = [Node("event", event.text, event.time, event.time, event.picture) for event in events]
        nodes += [
            Node("event", f"“{segment.text}”" if segment.kind == "speech" else segment.text, segment.start, segment.end)
            for segment in self._transcripts.list_in_range(source, start, end, MAX_LEAVES)
            if segment.start >= start
        ]
        return sorted(nodes, key=lambda node: node.start)

    def _list_frame_nodes(self, source: str, start: float, end: float, limit: int = MAX_LEAVES) -> list[Node]:
        sql = "select id, time from pictures where source = ? and time >= ? and time < ? order by time limit ?"
        rows = self._database.fetch_all(sql, [source, start, end, limit])
        return [Node("evidence", "Frame", row["time"], row["time"], row["id"], opens=False) for row in rows]

    def _build_title(self, source: str, start: float, end: float) -> str:
        rows = self._database.fetch_all(
            """select coalesce(name, label) from objects join (
                select object, time from events where source = ? and time >= ? and time < ? order by time limit ?
            ) on object = id group by 1 order by count(*) desc, min(time) limit 3""",
            [source, start, end, MAX_TITLE_EVENTS],
        )
        parts = [", ".join(subject for (subject,) in rows)] if rows else []
        words = [
            segment.text
            for segment in self._transcripts.list_in_range(source, start, end, 10)
            if segment.start >= start
        ]
        if parts or words:
            return shorten(" · ".join(parts + words), MAX_TITLE_CHARS, placeholder="…")
        if events := self._event_log.list_events(source=source, since=start, until=math.nextafter(end, 0), limit=1):
            return events[0].text
        return "Not fully examined" if self._coverage.list_unexamined_ranges(source, start, end) else "Nothing logged"
