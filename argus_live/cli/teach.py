"""`argus teach` and `argus things`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from argus_live.cli.context import create_container

Name = Annotated[str, typer.Argument(metavar="NAME", help='What you call it, such as "keys" or "car keys".')]
ObjectId = Annotated[int, typer.Argument(metavar="ID", help="An id from `argus objects`.")]

things = typer.Typer(help="List, name, correct and merge taught things.", no_args_is_help=True)


def teach_photos(
    name: Name,
    photos: Annotated[list[Path], typer.Argument(metavar="PHOTO...", help="Photos with the thing in the middle.")],
) -> None:
    """Learn a thing from photos, and find it in all that has been seen."""
    print(create_container().enrollment_service.teach(name, photos).text)


@things.command("list")
def list_names() -> None:
    """Print each taught name, with its other names."""
    from argus_live.queries.names import group_aliases

    for name, aliases in group_aliases(create_container().app_context).items():
        print(f"{name} ({', '.join(aliases)})" if aliases else name)


@things.command("confirm")
def confirm_name(name: Name, object_id: ObjectId) -> None:
    """Say that an object is NAME."""
    print(create_container().enrollment_service.teach_object(name, object_id).text)


@things.command("correct")
def correct_name(name: Name, object_id: ObjectId) -> None:
    """Say that an object is not NAME."""
    create_container().enrollment_service.correct(name, object_id)


@things.command("rename")
def rename_object(name: Name, new: Annotated[str, typer.Argument(metavar="NEW")]) -> None:
    """Change a thing's name, in the past too."""
    create_container().enrollment_service.rename(name, new)


@things.command("alias")
def add_alias(name: Name, other: Annotated[str, typer.Argument(metavar="OTHER")]) -> None:
    """Give a thing another name that it also answers to."""
    create_container().enrollment_service.add_alias(name, other)


@things.command("merge")
def merge_objects(keep: ObjectId, other: ObjectId) -> None:
    """Join two objects that are one thing. The first keeps its id."""
    enrollment_service = create_container().enrollment_service
    if warning := enrollment_service.get_merge_warning(keep, other):
        print(warning, file=sys.stderr)
        if sys.stdin.isatty():
            typer.confirm("Merge them anyway?", abort=True)
    enrollment_service.merge(keep, other)
    print(f"Merged. To undo it: argus things unmerge {keep}")


@things.command("unmerge")
def undo_merge(object_id: ObjectId) -> None:
    """Undo the last merge into an object."""
    print(f"Object {create_container().enrollment_service.undo_merge(object_id)} is separate again.")
