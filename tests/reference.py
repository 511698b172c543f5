"""The manual's tables of settings, commands and messages. `python -m tests.reference` regenerates them."""

import json
import re
from pathlib import Path
from typing import Literal, get_args, get_origin

import typer
from pydantic import BaseModel

from argus_live.cli.main import app
from argus_live.settings import Settings

DOCS = Path(__file__).parents[1] / "docs"
ARGUS = typer.main.get_command(app)
BOUNDS = {"gt": "over", "ge": "from", "lt": "under", "le": "to"}


def iter_settings(model=Settings, prefix=""):
    """Each setting's dotted name and field."""
    for name, field in model.model_fields.items():
        annotation, path = field.annotation, prefix + name
        if get_origin(annotation) is dict and is_group(get_args(annotation)[1]):
            yield from iter_settings(get_args(annotation)[1], f"{path}.NAME.")
        elif is_group(annotation):
            yield from iter_settings(annotation, f"{path}.")
        else:
            yield path, field


def is_group(annotation):
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def format_setting_row(name, field):
    if field.is_required():
        default = "required"
    elif isinstance(field.default, Path):
        default = "see above"
    else:
        default = "" if field.default in (None, {}, []) else f"`{json.dumps(field.default)}`"
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    bounds = [
        f"{word} {getattr(rule, key):g}"
        for key, word in BOUNDS.items()
        for rule in field.metadata
        if hasattr(rule, key)
    ]
    allowed = ", ".join(f"`{choice}`" for choice in choices) or " ".join(bounds)
    return f"| `{name}` | {default} | {allowed} | {' '.join(field.description.split())} |\n"


def iter_commands(command=ARGUS, name="argus"):
    yield name, command
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from iter_commands(subcommand, f"{name} {word}")


def format_command_section(name, command):
    help_records = (parameter.get_help_record(typer.Context(command)) for parameter in command.params)
    cells = (
        (re.sub(r" <(list\[\w+\]|str|int|path)>$", "", escape_cell(usage)), escape_cell(text))
        for usage, text in filter(None, help_records)
    )
    rows = "".join(f"| `{usage}` | {description} |\n" for usage, description in cells)
    return f"\n### {name}\n\n{command.help}\n" + (rows and f"\n| Takes | Meaning |\n|---|---|\n{rows}")


def escape_cell(cell):
    return " ".join(cell.split()).replace("|", "\\|")


def list_messages():
    """The first cell of each row under a page's "Messages", with a link to there, in the order of its first word."""
    rows = []
    for page in sorted(DOCS.glob("*.md")):
        text = page.read_text(encoding="utf-8")
        table = text.partition("\n## Messages\n")[2].partition("\n## ")[0]
        link = f"[{text.splitlines()[0].removeprefix('# ')}]({page.name}#messages)"
        rows += [(message, link) for message in re.findall(r"^\| (.+?) \| ", table, re.M) if message != "Message"]
    return sorted(rows, key=lambda row: re.sub(r"^\W+", "", row[0]).casefold())


def replace_section(page, heading, text):
    before, _, _ = (DOCS / page).read_text(encoding="utf-8").partition(heading)
    (DOCS / page).write_text(before + heading + text, encoding="utf-8")


if __name__ == "__main__":
    rows = "".join(format_setting_row(*item) for item in iter_settings())
    replace_section(
        "settings.md", "## Every setting\n", f"\n| Setting | Default | Allowed | Meaning |\n|---|---|---|---|\n{rows}"
    )
    replace_section(
        "commands.md", "## Every command\n", "".join(format_command_section(*item) for item in iter_commands())
    )
    rows = "".join(f"| {message} | {link} |\n" for message, link in list_messages())
    replace_section(
        "troubleshooting.md", "## Every message\n", f"\n| Message | Cause and remedy in |\n|---|---|\n{rows}"
    )
