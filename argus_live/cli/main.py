"""The `argus` entry point: registers the commands, and prints a failure as one line."""

import io
import os
import sys
from collections.abc import Callable
from typing import Annotated, NoReturn

import typer

from argus_live.cli import frames, index, maintenance, mcp, query, run, states, teach, watch
from argus_live.core.redaction import redact_secrets
from memory.errors import ArgusError
from processors.environment import configure_environment

app = typer.Typer(
    name="argus",
    help="A camera with a memory: ask it where your keys are.",
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

COMMANDS: dict[str, Callable[..., None]] = {
    "run": run.run_cameras,
    "demo": run.run_demo,
    "ask": query.ask_question,
    "events": query.list_events,
    "objects": query.list_objects,
    "teach": teach.teach_photos,
    "watch": watch.edit_watches,
    "alerts": watch.list_alerts,
    "index": index.index_videos,
    "videos": index.list_videos,
    "relink": index.relink_video,
    "frames": frames.save_frames,
    "forget": maintenance.erase_data,
    "backup": maintenance.back_up_data,
    "restore": maintenance.restore_backup,
    "doctor": maintenance.run_checks,
    "mcp": mcp.serve_mcp,
}
for name, command in COMMANDS.items():
    app.command(name)(command)
app.add_typer(teach.things, name="things", no_args_is_help=False)
app.add_typer(states.app, name="states", no_args_is_help=False)


@app.callback(invoke_without_command=True)
def _handle_global_options(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    if version:
        from importlib import metadata

        print(f"Argus Live {metadata.version('argus-live')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main() -> None:
    configure_environment()
    # Every file that Argus writes is private.
    os.umask(0o077)
    # A Windows pipe or the C locale cannot encode most names.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        sys.exit(app(prog_name="argus", standalone_mode=False))
    except ArgusError as error:
        _exit_with_error(str(error))
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        _exit_with_error(
            f"{error.format_message()} See `{context.command_path if context else 'argus'} --help`.", error.exit_code
        )
    except typer.Abort:
        _exit_with_error("Nothing was changed.")
    except OSError as error:
        if not error.strerror:
            raise
        _exit_with_error(
            f"{error.filename or 'Argus'}: {error.strerror}. Check the path, its permissions and the free space."
        )


def _exit_with_error(message: str, status: int = 1) -> NoReturn:
    print(*redact_secrets(message, sys.argv[1:]).split(), file=sys.stderr)
    sys.exit(status)
