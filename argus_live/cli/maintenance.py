"""`argus forget`, `backup`, `restore` and `doctor`."""

import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from argus_live.cli.context import create_container
from memory.errors import ArgusError

if TYPE_CHECKING:
    from argus_live.maintenance.erasure import ErasureService

STATUS_COLORS = {"ok": "green", "warn": "yellow", "fail": "red"}


def erase_data(
    thing: Annotated[
        str | None, typer.Argument(help="A taught name to unlearn, or the id of an object to erase.")
    ] = None,
    start: Annotated[str | None, typer.Option("--from", "--since", metavar="TIME", help="The range's start.")] = None,
    end: Annotated[str | None, typer.Option("--to", "--until", metavar="TIME", help="The range's end.")] = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="A camera or file; all of it, given no range.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first. Only a terminal is ever asked.")] = False,
) -> None:
    """Erase a time range, a thing or a source, for good."""
    from argus_live.core.time import format_iso

    # An unset shell variable must not widen the range to everything.
    if "" in (start, end, source) or bool(thing) == bool(start or end or source):
        raise ArgusError("Name one thing to forget, or give --from, --to or --source. See `argus forget --help`.")
    container = create_container()
    if thing:
        _confirm_erasure(lambda: f"Forget {thing!r}? {_describe_object(container.erasure, thing)}", yes)
        container.enrollment_service.forget_name_or_object(thing)
        print(f"Forgot {thing}.")
        return
    if source and not (start or end):
        description = f"everything from {source!r}"
        _confirm_erasure(
            lambda: f"Forget {description}? {_describe_range(container.erasure, -math.inf, math.inf, source)}", yes
        )
        event_count = container.erasure.erase_source(source)
    else:
        first, last = container.app_context.parse_open_range(start, end, source)
        span = f"from {format_iso(first) if start else 'the beginning'} to {format_iso(last) if end else 'the end'}"
        description = f"what {source or 'every source'} saw {span}"
        _confirm_erasure(
            lambda: f"Forget {description}? {_describe_range(container.erasure, first, last, source)}", yes
        )
        event_count = container.erasure.erase_range(first, last, source)
    noun = "event" if event_count == 1 else "events"
    print(f"Forgot {event_count} {noun}, with the video, pictures and text: {description}.")


def back_up_data(
    directory: Annotated[Path, typer.Argument(help="A new or empty directory.")],
    video: Annotated[bool, typer.Option(help="Copy the recordings and uploads as well as the log.")] = True,
) -> None:
    """Copy the memory to a directory, even while Argus runs."""
    from argus_live.maintenance.backup import create_backup

    create_backup(create_container().app_context, directory, video=video)
    print(f"Backed up to {directory}.")


def restore_backup(directory: Annotated[Path, typer.Argument(help="A directory that `argus backup` made.")]) -> None:
    """Put a backup into an empty data directory."""
    from argus_live.maintenance import backup
    from argus_live.settings.loader import load_settings

    settings = load_settings()
    notices = backup.restore(directory, settings)
    print(f"Restored to {settings.data}.", *notices, sep="\n")


def run_checks(
    download: Annotated[
        bool, typer.Option("--download", help="First fetch every model that the settings need.")
    ] = False,
    find_cameras: Annotated[
        bool, typer.Option("--find-cameras", help="Instead, list the webcams and search the network for ONVIF cameras.")
    ] = False,
    onvif: Annotated[
        str | None, typer.Option(metavar="HOST", help="Instead, ask for this camera's login and check its streams.")
    ] = None,
) -> None:
    """Check the cameras, models, providers and disk."""
    from rich.console import Console
    from rich.text import Text

    from argus_live.app import camera_search
    from argus_live.app.diagnostics import run_diagnostics
    from argus_live.settings.loader import load_settings

    if onvif is not None:
        login = typer.prompt("User name", "admin"), typer.prompt("Password", "", hide_input=True, show_default=False)
        checks = camera_search.check_onvif_camera(onvif, *login)
    else:
        checks = camera_search.find_cameras() if find_cameras else run_diagnostics(load_settings(), download=download)
    console, failed = Console(soft_wrap=True), False
    for check in checks:
        console.print(
            Text.assemble(
                (f"{check.status:<6}", STATUS_COLORS[check.status]), (f"{check.subject:<14} ", "bold"), check.text
            )
        )
        failed |= check.status == "fail"
    if failed:
        raise ArgusError("Some checks failed. Each line marked `fail` says what to do.")


def _describe_range(erasure: "ErasureService", start: float, end: float, source: str | None) -> str:
    from argus_live.core.time.formatter import describe_duration

    preview = erasure.preview_range(start, end, source)
    return f"Events: {preview.event_count:,}. Video: {describe_duration(preview.video_seconds)}."


def _describe_object(erasure: "ErasureService", name_or_id: str) -> str:
    if not name_or_id.isdecimal():
        return "Its examples are deleted, and its events stay."
    return f"Events: {erasure.count_object_events(int(name_or_id)):,}."


def _confirm_erasure(build_question: Callable[[], str], yes: bool) -> None:
    """Prompts only if stdin is a terminal, so that scripts do not block."""
    if not yes and sys.stdin.isatty():
        typer.confirm(f"{build_question()} This cannot be undone.", abort=True)
