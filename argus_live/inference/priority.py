"""Lowers the scheduling priority of indexing below that of live cameras and voice."""

import os
import sys
from contextlib import suppress

import psutil

from argus_live.core.context import AppContext

NICENESS = 15
"""Against a busy camera, the scheduler gives indexing about a tenth of a core."""


def has_cameras(app_context: AppContext) -> bool:
    """Whether any source is live."""
    return any(source.live for source in app_context.sources.list_all())


def lower_thread_priority(increment: int = NICENESS) -> None:
    """Only Linux gives each thread its own priority."""
    if sys.platform == "linux":
        os.nice(increment)


def lower_process_priority() -> None:
    """Lower this process's priority permanently."""
    process = psutil.Process()
    if sys.platform == "win32":
        process.nice(psutil.IDLE_PRIORITY_CLASS)
        return
    # Only Linux gives each thread its own priority. A thread may have ended, or be lower already.
    for task_id in [thread.id for thread in process.threads()] if sys.platform == "linux" else [process.pid]:
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, task_id, max(os.getpriority(os.PRIO_PROCESS, task_id), NICENESS))
