"""Serializes a tool's result to size-limited JSON, with local times precomputed for the model."""

import json
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass

from argus_live.core.context import AppContext
from argus_live.core.time import describe_time, format_iso
from argus_live.queries.notes import list_contradicting_claims
from argus_live.queries.sources import (
    get_source,
)
from memory.geometry import Box
from memory.repositories.findings import Finding

TIME_FIELDS = frozenset(
    {"time", "times", "start", "end", "since", "until", "first", "last", "last_seen", "first_seen", "oldest_footage"}
)

OMITTED_FIELDS = frozenset({"jpeg", "picture", "detector_label"})

MAX_RESULT_CHARS = 12_000
"""About 4,000 tokens. Further rows are replaced by their count."""

MAX_TEXT_CHARS = 2000

RegisterRecord = Callable[[object, str], str | None]
"""Takes a serialized record and its JSON, and returns its citation reference if it is citable."""


class ResultSerializer:
    def __init__(
        self,
        app_context: AppContext,
        as_of: float,
        register: RegisterRecord = lambda record, text: None,
        max_chars: int = MAX_RESULT_CHARS,
        omitted_fields: frozenset[str] = frozenset(),
    ) -> None:
        self._app_context, self._as_of, self._register = app_context, as_of, register
        self._remaining_chars, self._omitted_fields = max_chars, OMITTED_FIELDS | omitted_fields

    def serialize(self, value: object, name: str = "") -> object:
        """Convert `value` to JSON types. `name` is the field that holds it."""
        if is_dataclass(value):
            return self._serialize_record(value)
        if isinstance(value, Box):
            return [round(edge, 3) for edge in value]
        if isinstance(value, Mapping):
            return {str(key): self.serialize(item, str(key)) for key, item in value.items()}
        if isinstance(value, list | tuple):
            rows: list[object] = []
            for item in value:
                if self._remaining_chars <= 0:
                    return [*rows, f"{len(value) - len(rows)} more are left out. Ask for less."]
                rows.append(self.serialize(item, name))
            return rows
        if isinstance(value, float | int) and name in TIME_FIELDS:
            value = format_iso(value)
        elif isinstance(value, float):
            value = round(value, 2)
        elif isinstance(value, str):
            value = value[:MAX_TEXT_CHARS]
        self._remaining_chars -= len(f'"{name}": "{value}", ')
        return value

    def _serialize_record(self, record: object) -> dict[str, object]:
        assert is_dataclass(record)
        values = {field.name: getattr(record, field.name) for field in fields(record)}
        included = {
            name: value for name, value in values.items() if value is not None and name not in self._omitted_fields
        }
        included |= self._describe_times(included)
        if isinstance(record, Finding) and (claims := list_contradicting_claims(self._app_context, record)):
            included["contradicted_by"] = claims
        serialized = {name: self.serialize(value, name) for name, value in included.items()}
        reference = self._register(record, to_json(serialized))
        return {"ref": reference} | serialized if reference else serialized

    def _describe_times(self, record: Mapping[str, object]) -> dict[str, object]:
        """Return the record's times as spoken phrases and as offsets into a file. Models miscalculate both."""
        name = record.get("source")
        values = [record.get(field) for field in ("time", "since", "start", "end")]
        timestamps = list(dict.fromkeys(timestamp for timestamp in values if isinstance(timestamp, float)))
        if not (timestamps and isinstance(name, str) and (source := get_source(self._app_context, name))):
            return {}
        spoken_times = dict.fromkeys(describe_time(timestamp, self._as_of, source) for timestamp in timestamps)
        descriptions: dict[str, object] = dict(zip(("when", "until_when"), spoken_times, strict=False))
        if not source.live:
            descriptions["seconds_in"] = " to ".join(
                str(round(timestamp - source.started, 3)) for timestamp in timestamps
            )
        return descriptions


def to_json(serialized: object) -> str:
    """JSON quoting separates text read from a video from the surrounding prompt."""
    return json.dumps(serialized, ensure_ascii=False, separators=(",", ":"), default=str)
