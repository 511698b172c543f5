"""`argus ask`, `argus events` and `argus objects`."""

import gc
import json
import sys
from collections.abc import Iterable, Sequence
from typing import Annotated

from typer import Argument, Option

from argus_live.cli.context import create_container
from argus_live.cli.output import shorten_timestamp
from argus_live.core.garbage_collection import suspend_garbage_collection
from memory.errors import ArgusError

MAX_TABLE_ROWS = 50
"""The most rows that a table shows. `--json` and `--csv` print every match."""

Json = Annotated[bool, Option("--json", help="Print JSON.")]
At = Annotated[str | None, Option(metavar="TIME", help="Act as if it were that moment. Later events are left out.")]


def ask_question(
    question: Annotated[str, Argument(help='For example "Where are my keys?"')],
    at: At = None,
    llm: Annotated[bool, Option("--llm", help="Ask the language model, skipping the direct answerer.")] = False,
    as_json: Json = False,
    source: Annotated[str | None, Option(help="Answer from this camera or video alone.")] = None,
) -> None:
    """Ask about what the cameras and indexed videos have shown."""
    with suspend_garbage_collection():
        from argus_live.core.serializers import serialize_answer
        from argus_live.dialog.conversation import Conversation
    gc.freeze()  # Otherwise the interpreter's shutdown traverses every imported object several times.

    container = create_container()
    timestamp = None if at is None else container.app_context.parse_timestamp(at, source)
    is_interactive = sys.stdin.isatty() and sys.stdout.isatty() and not as_json
    conversation = Conversation(container, can_confirm=is_interactive)
    answer = conversation.ask(question, timestamp, llm, source)
    if as_json:
        print(json.dumps(serialize_answer(answer)))
        return
    print(_strip_control_characters(answer.text))
    # An answer may be a question, whose pending state exists only in this process.
    while (answer.asks or answer.candidates) and is_interactive:
        print("> ", end="", flush=True)
        if not (reply := sys.stdin.readline().strip()):
            break
        answer = conversation.ask(reply, timestamp, source=source)
        print(_strip_control_characters(answer.text))


def list_events(
    since: Annotated[str | None, Option(metavar="TIME", help="Leave out what happened before this.")] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Leave out what happened after this.")] = None,
    source: Annotated[str | None, Option(help="Only this camera or video.")] = None,
    search: Annotated[str | None, Option(help="Only events whose line has these words.")] = None,
    as_json: Json = False,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
) -> None:
    """List what happened, oldest first."""
    from argus_live.core.time import format_iso
    from argus_live.queries import events as event_queries
    from argus_live.queries.sources import validate_source_name

    if as_json and as_csv:
        raise ArgusError("--json and --csv cannot be used together. Choose one.")
    app_context = create_container().app_context
    source = validate_source_name(app_context, source)
    start, end = (None if text is None else app_context.parse_timestamp(text, source) for text in (since, until))
    event_filter = event_queries.EventFilter(start, end, source, search)
    if as_json or as_csv:
        sys.stdout.writelines(event_queries.export_events(app_context, event_filter, "json" if as_json else "csv"))
        return
    newest = event_queries.list_events(app_context, event_filter, newest_first=True, limit=MAX_TABLE_ROWS)
    rows = [(shorten_timestamp(format_iso(event.time)), event.source, event.text) for event in reversed(newest)]
    _print_table(("Time", "Source", "Event"), rows, "No events.")


def list_objects(at: At = None, as_json: Json = False) -> None:
    """List the things that Argus knows, and where each is or last was."""
    from argus_live.core.serializers import serialize_object
    from argus_live.core.time import format_iso
    from argus_live.queries import object_listing

    app_context = create_container().app_context
    timestamp = app_context.now() if at is None else app_context.parse_timestamp(at)
    if as_json:
        print(json.dumps([serialize_object(obj) for obj in object_listing.list_objects(app_context, timestamp)]))
        return
    rows = [
        (
            str(obj.id),
            (obj.name or obj.label) + ("?" if obj.probable else ""),
            obj.state,
            obj.source,
            obj.zone,
            shorten_timestamp(format_iso(obj.since)),
        )
        for obj in object_listing.browse_objects(app_context, timestamp, limit=MAX_TABLE_ROWS)
    ]
    _print_table(("Id", "Thing", "State", "Source", "Zone", "Since"), rows, "No things yet.")


def _strip_control_characters(text: str) -> str:
    """Replace control characters, so that text read from a video cannot inject terminal escape sequences."""
    return "".join(character if character.isprintable() else " " for character in text)


def _print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], empty_message: str) -> None:
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*headings, box=SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(Text(_strip_control_characters(cell)) for cell in row))
    if table.row_count == MAX_TABLE_ROWS:
        table.caption = f"Only {MAX_TABLE_ROWS} are shown. --json prints them all."
    Console().print(table if table.row_count else empty_message)
