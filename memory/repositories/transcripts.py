"""Timestamped transcripts of speech and on-screen text, with full-text search."""

import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from memory.database import Database
from memory.text_search import STOP_WORDS, split_lowercase_words

SegmentKind = Literal["speech", "screen"]

SegmentTuple = tuple[float, float, str, Sequence[tuple[float, str]]]
"""Start, end, text, and each word with its start time if available."""

MAX_CONTINUATION_GAP_S = 2.5
"""Across a shorter gap, speech continues in the next segment, and on-screen text counts as continuous."""

OVERLAP_WORD_COUNT = 8
"""Words of the next segment that are indexed with each speech segment, so that a phrase matches across the boundary."""

_WORD_SEPARATOR, _MATCH_MARKER = "\x1f", "\x1e"
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
"""Scripts written without spaces. Each of their characters is indexed as a word."""

_FILTER_SQL = "start <= :until and (:kind is null or kind = :kind) and (:source is null or source = :source)"


@dataclass(frozen=True, slots=True)
class TranscriptSegment:
    source: str
    start: float
    end: float
    kind: SegmentKind
    text: str
    method: str
    """The origin of the text: `captions`, `whisper`, `deepgram` or `ocr`."""
    exact: bool = True
    """False for a fuzzy or semantic search result."""


@dataclass(frozen=True, slots=True)
class TranscriptFilter:
    """Restricts a search by time, kind and source."""

    until: float
    kind: SegmentKind | None = None
    source: str | None = None

    @property
    def parameters(self) -> dict[str, object]:
        return {"until": self.until, "kind": self.kind, "source": self.source}


def extract_search_terms(text: str) -> list[str]:
    """Return the words of `text` without stop words. They are not stemmed, because the index stems them."""
    return [word for word in split_lowercase_words(text) if word not in STOP_WORDS]


class TranscriptRepository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add_speech(self, source: str, method: str, lines: Sequence[SegmentTuple]) -> None:
        for line, next_line in zip(lines, [*lines[1:], None], strict=False):
            is_continued = next_line is not None and next_line[0] - line[1] <= MAX_CONTINUATION_GAP_S
            self._insert_segment(
                source, "speech", method, line, next_line[2].split() if next_line and is_continued else []
            )

    def add_screen_text(self, source: str, lines: Sequence[SegmentTuple]) -> None:
        """Text that was on screen just before extends the existing segment."""
        for line in lines:
            start, end, text, _ = line
            if not self._database.execute(
                """update passages set stop = max(stop, ?)
                where source = ? and kind = 'screen' and text = ? and stop >= ?""",
                [end, source, text, start - MAX_CONTINUATION_GAP_S],
            ).rowcount:
                self._insert_segment(source, "screen", "ocr", line, [])

    def list_in_range(self, source: str, start: float, end: float, limit: int = -1) -> list[TranscriptSegment]:
        """Return the segments that overlap the range, in time order."""
        sql = "select * from passages where source = ? and stop > ? and start < ? order by start, id limit ?"
        return [_build_segment(row) for row in self._database.fetch_all(sql, [source, start, end, limit])]

    def find_matches(self, query: str, scope: TranscriptFilter, limit: int) -> list[TranscriptSegment]:
        """Return, in time order, the segments that contain the phrase or else the stems of all its keywords."""
        for terms in ([" ".join(split_lowercase_words(query))], extract_search_terms(query)):
            if expression := " ".join(f'"{_separate_unspaced_characters(term)}"' for term in terms if term):
                rows = self._database.fetch_all(
                    f"""select passages.*, highlight(passage_words, 0, :hit, '') as marked
                    from passage_words join passages on passages.id = passage_words.rowid
                    where passage_words match :expression and {_FILTER_SQL} order by start limit :limit""",
                    {"hit": _MATCH_MARKER, "expression": expression, "limit": 2 * limit, **scope.parameters},
                )
                if matches := [segment for row in rows if (segment := _trim_to_first_match(row))]:
                    return matches[:limit]
        return []

    def iter_texts(self, scope: TranscriptFilter) -> Iterator[tuple[int, str]]:
        yield from map(
            tuple, self._database.execute(f"select id, text from passages where {_FILTER_SQL}", scope.parameters)
        )

    def iter_vectors(self, scope: TranscriptFilter) -> Iterator[tuple[int, bytes]]:
        sql = f"select id, vector from passages where vector is not null and {_FILTER_SQL}"
        yield from map(tuple, self._database.execute(sql, scope.parameters))

    def get_by_ids(self, ids: Sequence[int]) -> list[TranscriptSegment]:
        return [
            _build_segment(row)
            for segment_id in ids
            for row in self._database.fetch_all("select * from passages where id = ?", [segment_id])
        ]

    def get_unembedded_texts(self, source: str, limit: int) -> dict[int, str]:
        sql = "select id, text from passages where source = ? and vector is null limit ?"
        return {row["id"]: row["text"] for row in self._database.fetch_all(sql, [source, limit])}

    def set_vectors(self, vectors: dict[int, bytes]) -> None:
        with self._database.transaction():
            for segment_id, vector in vectors.items():
                self._database.execute("update passages set vector = ? where id = ?", [vector, segment_id])

    def _insert_segment(
        self, source: str, kind: SegmentKind, method: str, line: SegmentTuple, next_line: list[str]
    ) -> None:
        start, end, text, word_times = line
        words = word_times or [(start, word) for word in text.split()]
        segment_id = self._database.insert(
            "passages", source=source, start=start, stop=end, kind=kind, text=text, method=method,
            word_times=json.dumps([round(time - start, 2) for time, _ in words]),
        )  # fmt: skip
        indexed = _WORD_SEPARATOR.join([*(word for _, word in words), *next_line[:OVERLAP_WORD_COUNT]])
        self._database.insert("passage_words", rowid=segment_id, words=_separate_unspaced_characters(indexed))


def _separate_unspaced_characters(text: str) -> str:
    return _UNSPACED.sub(r" \g<0> ", text)


def _trim_to_first_match(row: sqlite3.Row) -> TranscriptSegment | None:
    """Return the segment starting at its first matching word, or None if that word belongs to the next segment."""
    times, position = json.loads(row["word_times"]), row["marked"].partition(_MATCH_MARKER)[0].count(_WORD_SEPARATOR)
    return replace(_build_segment(row), start=row["start"] + times[position]) if position < len(times) else None


def _build_segment(row: sqlite3.Row) -> TranscriptSegment:
    return TranscriptSegment(row["source"], row["start"], row["stop"], row["kind"], row["text"], row["method"])
