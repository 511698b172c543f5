"""Comparing the number of objects or visits at two times."""

from dataclasses import dataclass

from argus_live.core.context import AppContext
from argus_live.queries.entity_resolver import Entity
from argus_live.queries.models import Truth
from argus_live.queries.objects import list_countable_objects
from argus_live.queries.scope import Scope, is_fully_watched, is_watched_at_instant, measure_watched_time
from argus_live.queries.visits import list_stays
from memory.models import State


@dataclass(frozen=True, slots=True)
class CountComparison:
    count: int | None
    """None if that time was not watched at all."""
    baseline_count: int | None
    is_instant: bool
    is_fully_watched: bool

    def evaluate(self, direction: int) -> Truth:
        """Whether `count` is greater (`direction` 1) or less (-1) than `baseline_count`."""
        if not (direction and self.is_fully_watched) or self.count is None or self.baseline_count is None:
            return Truth.UNKNOWN
        return Truth.TRUE if (self.count - self.baseline_count) * direction > 0 else Truth.FALSE


def compare_counts(app_context: AppContext, entity: Entity, scope: Scope, baseline: Scope) -> CountComparison | None:
    """Compare visits over two ranges, or objects at two instants. None if neither time has any."""
    is_instant = not entity.is_mover or bool(baseline.time_range and baseline.time_range.instant is not None)

    def count_in_scope(scope: Scope) -> int | None:
        if not is_instant:
            return len(list_stays(app_context, entity, scope)) if measure_watched_time(app_context, scope)[0] else None
        present = list_countable_objects(app_context, entity, scope.instant)
        matches = [obj for obj in present if obj.source in scope.source_names and obj.state is not State.UNWATCHED]
        return len(matches) if is_watched_at_instant(app_context, scope) else None

    counts = count_in_scope(scope), count_in_scope(baseline)
    if counts == (0, 0) and not entity.is_mover:
        return None
    return CountComparison(
        *counts, is_instant, is_instant or all(is_fully_watched(app_context, item) for item in (scope, baseline))
    )
