"""The JSON and CSV forms of events, objects and answers, shared by HTTP, the CLI, MCP, MQTT and the webhook."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal

from typing_extensions import TypedDict  # pydantic reads no other TypedDict on Python 3.11

from argus_live.core.messages import Answer
from argus_live.core.time import format_iso
from argus_live.core.time.formatter import format_video_position
from memory.geometry import Box
from memory.models import Event, EventType, Evidence, Object, Source, State

DECIMAL_PLACES = 4
"""The precision of boxes and scores: under half a pixel at 4K."""

FORMULA_START = re.compile(r"(?:^|[;\t\r\n])(?=[\s\"]*[=+\-@])")

CSV_COLUMNS = (
    "id",
    "time",
    "source",
    "kind",
    "object",
    "label",
    "name",
    "zone",
    "box",
    "confidence",
    "text",
    "from_zone",
    "position",
)


class EventRecord(TypedDict):
    id: int
    time: str
    source: str
    kind: EventType
    object: int | None
    label: str | None
    name: str | None
    zone: str | None
    box: list[float] | None
    confidence: float | None
    text: str
    from_zone: str | None
    heading: str | None
    inside: int | None
    doubtful: bool
    picture: int | None
    reason: str | None
    value: str | None


class ObjectRecord(TypedDict):
    id: int
    label: str
    name: str | None
    state: State
    source: str
    zone: str
    box: list[float]
    since: str
    last_seen: str
    confidence: float
    probable: bool


class EvidenceRecord(TypedDict):
    source: str
    start: str
    end: str


class AnswerRecord(TypedDict):
    text: str
    answered_by: Literal["direct", "llm"]
    objects: list[ObjectRecord]
    candidates: list[ObjectRecord]
    count: int | None
    evidence: list[EvidenceRecord]
    asks: bool
    error: str | None


def serialize_box(box: Box) -> list[float]:
    return [round(float(side), DECIMAL_PLACES) for side in box]


def serialize_event(event: Event) -> EventRecord:
    return EventRecord(
        id=event.id,
        time=format_iso(event.time),
        source=event.source,
        kind=event.kind,
        object=event.object,
        label=event.label,
        name=event.name,
        zone=event.zone,
        box=None if event.box is None else serialize_box(event.box),
        confidence=None if event.confidence is None else round(event.confidence, DECIMAL_PLACES),
        text=event.text,
        from_zone=event.from_zone,
        heading=event.heading,
        inside=event.inside,
        doubtful=event.doubtful,
        picture=event.picture,
        reason=event.reason,
        value=event.value,
    )


def serialize_object(obj: Object) -> ObjectRecord:
    return ObjectRecord(
        id=obj.id,
        label=obj.label,
        name=obj.name,
        state=obj.state,
        source=obj.source,
        zone=obj.zone,
        box=serialize_box(obj.box),
        since=format_iso(obj.since),
        last_seen=format_iso(obj.last_seen),
        confidence=round(obj.confidence, DECIMAL_PLACES),
        probable=obj.probable,
    )


def serialize_evidence(evidence: Evidence) -> EvidenceRecord:
    return EvidenceRecord(source=evidence.source, start=format_iso(evidence.start), end=format_iso(evidence.end))


def serialize_answer(answer: Answer) -> AnswerRecord:
    return AnswerRecord(
        text=answer.text,
        answered_by=answer.answered_by,
        objects=[serialize_object(obj) for obj in answer.objects],
        candidates=[serialize_object(obj) for obj in answer.candidates],
        count=answer.count,
        evidence=[serialize_evidence(evidence) for evidence in answer.evidence],
        asks=answer.asks,
        error=answer.error,
    )


def _build_export_records(events: Iterable[Event], sources: Iterable[Source]) -> Iterator[dict[str, object]]:
    """An event of a video also gets its `position`, as its `time` may be derived from the file's upload time."""
    video_starts = {source.name: source.started for source in sources if not source.live}
    for event in events:
        record = dict(serialize_event(event))
        if event.source in video_starts:
            record["position"] = format_video_position(round(event.time - video_starts[event.source], 3))
        yield record


def stream_events_json(events: Iterable[Event], sources: Iterable[Source] = ()) -> Iterator[str]:
    """Yield one JSON array line by line, so that memory use is independent of the number of events."""
    yield "["
    for index, record in enumerate(_build_export_records(events, sources)):
        yield f"{',' if index else ''}\n{json.dumps(record)}"
    yield "\n]\n"


def stream_events_csv(events: Iterable[Event], sources: Iterable[Source] = ()) -> Iterator[str]:
    """Yield a header and one CRLF-terminated line per event. Cells are escaped against formula injection."""
    writer = csv.writer(_EchoFile())
    yield writer.writerow(CSV_COLUMNS)
    for record in _build_export_records(events, sources):
        values = map(record.get, CSV_COLUMNS)
        yield writer.writerow([_escape_formula(value) if isinstance(value, str) else value for value in values])


class _EchoFile:
    """`writerow` returns the result of `write`, and so the formatted line."""

    def write(self, line: str) -> str:
        return line


@lru_cache(1024)  # Most cells repeat: sources, kinds, labels and zones.
def _escape_formula(cell: str) -> str:
    """Put an apostrophe before a formula, also after `;` or a tab, where spreadsheets in some languages split cells."""
    return FORMULA_START.sub(lambda match: f"{match[0]}'", cell)
