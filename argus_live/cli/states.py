"""`argus states`."""

import json
import sys
from typing import Annotated

import typer

from argus_live.cli.context import create_container
from memory.errors import ArgusError
from memory.geometry import Box

app = typer.Typer(help="List the taught states, such as a door that is open or closed.", rich_markup_mode=None)

Name = Annotated[str, typer.Argument(help="What it is called, such as `fridge`.")]


@app.callback(invoke_without_command=True)
def list_states(
    context: typer.Context, as_json: Annotated[bool, typer.Option("--json", help="Print a JSON array.")] = False
) -> None:
    if context.invoked_subcommand:
        return
    from argus_live.states.serializers import build_state_record

    container = create_container()
    records = [
        build_state_record(status) for status in container.state_queries.list_statuses(container.app_context.now())
    ]
    lines = [
        f"{record['name']}  {record['value'] or 'unknown'}  ({', '.join(record['values'])}; on {record['source']})"
        for record in records
    ]
    print(json.dumps(records) if as_json else "\n".join(lines) or "There are no states.")


@app.command("add")
def add_state(
    name: Name,
    example: Annotated[
        list[str], typer.Option(metavar="VALUE=TIME", help="A value, and a moment that shows it. Repeat for each.")
    ],
    source: Annotated[str | None, typer.Option(metavar="NAME", help="The camera or video, for a new state.")] = None,
    box: Annotated[
        str | None, typer.Option(metavar="L,T,R,B", help="Its region, from 0 to 1, for a new state.")
    ] = None,
) -> None:
    """Teach a state, or add examples to one, and apply it to the recording that is kept."""
    from rich.console import Console
    from rich.progress import Progress

    container = create_container()
    examples = []
    for text in example:
        value, separator, timestamp = text.partition("=")
        if not separator:
            raise ArgusError(f"{text[:40]!r} is not an example. Write VALUE=TIME, such as open=14:05.")
        time_source = source or container.states.get_region(name).source
        examples.append((value, container.app_context.parse_timestamp(timestamp, time_source)))
    region = container.states.add_examples(name, examples, source, _parse_box(box) if box else None)
    if len(region.values) < 2:
        print(f"Stored {region.name}: {region.values[0]}. Add an example of another value to start watching it.")
        return
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Reading the recording", total=1)
        for fraction in container.states.apply_region(region):
            progress.update(task, completed=fraction)
    change_count = container.state_queries.count_changes(region)
    print(f"Learnt {region.name}: {', '.join(region.values)}. Changes found: {change_count}.")


@app.command("remove")
def remove_state(name: Name, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False) -> None:
    """Forget a state, with its history and its watches."""
    container = create_container()
    if not yes and sys.stdin.isatty():
        event_count = container.state_queries.count_changes(container.states.get_region(name))
        typer.confirm(f"Remove {name!r}? Events: {event_count:,}. This cannot be undone.", abort=True)
    container.states.remove_region(name)
    print(f"Removed {name}.")


def _parse_box(text: str) -> Box:
    try:
        left, top, right, bottom = map(float, text.strip("[]() ").split(","))
    except ValueError:
        raise ArgusError(f"{text[:40]!r} is not a box. Give left,top,right,bottom, each from 0 to 1.") from None
    return Box(left, top, right, bottom)
