"""Case-insensitive matching of setting names, and errors for unknown ones."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from memory.errors import ArgusError
from memory.names import find_name, fold_name

Tree = dict[str, Any]
"""Settings as nested tables, before they are validated."""


class UnknownSettingError(ArgusError):
    def __init__(self, path: tuple[str, ...], section: type[BaseModel]) -> None:
        self.path, name = path, path[-1].lower()
        # After a misspelling, the most common mistake is a key written above its [section].
        nested_matches = [
            (group, name) for group, subsection in _list_subsections(section).items() if name in subsection.model_fields
        ]
        close_matches = [(match,) for match in get_close_matches(name, list(section.model_fields), n=1)]
        suggestions = nested_matches or close_matches
        self.suggested_path = (*path[:-1], *suggestions[0]) if suggestions else None
        choices = " or ".join(".".join((*path[:-1], *child)) for child in suggestions)
        remedy = f"Did you mean {choices}?" if suggestions else "docs/settings.md lists them all."
        super().__init__(f"There is no setting {'.'.join(path)!r}. {remedy}")


def canonicalize(value: Any, annotation: Any, path: tuple[str, ...] = ()) -> Any:
    """Return `value` with setting names and choices in lower case. Camera and zone names are unchanged."""
    if isinstance(value, str):
        options = (annotation, *get_args(annotation))
        choices = [choice for option in options if get_origin(option) is Literal for choice in get_args(option)]
        return value.lower() if value.lower() in choices else value
    if not isinstance(value, Mapping):
        return value
    if get_origin(annotation) is dict:
        return {name: canonicalize(child, get_args(annotation)[1], (*path, name)) for name, child in value.items()}
    if not (section := _find_section_type(annotation)):
        return value
    tree = {}
    for raw_name, child in value.items():
        name = fold_name(raw_name)
        if name not in section.model_fields:
            raise UnknownSettingError((*path, raw_name), section)
        tree[name] = canonicalize(child, section.model_fields[name].annotation, (*path, name))
    return tree


def find_key(table: Mapping[str, object], name: str) -> str:
    """Return the existing key of `table` that matches `name`, else `name`."""
    existing = find_name(name, table)
    return name if existing is None else existing


def list_leaf_paths(tree: Mapping[str, object], path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for name, value in tree.items():
        yield from list_leaf_paths(value, (*path, name)) if isinstance(value, Mapping) else [(*path, name)]


def format_variable_name(path: Iterable[str]) -> str:
    """Return the name of the environment variable for a setting's `path`."""
    return "ARGUS_" + "__".join(path).upper()


def _find_section_type(annotation: Any) -> type[BaseModel] | None:
    options = (annotation, *get_args(annotation))
    return next((option for option in options if isinstance(option, type) and issubclass(option, BaseModel)), None)


def _list_subsections(section: type[BaseModel]) -> dict[str, type[BaseModel]]:
    annotations = {name: field.annotation for name, field in section.model_fields.items()}
    return {
        name: annotation
        for name, annotation in annotations.items()
        if isinstance(annotation, type) and issubclass(annotation, BaseModel)
    }
