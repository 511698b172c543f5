"""Changing settings at run time, and restarting the tasks that depend on them."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine, Mapping
from typing import TypeVar

from argus_live.core.context import AppContext
from argus_live.core.zone_updates import apply_zones
from argus_live.settings import Settings
from argus_live.settings.loader import apply_changes, save_changes
from argus_live.settings.validation import canonicalize, format_variable_name, list_leaf_paths

T = TypeVar("T")

_save_lock = threading.Lock()


def change_settings(app_context: AppContext, changes: Mapping[str, object]) -> Settings:
    """Apply and save nested `changes`. A value of None deletes its key; an invalid change has no effect."""
    tree = canonicalize(changes, Settings)
    with _save_lock:
        update_settings = apply_changes if app_context.is_sample else save_changes
        settings = app_context.settings = update_settings(app_context.settings, tree)
    for path in list_leaf_paths(tree):
        if os.environ.get(format_variable_name(path)):
            app_context.publish_notice(
                f"{format_variable_name(path)} is set, and will override this change at the next start."
            )
    app_context.settings_changed.send(settings)
    if "zones" in tree:
        apply_zones(app_context)
    return settings


async def restart_on_change(
    app_context: AppContext, group: Callable[[Settings], T], job: Callable[[T], Coroutine[None, None, None]]
) -> None:
    """Run `job` on one settings `group` until cancelled, and restart it whenever that group changes."""
    with app_context.settings_changed.queue() as changes:
        while True:
            settings = group(app_context.settings)
            async with asyncio.TaskGroup() as tasks:
                running = tasks.create_task(job(settings))
                while group(await changes.get()) == settings:
                    pass
                running.cancel()
