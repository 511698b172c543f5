"""Where an object usually rests."""

from dataclasses import dataclass

from argus_live.core.context import AppContext
from argus_live.queries.spatial import NEAR_GAP, measure_gap
from memory.models import Event
from memory.repositories.events import ARRIVALS

MAX_PLACEMENTS = 100
"""The number of most recent placements that make up a habit."""

MIN_PLACEMENTS = 3
"""A position used less often than this is no habit."""


@dataclass(frozen=True, slots=True)
class UsualLocation:
    placement: Event
    """The latest placement at that position."""
    count: int
    total: int


def find_usual_location(app_context: AppContext, object_ids: list[int], until: float) -> UsualLocation | None:
    """Return the position at which the objects were put down most often, if it accounts for a third of the times."""
    placements = [
        event
        for object_id in object_ids
        for event in app_context.event_log.list_events(
            object_id=object_id, kinds=ARRIVALS, until=until, newest_first=True, limit=MAX_PLACEMENTS
        )
    ]
    clusters: list[list[Event]] = []
    for event in sorted(placements, key=lambda event: -event.time)[:MAX_PLACEMENTS]:
        cluster = next((cluster for cluster in clusters if _is_same_position(cluster[0], event)), None)
        if cluster is None:
            clusters.append([event])
        else:
            cluster.append(event)
    total, largest = sum(map(len, clusters)), max(clusters, key=len, default=[])
    return UsualLocation(largest[0], len(largest), total) if len(largest) >= max(MIN_PLACEMENTS, total / 3) else None


def _is_same_position(first: Event, second: Event) -> bool:
    if first.source != second.source or first.box is None or second.box is None:
        return False
    return measure_gap(first.box, second.box) <= NEAR_GAP
