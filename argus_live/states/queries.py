"""Reading state regions: the value at a timestamp, the changes, and the time spent in a value. No model is loaded."""

import math
from dataclasses import dataclass

from argus_live.core.context import AppContext
from argus_live.queries.entity_resolver import Vocabulary, fold_text
from memory.geometry import Box
from memory.models import Source, State
from memory.repositories.states import StateRegion, StateRepository
from memory.repositories.statistics import StatisticsRepository

MIN_REPORTED_GAP_S = 30.0


@dataclass(frozen=True, slots=True)
class StateStatus:
    region: StateRegion
    value: str | None
    """None if the region is unknown or unwatched."""
    last_value: str | None
    since: float | None
    """When the region took `last_value`, or was first seen with it."""
    unwatched_since: float | None


@dataclass(frozen=True, slots=True)
class StatePeriod:
    start: float
    end: float
    is_ongoing: bool
    unwatched_s: float
    """The part of it in which the source was not watched."""

    @property
    def watched_s(self) -> float:
        return self.end - self.start - self.unwatched_s


class StateQueries:
    def __init__(self, app_context: AppContext) -> None:
        self._app_context = app_context
        self._repository, self._statistics = (
            StateRepository(app_context.database),
            StatisticsRepository(app_context.database),
        )

    def list_regions(self) -> list[StateRegion]:
        return self._repository.list_regions()

    def list_statuses(self, as_of: float) -> list[StateStatus]:
        return [self.get_status(region, as_of) for region in self.list_regions()]

    def get_status(self, region: StateRegion, as_of: float) -> StateStatus:
        known = self._repository.get_known_reading(region.id, as_of)
        unwatched_since = self._app_context.event_log.get_unwatched_start(region.source, as_of)
        readings = self._repository.list_readings(region.id, as_of, as_of) if unwatched_since is None else []
        value = readings[0].value if readings else None
        return StateStatus(
            region, value, known.value if known else None, known.time if known else None, unwatched_since
        )

    def list_change_times(self, region: StateRegion, value: str | None, start: float, end: float) -> list[float]:
        return self._repository.list_change_times(region.id, value, start, end)

    def count_changes(self, region: StateRegion) -> int:
        return len(self.list_change_times(region, None, 0, math.inf))

    def list_periods(self, region: StateRegion, value: str, start: float, end: float) -> list[StatePeriod]:
        """Return the parts of the range in which the region had `value`. An unknown reading does not end one."""
        previous = self._repository.get_known_reading(region.id, start)
        readings = [*([previous] if previous else []), *self._repository.list_readings(region.id, start, end)]
        periods, start_time = [], None
        for reading in readings:
            if reading.value == value and start_time is None:
                start_time = max(reading.time, start)
            elif reading.value not in (None, value) and start_time is not None:
                periods.append(self._build_period(region, start_time, reading.time, is_ongoing=False))
                start_time = None
        if start_time is not None:
            unwatched_since = self._app_context.event_log.get_unwatched_start(region.source, end)
            last = max(start_time, min(end, unwatched_since or math.inf))
            periods.append(self._build_period(region, start_time, last, is_ongoing=unwatched_since is None))
        return periods

    def measure_unwatched_s(self, region: StateRegion, start: float, end: float) -> float:
        """Return the seconds of the range that were not watched, or that precede the region's first reading."""
        first = self._repository.get_first_reading_time(region.id)
        first = end if first is None else min(max(first, start), end)
        gaps = [(start, first), *self._statistics.list_unwatched_ranges(region.source, first, end)]
        return sum(last - start_time for start_time, last in gaps if last - start_time >= MIN_REPORTED_GAP_S)

    def _build_period(self, region: StateRegion, start: float, end: float, *, is_ongoing: bool) -> StatePeriod:
        return StatePeriod(start, end, is_ongoing, self.measure_unwatched_s(region, start, end))

    def get_source(self, region: StateRegion) -> Source:
        return self._app_context.sources.require(region.source)

    def suggest_region(self, name: str, as_of: float) -> tuple[str, Box] | None:
        """Return the source and bounds of the zone called `name`, else those of the only such object in view."""
        for source in self._app_context.sources.list_all():
            for zone in self._app_context.get_zones(source.name):
                if fold_text(zone.name) == fold_text(name):
                    xs, ys = zip(*zone.points, strict=True)
                    return source.name, Box(min(xs), min(ys), max(xs), max(ys))
        entity = Vocabulary(self._app_context).resolve(name)
        present = self._app_context.event_log.list_present_objects(as_of, entity.object_filter)
        objects = [obj for obj in present if obj.state is not State.UNWATCHED]
        return (objects[0].source, objects[0].box) if len(objects) == 1 and not entity.is_mover else None
