"""Keeping the log's zones equal to the zones as they are now drawn."""

import math
import time

from argus_live.core.context import AppContext
from memory.repositories.zone_assignments import ZoneAssignmentRepository


def apply_zones(app_context: AppContext, timeout_s: float = math.inf) -> None:
    """Update each source whose zones changed, newest events first. After `timeout_s`, a later call continues."""
    repository, deadline = ZoneAssignmentRepository(app_context.database), time.monotonic() + timeout_s
    pending = [source.name for source in app_context.sources.list_all()]
    while pending := [name for name in pending if repository.update_batch(name, app_context.get_zones(name))]:
        if time.monotonic() > deadline:
            return
