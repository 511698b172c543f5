"""What a change of settings would discard, in sentences for the user."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

from argus_live.settings import Settings
from argus_live.settings.loader import SECRETS, apply_changes
from argus_live.settings.polygons import POLYGON_SECTIONS
from argus_live.settings.validation import Tree, find_key, list_leaf_paths


def describe_losses(current: Settings, changes: Tree, used_gb: float) -> list[str]:
    """`changes` are canonical, and are validated but not applied. `used_gb` is the size of video and pictures."""
    requested_paths = set(list_leaf_paths(changes))
    updated = apply_changes(current, changes)
    losses = [*_describe_storage_losses(current, updated, changes, used_gb)]
    for path in list_leaf_paths(changes):
        if path not in requested_paths and path[-1] in SECRETS:
            losses.append(f"The saved {'.'.join(path)} is removed, as it is never sent to another host.")
    before, after = current.model_dump(), updated.model_dump()
    for section, noun in POLYGON_SECTIONS.items():
        for path in list_leaf_paths(before.get(section, {})):
            if (points := _get_value(after[section], path)) != _get_value(before[section], path):
                losses.append(f"The {noun} “{path[1]}” of {path[0]} is {'replaced' if points else 'deleted'}.")
    return losses


def _describe_storage_losses(current: Settings, updated: Settings, changes: Tree, used_gb: float) -> Iterator[str]:
    old_cap, new_cap = current.storage.max_gb, updated.storage.max_gb
    if new_cap != old_cap and changes.get("storage", {}).get("max_gb") is None:
        yield f"A blank cap is not unlimited: it goes from {old_cap:g} GB to the default of {new_cap:g} GB."
    if new_cap < min(old_cap, used_gb):
        excess_gb = used_gb - new_cap
        size = f"{excess_gb:.1f} GB" if excess_gb >= 1 else f"{excess_gb * 1000:.3g} MB"
        yield f"About {size} of video and pictures is deleted, to fit a cap of {new_cap:g} GB."


def _get_value(tree: Tree, path: tuple[str, ...]) -> Any:
    return reduce(lambda table, name: table.get(find_key(table, name), {}), path, tree)
