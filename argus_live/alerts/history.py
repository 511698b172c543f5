"""The history of a rule's subject: the start of its state, its last occurrence, and the coverage gaps."""

from dataclasses import dataclass

from argus_live.alerts.appearance import AppearanceMatcher
from argus_live.alerts.description import parse_description
from argus_live.alerts.matching import (
    matches_kind_and_zone,
    matches_location,
    matches_name,
    matches_subject,
    resolve_subject,
)
from argus_live.core.context import AppContext
from argus_live.core.time.time_range import DAY
from argus_live.queries.entity_resolver import Entity, Vocabulary
from memory.labels import MOVERS
from memory.models import Event, EventType, Object, State
from memory.repositories.alert_rules import ANYTHING, RuleSpec
from memory.repositories.states import StateRepository
from memory.repositories.statistics import StatisticsRepository

MAX_IGNORED_GAP_S = 30.0
"""A shorter gap in watching, such as a restart, neither ends a stay nor qualifies an absence."""
TRACK_DROPOUT_S = 10.0
"""An object that is back in its zone within this time has stayed there."""
STAY_EVENT_COUNT = 200

_PRESENT_STATES = (State.VISIBLE, State.HIDDEN)


@dataclass(frozen=True, slots=True)
class Period:
    """A situation that still holds."""

    source: str
    since: float
    event: Event | None
    """The event with which it began, if there is one."""


class RuleHistory:
    def __init__(self, app_context: AppContext, matcher: AppearanceMatcher) -> None:
        self._app_context, self._event_log, self._matcher = app_context, app_context.event_log, matcher
        self._states, self._statistics = (
            StateRepository(app_context.database),
            StatisticsRepository(app_context.database),
        )

    def list_periods(self, spec: RuleSpec, now: float) -> list[Period]:
        if EventType.OFFLINE in spec.kinds:
            outages = filter(None, (self.find_outage(source, now) for source in self._list_cameras(spec)))
            return [
                period
                for period in outages
                if period.event and matches_subject(spec, period.event, Entity(spec.subject))
            ]
        if spec.value:
            return self._list_state_periods(spec, now)
        stays = (self._find_stay(spec, obj, now) for obj in self._list_present(spec, now))
        return sorted(stays, key=lambda period: period.since)

    def find_outage(self, source: str, now: float) -> Period | None:
        kinds = (EventType.OFFLINE, EventType.ONLINE)
        statuses = self._event_log.list_events(source=source, kinds=kinds, until=now, newest_first=True, limit=1)
        return next((Period(source, event.time, event) for event in statuses if event.kind is EventType.OFFLINE), None)

    def find_last_occurrence(self, spec: RuleSpec, start: float, end: float) -> float | None:
        """Return the last time from `start` to `end` at which the log showed what an absence rule expects."""
        if spec.value:
            return self._find_last_state_time(spec, start, end)
        vocabulary = Vocabulary(self._app_context)
        subject = _resolve_candidates(spec, vocabulary)
        # A parcel that has lain there since yesterday has not arrived today, but a person who stays is there.
        counts_presence = (
            EventType.APPEARED in spec.kinds and spec.subject != ANYTHING and (subject.is_mover or spec.duration_s)
        )
        if counts_presence and self._list_present(spec, end):
            return end
        called = None if spec.subject == ANYTHING else subject.object_filter
        cameras = self._list_cameras(spec)
        for event in self._event_log.iter_events(since=start, until=end, object_filter=called, newest_first=True):
            if event.source not in cameras or not (spec.is_described or matches_subject(spec, event, subject)):
                continue
            was_present = event.object is not None and any(
                matches_name(spec.zone, zone) for zone in (event.zone, event.from_zone)
            )
            is_change = event.label in MOVERS or not self._event_log.is_initial_detection(event)
            is_expected = (counts_presence and was_present) or (is_change and matches_kind_and_zone(spec, event))
            if is_expected and self._matches_description(spec, event, vocabulary):
                return event.time
        return start if counts_presence and self._list_present(spec, start) else None

    def list_gaps(self, source: str, start: float, end: float) -> list[tuple[float, float]]:
        gaps = self._statistics.list_unwatched_ranges(source, start, end)
        return [(first, last) for first, last in gaps if last - first > MAX_IGNORED_GAP_S]

    def list_relevant_cameras(self, spec: RuleSpec, start: float) -> list[str]:
        """Return the cameras that could have seen what `spec` expects, without the retired ones."""
        if spec.value and (region := self._states.find_region(spec.subject)):
            return [region.source]
        cameras = self._list_cameras(spec)
        zoned = [
            name
            for name in cameras
            if any(matches_name(spec.zone, zone.name) for zone in self._app_context.get_zones(name))
        ]
        cameras = zoned if spec.zone and zoned else cameras
        return [
            name for name in cameras if self._app_context.sources.require(name).watched_until > start - DAY
        ] or cameras

    def _list_cameras(self, spec: RuleSpec) -> list[str]:
        return [
            source.name
            for source in self._app_context.sources.list_all()
            if source.live and matches_name(spec.source, source.name)
        ]

    def _list_present(self, spec: RuleSpec, as_of: float) -> list[Object]:
        vocabulary, cameras = Vocabulary(self._app_context), self._list_cameras(spec)
        subject = _resolve_candidates(spec, vocabulary)
        return [
            obj
            for obj in self._event_log.list_present_objects(as_of, subject.object_filter)
            if obj.state in _PRESENT_STATES and obj.source in cameras and matches_location(spec, obj)
            if spec.subject == ANYTHING or subject.matches(obj)
            if self._matches_description(spec, obj, vocabulary)
        ]

    def _matches_description(self, spec: RuleSpec, candidate: Event | Object, vocabulary: Vocabulary) -> bool:
        return not spec.is_described or self._matcher.matches(spec.subject, candidate, vocabulary)

    def _find_stay(self, spec: RuleSpec, present: Object, now: float) -> Period:
        arrival, later_time = None, now
        for event in self._event_log.list_events(
            object_id=present.id, until=now, newest_first=True, limit=STAY_EVENT_COUNT
        ):
            if matches_location(spec, event) and event.kind is not EventType.DISAPPEARED:
                arrival = event
            elif later_time - event.time > TRACK_DROPOUT_S:
                break
            later_time = arrival.time if arrival else event.time
        return Period(present.source, arrival.time if arrival else present.since, arrival)

    def _list_state_periods(self, spec: RuleSpec, now: float) -> list[Period]:
        region = self._states.find_region(spec.subject)
        if region is None or region.source not in self._list_cameras(spec):
            return []
        is_current = any(
            state_reading.value == spec.value for state_reading in self._states.list_readings(region.id, now, now)
        )
        known = self._states.get_known_reading(region.id, now)
        if not (is_current and known) or self._event_log.get_unwatched_start(region.source, now) is not None:
            return []
        changes = self._event_log.list_events(since=known.time, until=known.time, kinds=[EventType.STATE_CHANGED])
        return [
            Period(region.source, known.time, next((event for event in changes if event.name == region.name), None))
        ]

    def _find_last_state_time(self, spec: RuleSpec, start: float, end: float) -> float | None:
        region = self._states.find_region(spec.subject)
        until = end
        for reading in reversed(self._states.list_readings(region.id, start, end) if region else []):
            if reading.value == spec.value:
                return until
            until = reading.time
        return None


def _resolve_candidates(spec: RuleSpec, vocabulary: Vocabulary) -> Entity:
    """Return the rule's subject or, for a description, every object that could match it."""
    if not spec.is_described:
        return resolve_subject(spec.subject, vocabulary)
    category = parse_description(spec.subject, vocabulary).category
    return category if category.is_mover else vocabulary.static_objects
