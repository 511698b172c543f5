"""Reading settings from flags, variables and the TOML file, and saving changes to that file."""

import os
import re
import tomllib
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from difflib import get_close_matches
from functools import reduce
from pathlib import Path
from typing import Any

from platformdirs import user_config_path
from pydantic import SecretStr, ValidationError
from pydantic_core import to_jsonable_python
from pydantic_settings import EnvSettingsSource, SettingsError

from argus_live.settings import Settings
from argus_live.settings.polygons import normalize_polygon_names
from argus_live.settings.private_file import write_private
from argus_live.settings.validation import (
    Tree,
    UnknownSettingError,
    canonicalize,
    find_key,
    format_variable_name,
    list_leaf_paths,
)
from memory.errors import ArgusError

ADDRESS_KEYS = ("provider", "base_url", "host", "url", "source", "substream")
SECRETS = ("api_key", "password", "token")
"""In any group of settings, the secrets are sent to the addresses."""


def get_config_path() -> Path:
    """Return the path of the settings file, which may not exist."""
    configured = os.environ.get("ARGUS_CONFIG")
    return (
        Path(configured).expanduser() if configured else user_config_path("argus-live", appauthor=False) / "argus.toml"
    )


def load_settings(**flags: object) -> Settings:
    """Merge the file, `ARGUS_*` variables and `flags`, in rising precedence.

    `flags` are nested like the file; None is unset.
    """
    _check_variables()
    overrides = _merge_trees({}, canonicalize(flags, Settings))
    return _validate_tree(
        _merge_trees(_merge_trees(_read_config_file(get_config_path()), _read_environment()), overrides)
    )


def apply_changes(current: Settings, changes: Tree) -> Settings:
    """Validate canonical `changes` on top of `current`, after adding to them the secrets that a new host deletes."""
    normalize_polygon_names(changes)
    _drop_secrets_of_old_hosts(current.model_dump(), changes)
    return _validate_tree(_merge_trees(current.model_dump(exclude_unset=True), changes))


def save_changes(current: Settings, changes: Tree) -> Settings:
    """Apply `changes` and write them to the file, keeping its comments."""
    settings = apply_changes(current, changes)
    _save_config_file(get_config_path(), changes)
    return settings


def _drop_secrets_of_old_hosts(current: Tree, changes: Tree) -> None:
    """Keys are write-only: whoever can change an address must not get the stored key sent there."""
    for name, changed in changes.items():
        group = current.get(find_key(current, name))
        if isinstance(changed, dict) and isinstance(group, dict):
            _drop_secrets_of_old_hosts(group, changed)
    if not _list_hosts(current | changes) <= _list_hosts(current):
        changes.update({name: None for name in SECRETS if isinstance(current.get(name), SecretStr)} | changes)


def _list_hosts(group: Tree) -> set[str]:
    """An unset `base_url` counts as a host: the provider's default."""
    configured = [
        _to_plain_value(group[name])
        for name in ADDRESS_KEYS
        if group.get(name) or (name == "base_url" and name in group)
    ]
    return {re.sub(r"^(\w+://)(?:[^/?#]*@)?([^/?#]*).*", r"\1\2", str(address)) for address in configured}


def _validate_tree(tree: Tree) -> Settings:
    # The variables are in the tree already. No name can begin with "=", so they are not read a second time.
    arguments: Tree = tree | {"_env_prefix": "="}
    try:
        return Settings(**arguments)
    except ValidationError as error:
        # Pydantic's own text repeats the value, which may be a secret.
        first_error = error.errors()[0]
        name = ".".join(map(str, first_error["loc"]))
        reason = first_error["msg"].removeprefix("Value error, ").rstrip(".")
        if first_error["type"] == "string_pattern_mismatch":
            reason = "it has a character or a form that is not allowed there"
        raise ArgusError(f"The setting {name!r} is not valid: {reason}. See docs/settings.md.") from None


def _merge_trees(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Tree:
    merged = dict(base)
    for name, value in _sort_deletions_first(changes):
        key = find_key(merged, name)
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, Mapping):
            child = merged.get(key)
            merged[key] = _merge_trees(child if isinstance(child, Mapping) else {}, value)
        else:
            merged[key] = value
    return merged


def _sort_deletions_first(changes: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """Order deletions first, so that renaming `door` to `Door` does not delete the new key."""
    return sorted(changes.items(), key=lambda change: change[1] is not None)


def _check_variables() -> None:
    for name in os.environ:
        if not name.startswith("ARGUS_") or name == "ARGUS_CONFIG":
            continue
        path = name.removeprefix("ARGUS_").lower().split("__")
        nested: object = ""
        try:
            canonicalize(reduce(lambda inner, key: {key: inner}, reversed(path), nested), Settings)
        except UnknownSettingError as error:
            valid_names = [
                format_variable_name(leaf) for leaf in list_leaf_paths(Settings.model_construct().model_dump())
            ]
            inner = (
                [format_variable_name(error.suggested_path)]
                if error.suggested_path and len(error.path) == len(path) > 1
                else []
            )
            suggestions = inner or get_close_matches(name, [*valid_names, "ARGUS_CONFIG"], n=1, cutoff=0.8)
            remedy = f"Did you mean {suggestions[0]}?" if suggestions else "Unset it, or see docs/settings.md."
            raise ArgusError(f"The variable {name} is not a setting. {remedy}") from None


def _read_environment() -> Tree:
    try:
        tree: Tree = canonicalize(EnvSettingsSource(Settings)(), Settings)
    except SettingsError:
        raise ArgusError(
            "An ARGUS_ variable names a whole group of settings. Name one, as in ARGUS_LLM__MODEL."
        ) from None
    return tree


def _read_config_file(path: Path) -> Tree:
    try:
        tree: Tree = canonicalize(tomllib.loads(_read_text(path)), Settings)
    except tomllib.TOMLDecodeError as error:
        raise ArgusError(
            f"{path} is not valid TOML: {error}. "
            "Put text and names with accents or spaces in quotes, and Windows paths in single quotes."
        ) from None
    except UnknownSettingError as error:
        raise ArgusError(f"{path}: {error}") from None
    _restrict_permissions(path, tree)
    return tree


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise ArgusError(f"Could not read the settings in {path} ({error.strerror}). Check ARGUS_CONFIG.") from None
    except UnicodeDecodeError:
        raise ArgusError(f"{path} is not saved as UTF-8, which TOML must be. Save it again as UTF-8.") from None


def _restrict_permissions(path: Path, tree: Tree) -> None:
    """Restrict the file's mode if it holds a secret or a URL, since editors create world-readable files."""
    if any(leaf[-1] in (*SECRETS, "url", "source", "substream") for leaf in list_leaf_paths(tree)):
        with suppress(OSError):
            if (mode := path.stat().st_mode) & 0o077:
                path.chmod(mode & 0o700)


def _save_config_file(path: Path, changes: Tree) -> None:
    """Replace the file atomically with mode 0600, as it may hold keys."""
    import tomlkit

    _read_config_file(path)
    document = tomlkit.parse(_read_text(path))
    _edit_table(document, changes)
    path = path.resolve()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(path, tomlkit.dumps(document).encode())
    except OSError as error:
        raise ArgusError(
            f"Could not save the settings to {path} ({error.strerror}). Set ARGUS_CONFIG to a file that you can write."
        ) from None


def _edit_table(table: MutableMapping[str, Any], changes: Mapping[str, Any]) -> None:
    for name, value in _sort_deletions_first(changes):
        key = find_key(table, name)
        if value is None:
            table.pop(key, None)
        elif isinstance(value, Mapping) and isinstance(table.get(key), MutableMapping):
            _edit_table(table[key], value)
        else:
            table[key] = _to_plain_value(value)


def _to_plain_value(value: object) -> object:
    if isinstance(value, Mapping):
        return {name: _to_plain_value(item) for name, item in value.items() if item is not None}
    return value.get_secret_value() if isinstance(value, SecretStr) else to_jsonable_python(value)
