"""Statistics over the stays of people, animals and vehicles."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from time import localtime

from argus_live.core.context import AppContext
from argus_live.core.time.time_range import HOUR
from argus_live.queries.entity_resolver import Entity
from argus_live.queries.reliability import MIN_CERTAIN_DETECTOR_SCORE, MIN_PLAUSIBLE_DETECTOR_SCORE
from argus_live.queries.scope import Scope, measure_union
from memory.labels import MOVERS
from memory.models import EventType
from memory.repositories.statistics import StatisticsRepository, Stay

MIN_OVERLAP_S = 1.0
"""Tracks that overlap for less than this may be one person handed from one track to the next."""

MIN_DISTINCT_STAY_S = 5.0
"""A shorter stay may be a fragment of another."""

MAX_ARTIFACT_S = 3.0
"""A shorter stay within another is most often a duplicate track, and a shorter absence a lost one."""

MAX_FRAGMENT_GAP_S = 15.0
"""The detector loses an animal for up to this long when it curls up or someone passes in front of it."""

MAX_OCCLUSIONS_CHECKED = 10

MIN_CROWD_SIZE = 5
"""With this many in view they occlude each other, and tracks break often enough to inflate a count."""


@dataclass(frozen=True, slots=True)
class Peak:
    count: int
    time: float
    source: str


@dataclass(frozen=True, slots=True)
class HourlyCount:
    start: float
    """The start of a local clock hour."""
    count: int


@dataclass(frozen=True, slots=True)
class VisitStatistics:
    """Someone who comes twice, or passes two cameras, makes two visits."""

    visit_count: int
    total_s: float
    """The time in which at least one was in view."""
    average_s: float
    longest: Stay
    shortest: Stay
    longest_gap_s: float
    """The longest time between two visits."""
    peak: Peak
    """The most that were in one source's view at once."""
    min_peak_count: int
    busiest_hour: HourlyCount


def list_stays(app_context: AppContext, entity: Entity, scope: Scope) -> list[Stay]:
    """Return the stays in `scope`, ordered by start, without duplicate tracks and with an animal's tracks joined."""
    stays, _ = _partition_artifacts(app_context, entity, scope)
    if not entity.is_animal:
        return stays
    source_starts = {source.name: source.started for source in scope.sources}
    return [
        replace(stay, has_arrival=stay.has_arrival and stay.start - source_starts[stay.source] > MAX_FRAGMENT_GAP_S)
        for stay in _join_fragments(stays)
    ]


def list_track_artifacts(app_context: AppContext, entity: Entity, scope: Scope) -> list[Stay]:
    """Return the duplicate tracks that `list_stays` omits and the gaps that it closes. Any of them may yet be real."""
    return _partition_artifacts(app_context, entity, scope)[1]


def _partition_artifacts(app_context: AppContext, entity: Entity, scope: Scope) -> tuple[list[Stay], list[Stay]]:
    logged = StatisticsRepository(app_context.database).list_stays(
        entity.object_filter, scope.start, scope.end, scope.source_names
    )
    if not entity.is_mover:
        return logged, []
    stays: list[Stay] = []
    artifacts: list[Stay] = []
    occupied_until: dict[str, float] = {}
    last_indexes: dict[int, int] = {}
    for stay in logged:
        other_end, index = occupied_until.get(stay.source, stay.start - 1), last_indexes.get(stay.object)
        is_brief = stay.has_arrival and stay.has_departure and stay.duration_s < MAX_ARTIFACT_S
        is_weak = stay.confidence < MIN_PLAUSIBLE_DETECTOR_SCORE
        if index is not None and stay.start - stays[index].end < MAX_ARTIFACT_S:
            artifacts.append(replace(stay, start=stays[index].end, end=stay.start))
            stays[index] = replace(stays[index], end=stay.end, has_departure=stay.has_departure)
        elif (is_brief and stay.end <= other_end) or (is_weak and stay.start <= other_end):
            artifacts.append(stay)
        else:
            last_indexes[stay.object] = len(stays)
            stays.append(stay)
        occupied_until[stay.source] = max(other_end, stay.end)
    return stays, artifacts


def _join_fragments(stays: list[Stay]) -> list[Stay]:
    """Join the stays of one source that are at most `MAX_FRAGMENT_GAP_S` apart, unless they overlap for long."""
    joined: list[Stay] = []
    for stay in stays:
        index = next((item for item in reversed(range(len(joined))) if _is_fragment_of(stay, joined[item])), None)
        if index is None:
            joined.append(stay)
        else:
            first, last = joined[index], max(joined[index], stay, key=lambda stay: stay.end)
            confidence = max(stay.confidence, first.confidence)
            joined[index] = replace(first, end=last.end, has_departure=last.has_departure, confidence=confidence)
    return joined


def _is_fragment_of(stay: Stay, earlier: Stay) -> bool:
    overlap_s = min(stay.end, earlier.end) - stay.start
    return stay.source == earlier.source and -MAX_FRAGMENT_GAP_S <= overlap_s < MIN_DISTINCT_STAY_S


def compute_visit_statistics(stays: Sequence[Stay]) -> VisitStatistics | None:
    """Return None if `stays` is empty."""
    if not stays:
        return None
    hours = Counter(get_hour_start(stay.start) for stay in stays)
    return VisitStatistics(
        len(stays),
        measure_union((stay.start, stay.end) for stay in stays),
        sum(stay.duration_s for stay in stays) / len(stays),
        max(stays, key=lambda stay: stay.duration_s),
        min(stays, key=lambda stay: stay.duration_s),
        measure_longest_gap(stays),
        find_peak(stays),
        bound_peak_count(stays),
        HourlyCount(*hours.most_common(1)[0]),
    )


def find_peak(stays: Sequence[Stay]) -> Peak:
    """Return the first time at which one source had the most of the non-empty `stays` in view."""
    lasting = [stay for stay in stays if stay.duration_s > MIN_OVERLAP_S]
    steps = [(stay.start + MIN_OVERLAP_S, 1, stay.source) for stay in lasting]
    steps += [(stay.end, -1, stay.source) for stay in lasting]
    peak, occupancy = Peak(1, stays[0].start, stays[0].source), Counter[str]()
    for time, step, source in sorted(steps):
        occupancy[source] += step
        if occupancy[source] > peak.count:
            peak = Peak(occupancy[source], time, source)
    return peak


def bound_peak_count(stays: Sequence[Stay]) -> int:
    """Return a lower bound on the peak of the non-empty `stays`, without the tracks that may be duplicates."""
    certain = [stay for stay in stays if stay.confidence >= MIN_CERTAIN_DETECTOR_SCORE]
    return find_peak(certain).count if certain else 1


def has_untracked_motion(app_context: AppContext, scope: Scope) -> bool:
    """Whether an object was occluded in `scope` while no track was in view, as by someone whom the detector missed."""
    occlusions = app_context.event_log.list_events(
        since=scope.start, until=scope.end, source=scope.source_names, kinds=[EventType.HIDDEN], newest_first=True,
        limit=MAX_OCCLUSIONS_CHECKED,
    )  # fmt: skip
    statistics = StatisticsRepository(app_context.database)
    return any(
        not statistics.list_stays(MOVERS, event.time - MIN_OVERLAP_S, event.time + MIN_OVERLAP_S, [event.source])
        for event in occlusions
        if event.inside is None
    )


def is_crowded(stays: Sequence[Stay]) -> bool:
    return bool(stays) and find_peak(stays).count >= MIN_CROWD_SIZE


def bound_visitor_count(stays: Sequence[Stay]) -> int:
    """Return a conservative count of visitors: two consecutive stays are most often one person who came back."""
    if not stays:
        return 0
    distinct_count = len({stay.object for stay in stays if stay.duration_s >= MIN_DISTINCT_STAY_S})
    if is_crowded(stays):
        return bound_peak_count(stays)
    return max(bound_peak_count(stays), distinct_count if distinct_count > 2 else 1)


def list_absences(stays: Sequence[Stay], until: float) -> list[Stay]:
    """Return the intervals after each departure in `stays`, up to the same object's return or to `until`."""
    ordered = sorted(stays, key=lambda stay: (stay.object, stay.start))
    absences = []
    for stay, following in pairwise([*ordered, None]):
        if stay and stay.has_departure:
            returned = following.start if following and following.object == stay.object else None
            end = until if returned is None else returned
            absences.append(Stay(stay.object, stay.source, stay.end, end, True, returned is not None, stay.confidence))
    return absences


def measure_longest_gap(stays: Sequence[Stay]) -> float:
    """Return the longest time between two of `stays`, which are ordered by start, in which none was in view."""
    occupied_until = accumulate((stay.end for stay in stays), max)
    return max([0, *(stay.start - end for stay, end in zip(stays[1:], occupied_until, strict=False))])


def get_hour_start(time: float) -> float:
    """Return the start of the local clock hour that contains `time`."""
    offset = localtime(time).tm_gmtoff
    return (time + offset) // HOUR * HOUR - offset
