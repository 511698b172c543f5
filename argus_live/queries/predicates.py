"""The truth of a predicate for one object that rests where it is put."""

import math
from collections.abc import Collection

from argus_live.queries.entity_resolver import PERSON
from argus_live.queries.models import Predicate, Proposition, Relation, Truth
from argus_live.queries.objects import is_carrier_in_view
from argus_live.queries.scope import Scope
from argus_live.queries.selection import Outcome, Selector
from argus_live.queries.spatial import evaluate_same_position
from memory.labels import FURNITURE
from memory.models import FOUND_BY_SEARCH, Event, EventType, Object, State
from memory.repositories.events import ARRIVALS, CHANGES, EventRepository

MAX_EVENTS_PER_OBJECT = 50

PLACING_S = 15.0
"""Moves within this time of an object's arrival may be part of putting it down."""

_HANDLING = frozenset({EventType.HELD, EventType.MOVED, EventType.DISAPPEARED, EventType.REAPPEARED})
_EVENT_KINDS: dict[Predicate, tuple[frozenset[EventType], frozenset[EventType]]] = {
    Predicate.ARRIVED: (frozenset({EventType.APPEARED, EventType.REAPPEARED}), frozenset({EventType.MOVED})),
    Predicate.DEPARTED: (frozenset({EventType.DISAPPEARED}), frozenset({EventType.HELD, EventType.MOVED})),
    Predicate.MOVED: (_HANDLING - {EventType.HELD}, frozenset({EventType.HELD, EventType.APPEARED})),
    Predicate.PICKED_UP: (_HANDLING - {EventType.REAPPEARED}, frozenset({EventType.APPEARED})),
    Predicate.TOUCHED: (_HANDLING, frozenset({EventType.APPEARED})),
}
"""For each predicate, the event kinds that prove it and those that prevent its refutation."""


class PredicateEvaluator:
    def __init__(self, event_log: EventRepository, scope: Scope, selector: Selector, proposition: Proposition) -> None:
        self._event_log, self._scope, self._selector, self._proposition = event_log, scope, selector, proposition

    def evaluate(self, obj: Object) -> Outcome:
        match self._proposition.predicate:
            case Predicate.PRESENT if self._proposition.is_past:
                return self._evaluate_past_presence(obj)
            case Predicate.PRESENT:
                return Outcome(self._evaluate_presence(obj), obj.id)
            case Predicate.ABSENT:
                return Outcome(self._evaluate_absence(obj), obj.id)
            case Predicate.BACK | Predicate.IN_PLACE:
                return self._evaluate_return(obj)
            case Predicate.LEFT_BEHIND:
                return self._evaluate_left_behind(obj)
            case Predicate.STAYED:
                return Outcome(Truth.UNKNOWN, obj.id)
        return self._evaluate_event(obj)

    def _evaluate_presence(self, obj: Object) -> Truth:
        location = self._proposition.location
        at_location = self._selector.evaluate_location(obj, location)
        if obj.state is State.GONE:
            # It is only known to have left its last position. It may be elsewhere undetected, or inside something.
            last = self._event_log.get_latest_event(obj.id, self._scope.instant)
            may_be_inside = bool(last and last.inside) or bool(location and location.relation is Relation.IN)
            return Truth.from_evidence(False, at_location is Truth.TRUE and not may_be_inside)
        is_observed = obj.state is State.VISIBLE or (obj.state is State.HELD and location is None)
        return at_location if is_observed else Truth.UNKNOWN

    def _evaluate_absence(self, obj: Object) -> Truth:
        if obj.state is State.GONE:
            if self._is_generic and is_carrier_in_view(self._event_log, obj.source, obj.since, self._scope.instant):
                return Truth.UNKNOWN
            return self._selector.evaluate_location(obj, self._proposition.location)
        is_unoccluded = obj.state in (State.VISIBLE, State.HELD)
        # Among "anything", a covered object is no reason to doubt.
        return Truth.from_evidence(False, is_unoccluded or (obj.state is State.HIDDEN and self._is_generic))

    def _evaluate_past_presence(self, obj: Object) -> Outcome:
        events = self._list_events(obj, ARRIVALS, includes_initial=True)
        initial = self._event_log.get_latest_event(obj.id, self._scope.start, CHANGES)
        events += [initial] if initial and initial.kind in ARRIVALS and initial not in events else []
        if (
            not events
            and obj.state is State.VISIBLE
            and self._event_log.get_latest_event(obj.id, self._scope.instant) is None
        ):
            return Outcome(self._evaluate_presence(obj), obj.id)
        proofs = tuple(event for event in events if self._is_at_location(event))
        return Outcome(Truth.from_evidence(bool(proofs), False), obj.id, proofs)

    def _evaluate_return(self, obj: Object) -> Outcome:
        changes = tuple(self._list_events(obj, CHANGES))
        if obj.state is not State.VISIBLE:
            return Outcome(Truth.from_evidence(False, obj.state is State.GONE), obj.id, changes[:1])
        has_left = any(event.kind in (EventType.DISAPPEARED, EventType.REAPPEARED) for event in changes)
        if self._proposition.predicate is Predicate.BACK and has_left:
            return Outcome(Truth.TRUE, obj.id, changes[:1])
        subject = self._proposition.subject
        if self._proposition.predicate is Predicate.BACK and not (changes or subject.quantifier or subject.is_plural):
            return Outcome(Truth.UNKNOWN, obj.id)
        original = self._event_log.get_latest_event(obj.id, self._scope.start, ARRIVALS) or next(
            iter(self._event_log.list_events(object_id=obj.id, kinds=ARRIVALS, until=self._scope.end, limit=1)), None
        )
        if original and original.reason == FOUND_BY_SEARCH and not self._is_generic:
            return Outcome(Truth.UNKNOWN, obj.id)
        if original is None or original.box is None or original.source != obj.source:
            return Outcome(Truth.UNKNOWN, obj.id)
        if changes and changes[-1] == original and not self._is_generic:
            # It was first logged within the range, so its position before that is not known.
            return Outcome(Truth.UNKNOWN, obj.id, changes[:1])
        return Outcome(evaluate_same_position(obj.box, original.box), obj.id, changes[:1])

    def _evaluate_left_behind(self, obj: Object) -> Outcome:
        if self._proposition.subject.is_definite and self._proposition.location:
            rest = self._event_log.get_latest_event(obj.id, self._scope.end, ARRIVALS)
            proofs = (rest,) if rest and rest.time >= self._scope.start and self._is_at_location(rest) else ()
            return Outcome(Truth.from_evidence(bool(proofs), False), obj.id, proofs)
        arrivals = self._list_events(obj, [EventType.APPEARED])
        if not arrivals or obj.state is State.GONE:
            return Outcome(Truth.from_evidence(False, self._is_generic), obj.id)
        if is_carrier_in_view(self._event_log, obj.source, arrivals[0].time, self._scope.instant):
            return Outcome(Truth.UNKNOWN, obj.id, tuple(arrivals))
        at_location = self._selector.evaluate_location(obj, self._proposition.location)
        placement = tuple(
            item for item in self._list_events(obj, ARRIVALS) if item.time <= arrivals[0].time + PLACING_S
        )[:1]
        return Outcome(at_location if obj.state is State.VISIBLE else Truth.UNKNOWN, obj.id, placement)

    def _evaluate_event(self, obj: Object) -> Outcome:
        proving_kinds, inconclusive_kinds = _EVENT_KINDS[self._proposition.predicate]
        if self._is_generic and self._proposition.predicate in (Predicate.MOVED, Predicate.TOUCHED):
            proving_kinds |= {EventType.APPEARED, EventType.HELD}
        events = self._list_events(obj, proving_kinds | inconclusive_kinds)
        proofs = tuple(
            event
            for event in events
            if event.kind in proving_kinds and not event.doubtful and self._is_at_location(event)
        )
        arrival = next((event for event in events if event.kind is EventType.APPEARED), None)
        if arrival and self._proposition.predicate is Predicate.ARRIVED and self._may_end_a_move(arrival):
            return Outcome(Truth.UNKNOWN, obj.id, (arrival,))
        if arrival and EventType.APPEARED not in proving_kinds:
            # An object is often adjusted just after its arrival, which may or may not be the queried handling.
            proofs = tuple(
                item for item in proofs if item.time > arrival.time + PLACING_S or item.kind is EventType.DISAPPEARED
            )
        is_observed = (
            obj.state is State.VISIBLE and self._event_log.get_latest_event(obj.id, self._scope.end) is not None
        )
        is_refutable = self._is_generic or (
            is_observed and not (self._was_found_by_search(obj) or self._may_have_been_handled_unseen(obj))
        )
        truth = Truth.from_evidence(bool(proofs), not events and is_refutable)
        if occurrences := self._proposition.occurrences:
            # A departure and the return after it are one handling.
            count = sum(event.kind is not EventType.REAPPEARED for event in proofs)
            is_complete = len(events) < MAX_EVENTS_PER_OBJECT and all(
                event in proofs or event.kind is EventType.HELD for event in events
            )
            truth = occurrences.evaluate(count, count if is_complete and obj.state is not State.HIDDEN else math.inf)
        return Outcome(truth, obj.id, proofs or (() if self._is_generic else tuple(events)))

    def _may_end_a_move(self, arrival: Event) -> bool:
        """Whether whoever put the object down was never seen to come in, so that it may have been in view before."""
        stays = self._selector.list_stays(PERSON)
        return any(stay.start <= arrival.time <= stay.end and not stay.has_arrival for stay in stays)

    def _may_have_been_handled_unseen(self, obj: Object) -> bool:
        """Whether `obj` was occluded in the range, when it could have been lifted and put back without an event."""
        if obj.label in FURNITURE or self._proposition.predicate in (Predicate.ARRIVED, Predicate.DEPARTED):
            return False
        occlusion = self._event_log.get_latest_event(obj.id, self._scope.end, [EventType.HIDDEN])
        return occlusion is not None and occlusion.time >= self._scope.start

    def _was_found_by_search(self, obj: Object) -> bool:
        """Whether `obj` was first logged by a search within the range, so that its earlier history is unknown."""
        first = self._event_log.get_latest_event(obj.id, self._scope.end, [EventType.APPEARED])
        return first is not None and first.reason == FOUND_BY_SEARCH and first.time > self._scope.start

    def _list_events(self, obj: Object, kinds: Collection[EventType], includes_initial: bool = False) -> list[Event]:
        events = self._event_log.list_events(
            object_id=obj.id, kinds=kinds, since=self._scope.start, until=self._scope.end, newest_first=True,
            limit=MAX_EVENTS_PER_OBJECT,
        )  # fmt: skip
        return [event for event in events if includes_initial or not self._event_log.is_initial_detection(event)]

    def _is_at_location(self, event: Event) -> bool:
        return self._selector.evaluate_location(event, self._proposition.location) is Truth.TRUE

    @property
    def _is_generic(self) -> bool:
        return self._proposition.subject.is_generic
