"""The summary of the event log that accompanies each question to the LLM."""

from collections.abc import Mapping
from dataclasses import dataclass

from argus_live.core.context import AppContext
from argus_live.core.time import describe_since, describe_time, find_time_range, format_iso
from argus_live.core.time.parser import normalize_time_text
from argus_live.queries.entity_resolver import Vocabulary, merge_filters
from argus_live.queries.objects import locate_objects
from memory.models import Event, Object, Source, State

MAX_BLOCK_CHARS = 3600
"""The default size limit, independent of the size of the log."""


@dataclass(frozen=True, slots=True)
class MemoryBlock:
    text: str
    lines_by_reference: Mapping[str, str]
    """The line of each object (`O<id>`) and each event (`E<id>`)."""
    objects: tuple[Object, ...]
    events: tuple[Event, ...]
    """Exactly the events in `text`."""


def build_memory_block(
    app_context: AppContext, as_of: float, question: str, max_chars: int = MAX_BLOCK_CHARS, is_compact: bool = False
) -> MemoryBlock:
    """List present objects, departed objects and events relevant to `question`, within `max_chars`."""
    event_log = app_context.event_log
    entities = Vocabulary(app_context).find_mentions(question)[:4]
    time_match = find_time_range(normalize_time_text(question).replace("?", " ").split()[:60], as_of)
    since, until = (
        (time_match[0].start, min(time_match[0].end, as_of))
        if time_match and time_match[0].start < as_of
        else (None, as_of)
    )
    entity_filter = merge_filters(entities) if entities else None
    present = sorted(event_log.list_present_objects(as_of), key=lambda obj: obj.name is None)
    sections: dict[str, list[Object] | list[Event]] = {
        "Asked about": [obj for entity in entities for obj in locate_objects(app_context, entity, as_of)[:3]],
        "There now": present,
        "Left": [obj for obj in event_log.list_recent_objects(as_of, limit=20) if obj.state is State.GONE][:6],
        "Related events, newest first": event_log.list_events(
            since=since, until=until, object_filter=entity_filter, newest_first=True, limit=15
        ),
        "Other recent events": event_log.list_events(until=as_of, newest_first=True, limit=8),
    }
    lines = [f"Now: {format_iso(as_of)}"]
    included: list[Object | Event] = []
    lines_by_reference: dict[str, str] = {}
    sources = {source.name: source for source in app_context.sources.list_all()} if is_compact else {}
    for index, (title, items) in enumerate(sections.items()):
        # An object section may use half of the remainder, so that a crowded scene cannot displace the events.
        remaining_chars = (
            (max_chars - sum(len(line) + 1 for line in lines)) // (2 if index < 3 else 1) - len(title) - 30
        )
        new_items = [item for item in items if item not in included]
        section_lines = []
        for item in new_items:
            line = " ".join((_format_sentence(item, as_of, sources) if is_compact else _format_line(item)).split())
            if (remaining_chars := remaining_chars - len(line) - 1) < 0:
                break
            section_lines.append(line)
            included.append(item)
            lines_by_reference[_format_reference(item)] = line
        if section_lines:
            lines += [f"{title}:", *section_lines]
            if omitted_count := len(new_items) - len(section_lines):
                lines.append(f"and {omitted_count} more")
    return MemoryBlock(
        "\n".join(lines),
        lines_by_reference,
        tuple(item for item in included if isinstance(item, Object)),
        tuple(item for item in included if isinstance(item, Event)),
    )


def _format_line(item: Object | Event) -> str:
    if isinstance(item, Event):
        return f"{_format_reference(item)} {format_iso(item.time)} [{item.source}] {item.text}"
    box = ",".join(f"{side:.2f}" for side in item.box)
    return (
        f"{_format_reference(item)} {_describe_object(item)} {item.state} [{item.source}] {item.zone} box {box} since"
        f" {format_iso(item.since)}"
    )


def _format_sentence(item: Object | Event, as_of: float, sources: Mapping[str, Source]) -> str:
    """Format `item` like a cited answer, since a small model copies the form of its input."""
    source = sources.get(item.source)
    if isinstance(item, Event):
        statement = f"{item.text} {describe_time(item.time, as_of, source)}"
    else:
        statement = (
            f"{_describe_object(item)} is {item.state} at {item.zone} {describe_since(item.since, as_of, source)}"
        )
    source_suffix = f", in {item.source}" if len(sources) > 1 else ""
    return f"{statement}{source_suffix} [{_format_reference(item)}]."


def _format_reference(item: Object | Event) -> str:
    return f"{'E' if isinstance(item, Event) else 'O'}{item.id}"


def _describe_object(obj: Object) -> str:
    description = f'"{obj.name}" ({obj.label})' if obj.name else obj.label
    return f"probably {description}" if obj.probable else description
