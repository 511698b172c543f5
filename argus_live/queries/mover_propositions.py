"""Evaluating a yes/no question about people, animals or vehicles, over their stays."""

import math
from dataclasses import replace

from argus_live.core.context import AppContext
from argus_live.queries.entity_resolver import PERSON, Entity
from argus_live.queries.evaluation import Evaluation, Limitation
from argus_live.queries.lexicon import NOUNS
from argus_live.queries.models import Predicate, Proposition, Quantifier, Truth
from argus_live.queries.predicates import MAX_EVENTS_PER_OBJECT
from argus_live.queries.reliability import MIN_CERTAIN_DETECTOR_SCORE, MIN_PLAUSIBLE_DETECTOR_SCORE, bound_mover_count
from argus_live.queries.scope import Scope
from argus_live.queries.selection import Selector
from argus_live.queries.visits import (
    MAX_ARTIFACT_S,
    bound_peak_count,
    bound_visitor_count,
    find_peak,
    has_untracked_motion,
    list_stays,
    list_track_artifacts,
)
from memory.models import Event, EventType, Object, State
from memory.repositories.events import ARRIVALS
from memory.repositories.statistics import Stay

MAX_STAYS_LOCATED = 100
"""The number of most recent stays whose positions are tested against a location."""

MIN_ABSENCE_S = 2.0
"""A track that ended more recently may have been lost, and be about to resume."""

RELIABLE_LABELS = frozenset({"person", "dog", "cat", "car", "truck", "bus"})
"""Labels that the detector rarely misses, so that no detection is evidence of absence."""

_CONFUSABLE_LABELS = (NOUNS["animal"], NOUNS["vehicle"])


class MoverEvaluator:
    def __init__(self, app_context: AppContext, scope: Scope, selector: Selector, is_watched: bool) -> None:
        """`is_watched` is whether the proposition's time range was watched."""
        self._app_context, self._scope, self._selector, self._is_watched = app_context, scope, selector, is_watched

    def evaluate(self, proposition: Proposition) -> Evaluation:
        subject = proposition.subject
        entity = PERSON if subject.is_person else subject.entity
        if subject.side:
            return Evaluation(Truth.UNKNOWN, Limitation.UNRESOLVED_SUBJECT)
        stays = self._selector.list_stays(entity)
        if subject.ordinal:
            index = subject.ordinal - 1 if subject.ordinal > 0 else len(stays) - 1
            if not (stays := stays[index : index + 1]):
                return Evaluation(Truth.UNKNOWN, Limitation.UNRESOLVED_SUBJECT)
        is_instant = proposition.predicate is Predicate.PRESENT and not proposition.is_past
        present = [
            obj
            for obj in self._app_context.event_log.list_present_objects(self._scope.instant, entity.object_filter)
            if obj.source in self._scope.source_names and obj.state is not State.UNWATCHED
            if not subject.ordinal or obj.id == stays[0].object
        ]
        is_trusted = subject.is_definite or bool(entity.labels & RELIABLE_LABELS)
        threshold = MIN_PLAUSIBLE_DETECTOR_SCORE if is_trusted else MIN_CERTAIN_DETECTOR_SCORE
        proofs: list[Stay] = []
        if is_instant:
            located = [(obj, self._selector.evaluate_location(obj, proposition.location)) for obj in present]
            matches = [obj for obj, truth in located if truth is Truth.TRUE]
            lower_bound = bound_mover_count(
                [obj.confidence for obj in matches if obj.confidence >= threshold and not obj.probable]
            )
            upper_bound: float = sum(truth is not Truth.FALSE for _, truth in located)
            result = Evaluation(Truth.UNKNOWN, objects=tuple(matches or present), count=len(matches))
        else:
            truths = [self._evaluate_stay(stay, proposition, len(stays) - index) for index, stay in enumerate(stays)]
            proofs = [stay for stay, truth in zip(stays, truths, strict=True) if truth is Truth.TRUE]
            lower_bound = bound_visitor_count([stay for stay in proofs if stay.confidence >= threshold])
            upper_bound = sum(truth is not Truth.FALSE for truth in truths)
            if proposition.predicate is Predicate.DEPARTED or not (subject.is_definite or proposition.duration_s):
                upper_bound += len(list_track_artifacts(self._app_context, entity, self._scope))
            result = Evaluation(
                Truth.UNKNOWN, objects=tuple(present), events=self._find_stay_events(proofs, proposition.predicate),
                stays=tuple(proofs or stays), count=len({stay.object for stay in proofs}),
            )  # fmt: skip
        if proposition.is_simultaneous and stays and not is_instant:
            lower_bound, upper_bound = bound_peak_count(stays), find_peak(stays).count
        if not self._can_prove_absence(proposition, entity):
            upper_bound = math.inf
        quantifier = subject.quantifier or Quantifier()
        if quantifier.is_universal or (subject.is_definite and subject.is_plural):
            is_proven = bool(stays) and not is_instant and len(proofs) == len(stays) >= quantifier.minimum
            return replace(result, truth=Truth.from_evidence(is_proven, not is_instant and upper_bound < len(stays)))
        if subject.is_definite and not subject.ordinal and self._is_referent_ambiguous(proposition, stays, present):
            return result
        return replace(result, truth=quantifier.evaluate(lower_bound, upper_bound))

    def _is_referent_ambiguous(self, proposition: Proposition, stays: list[Stay], present: list[Object]) -> bool:
        """Whether "the car" or "the dog" has no referent, or some track has ended while another is in view."""
        if proposition.predicate is Predicate.DEPARTED and not stays:
            return True
        is_exchangeable = proposition.predicate is Predicate.DEPARTED or bool(
            proposition.subject.entity.labels & NOUNS["vehicle"]
        )
        return is_exchangeable and bool(present) and any(stay.has_departure for stay in stays)

    def _evaluate_stay(self, stay: Stay, proposition: Proposition, recency_rank: int) -> Truth:
        if proposition.location:
            if recency_rank > MAX_STAYS_LOCATED or proposition.predicate not in (Predicate.PRESENT, Predicate.ARRIVED):
                return Truth.UNKNOWN
            events = self._app_context.event_log.list_events(
                object_id=stay.object, kinds=ARRIVALS, since=stay.start, until=stay.end, limit=MAX_EVENTS_PER_OBJECT
            )
            truths = {self._selector.evaluate_location(event, proposition.location) for event in events}
            # A track may have crossed the location between two logged positions.
            return Truth.from_evidence(Truth.TRUE in truths, False)
        match proposition.predicate:
            case Predicate.ARRIVED:
                was_there_before_range = self._scope.time_range is not None and stay.start == self._scope.start
                return Truth.from_evidence(stay.has_arrival, was_there_before_range)
            case Predicate.DEPARTED:
                is_lasting = self._scope.end - stay.end >= MIN_ABSENCE_S
                return Truth.from_evidence(stay.has_departure and is_lasting, not stay.has_departure)
            case Predicate.STAYED if proposition.duration_s:
                minimum_s, maximum_s = proposition.duration_s
                longest_s = stay.duration_s if stay.has_arrival and stay.has_departure else math.inf
                is_proven = minimum_s < stay.duration_s and (longest_s < maximum_s or maximum_s == math.inf)
                is_too_short = stay.has_arrival and stay.duration_s <= minimum_s
                return Truth.from_evidence(is_proven, is_too_short or stay.duration_s >= maximum_s)
        return Truth.TRUE

    def _find_stay_events(self, stays: list[Stay], predicate: Predicate) -> tuple[Event, ...]:
        """Return the arrival or departure of the last stays and of the first, newest first."""
        is_departure = predicate is Predicate.DEPARTED
        kinds = [EventType.DISAPPEARED] if is_departure else [EventType.APPEARED, EventType.REAPPEARED]
        events = (
            self._app_context.event_log.get_latest_event(stay.object, stay.end, kinds)
            for stay in {*stays[-3:], *stays[:1]}
        )
        return tuple(sorted(filter(None, events), key=lambda event: -event.time))

    def _may_have_missed_track(self, proposition: Proposition, entity: Entity) -> bool:
        scope = self._scope
        if proposition.predicate is not Predicate.PRESENT or proposition.is_past:
            return has_untracked_motion(self._app_context, scope)
        recent = replace(scope, start=scope.instant - MAX_ARTIFACT_S, end=scope.instant)
        has_just_ended = any(
            stay.has_departure and scope.instant - stay.end < MIN_ABSENCE_S
            for stay in list_stays(self._app_context, entity, recent)
        )
        return has_just_ended or has_untracked_motion(self._app_context, recent)

    def _can_prove_absence(self, proposition: Proposition, entity: Entity) -> bool:
        if proposition.exceeds_view or not entity.labels & RELIABLE_LABELS or not self._is_watched:
            return False
        if self._may_have_missed_track(proposition, entity):
            return False
        similar = frozenset().union(*(group for group in _CONFUSABLE_LABELS if group & entity.labels)) - entity.labels
        stays = self._selector.list_stays(Entity("similar", similar)) if similar else []
        return all(stay.has_departure and not proposition.is_past for stay in stays)
