"""Three-valued evaluation of yes/no questions. `FALSE` requires evidence of absence."""

import math
from dataclasses import replace

from argus_live.core.context import AppContext
from argus_live.queries.entity_resolver import PERSON
from argus_live.queries.evaluation import Evaluation, Limitation
from argus_live.queries.lexicon import APPROXIMATE_NOUNS, CONSUMABLE_WORDS
from argus_live.queries.models import ANY_THING, PERSONAL_PRONOUNS, Predicate, Proposition, Quantifier, Truth
from argus_live.queries.mover_propositions import MoverEvaluator
from argus_live.queries.predicates import PredicateEvaluator
from argus_live.queries.reliability import Reliability, assess_label
from argus_live.queries.scope import Scope, is_fully_watched, is_watched_at_instant
from argus_live.queries.selection import Outcome, Selector
from memory.labels import FURNITURE, UNNAMED
from memory.models import FOUND_BY_SEARCH, Object, State
from memory.repositories.events import ARRIVALS

MAX_EXAMPLES = 10
"""The number of satisfying objects after which a question about "anything" needs no more."""

MIN_ORDER_GAP_S = 1.0
"""Events closer than this have no reliable order."""

_STATE_PREDICATES = (Predicate.PRESENT, Predicate.ABSENT, Predicate.BACK, Predicate.IN_PLACE)
_HANDLING_PREDICATES = (Predicate.MOVED, Predicate.PICKED_UP, Predicate.TOUCHED)
_MOVER_PREDICATES = (Predicate.PRESENT, Predicate.ARRIVED, Predicate.DEPARTED, Predicate.STAYED)


class PropositionEvaluator:
    def __init__(
        self, app_context: AppContext, scope: Scope, selector: Selector, referent_id: int | None = None
    ) -> None:
        """`referent_id` is the object that a pronoun subject refers to."""
        self._app_context, self._scope, self._selector, self._referent_id = app_context, scope, selector, referent_id

    def evaluate(self, proposition: Proposition) -> Evaluation:
        time_range = self._scope.time_range
        if time_range:
            proposition = replace(proposition, is_past=time_range.instant is None)
        if not self._selector.is_location_known(proposition.location):
            return _withhold(self.evaluate(replace(proposition, location=None)), Limitation.UNRESOLVED_LOCATION)
        if proposition.subject.entity.is_mover or proposition.subject.is_person:
            movers = MoverEvaluator(self._app_context, self._scope, self._selector, self._is_watched(proposition))
            result = movers.evaluate(proposition)
        else:
            result = self._evaluate_things(proposition)
        if reference := proposition.before or proposition.after:
            result = _compare_order(result, self.evaluate(reference), expects_earlier=bool(proposition.before))
        if limitation := self._find_semantic_limitation(proposition, result):
            return _withhold(result, limitation)
        if result.truth is Truth.UNKNOWN and result.limitation is None:
            return _withhold(result, Limitation.INCONCLUSIVE if self._is_watched(proposition) else Limitation.UNWATCHED)
        return result

    def _find_semantic_limitation(self, proposition: Proposition, result: Evaluation) -> Limitation | None:
        subject, actor = proposition.subject, proposition.actor
        is_taking = proposition.predicate is Predicate.DEPARTED
        if (is_taking and CONSUMABLE_WORDS & set(subject.text.split())) or (actor and not actor.is_person):
            return Limitation.UNSUPPORTED
        if subject.entity.is_mover and (actor or proposition.predicate not in _MOVER_PREDICATES or proposition.rank):
            return Limitation.UNSUPPORTED
        if subject.is_generic and subject.quantifier and subject.quantifier.is_numeric:
            # One unnamed object may be logged as several.
            return Limitation.INCONCLUSIVE
        is_counted_per_object = proposition.occurrences and not subject.is_generic and not subject.entity.is_mover
        if (proposition.occurrences and not is_counted_per_object) or (
            proposition.is_simultaneous and not subject.entity.is_mover
        ):
            return Limitation.UNSUPPORTED
        if subject.entity.noun in APPROXIMATE_NOUNS and not subject.is_definite:
            return Limitation.UNSUPPORTED
        if subject.requires_identity or (actor and actor.requires_identity):
            return Limitation.IDENTITY
        # "He" and "the person" denote the only person who was there, if there was only one.
        if subject.is_person and subject.is_definite and not (subject.ordinal or subject.is_plural):
            is_presupposed = proposition.predicate in (Predicate.DEPARTED, Predicate.STAYED)
            if len(self._selector.list_stays(PERSON)) != 1 or (
                subject.text in PERSONAL_PRONOUNS and not is_presupposed
            ):
                return Limitation.IDENTITY
        is_actor_particular = actor and actor.is_definite and result.truth is Truth.TRUE
        return Limitation.IDENTITY if is_actor_particular and len(self._selector.list_stays(PERSON)) != 1 else None

    def _evaluate_things(self, proposition: Proposition) -> Evaluation:
        subject, event_log = proposition.subject, self._app_context.event_log
        verifies_absence = proposition.predicate in _STATE_PREDICATES and not (proposition.is_past or self._referent_id)
        matches = self._selector.select_things(subject, verifies_absence=verifies_absence)
        objects = [obj for obj in matches if self._referent_id in (None, obj.id)]
        if subject.ordinal or not (objects or subject.is_generic):
            return Evaluation(Truth.UNKNOWN, Limitation.UNRESOLVED_SUBJECT)
        evaluator = PredicateEvaluator(event_log, self._scope, self._selector, proposition)
        if (
            subject.is_generic
            and subject.quantifier == Quantifier(is_universal=True)
            and proposition.predicate is Predicate.BACK
        ):
            # One departed object refutes "is everything back?".
            objects = [obj for obj in objects if obj.state is State.GONE] or objects
        outcomes: list[Outcome] = []
        # "Did anything move?" is settled by a few examples, which are sought among the latest changes first.
        is_ordered = proposition.rank or proposition.before or proposition.after
        is_event = proposition.predicate not in _STATE_PREDICATES
        is_existential = subject.is_generic and subject.quantifier == Quantifier() and is_event and not is_ordered
        if is_existential:
            objects.sort(key=lambda obj: -obj.since)
        # One counterexample refutes "is everything back?".
        is_refutable = subject.is_generic and subject.quantifier == Quantifier(is_universal=True) and not is_ordered
        for obj in objects:
            outcomes.append(evaluator.evaluate(obj))
            has_examples = is_existential and sum(outcome.truth is Truth.TRUE for outcome in outcomes) == MAX_EXAMPLES
            if has_examples or (is_refutable and outcomes[-1].truth is Truth.FALSE):
                objects = objects[: len(outcomes)]
                break
        if proposition.rank:
            outcomes = self._apply_rank(proposition, evaluator, outcomes)
        satisfying_ids = {outcome.object_id for outcome in outcomes if outcome.truth is Truth.TRUE}
        truths = [
            outcome.truth if self._is_label_trusted(obj, proposition, outcome.truth) else Truth.UNKNOWN
            for obj, outcome in zip(objects, outcomes, strict=True)
        ]
        if not self._is_watched(proposition):
            truths = [truth if truth is Truth.TRUE else Truth.UNKNOWN for truth in truths]
        elif proposition.predicate is Predicate.TOUCHED and self._selector.list_stays(PERSON):
            # A touch that moves nothing leaves no event.
            truths = [truth if truth is Truth.TRUE else Truth.UNKNOWN for truth in truths]
        if trusted_ids := {obj.id for obj, truth in zip(objects, truths, strict=True) if truth is Truth.TRUE}:
            satisfying_ids = trusted_ids
        evidence = [outcome for outcome in outcomes if outcome.object_id in satisfying_ids] or outcomes
        return Evaluation(
            _quantify(proposition, truths, self._is_exhaustive(proposition, objects)),
            objects=tuple(sorted(objects, key=lambda obj: obj.id not in satisfying_ids)),
            events=tuple(
                sorted(
                    (item for outcome in evidence for item in outcome.events), key=lambda item: (-item.time, -item.id)
                )
            ),
            count=len(satisfying_ids),
        )

    def _apply_rank(
        self, proposition: Proposition, evaluator: PredicateEvaluator, subject_outcomes: list[Outcome]
    ) -> list[Outcome]:
        """Keep `TRUE` only for the object whose event is the first (or last) among its peers."""
        subject, sign = proposition.subject, proposition.rank or 1
        peers = replace(subject, side=None) if subject.side else replace(subject, entity=ANY_THING)
        times = {
            outcome.object_id: min(sign * event.time for event in outcome.events)
            for outcome in (*map(evaluator.evaluate, self._selector.select_things(peers)), *subject_outcomes)
            if outcome.truth is Truth.TRUE
        }

        def rank_outcome(outcome: Outcome) -> Outcome:
            if outcome.truth is not Truth.TRUE:
                return outcome
            others = (time for object_id, time in times.items() if object_id != outcome.object_id)
            lead_s = min(others, default=math.inf) - times[outcome.object_id]
            return replace(outcome, truth=Truth.from_evidence(lead_s >= MIN_ORDER_GAP_S, lead_s <= -MIN_ORDER_GAP_S))

        return [rank_outcome(outcome) for outcome in subject_outcomes]

    def _is_label_trusted(self, obj: Object, proposition: Proposition, truth: Truth) -> bool:
        subject = proposition.subject
        is_presupposed = subject.is_definite or proposition.predicate is not Predicate.PRESENT
        if subject.is_generic:
            return True
        is_open_vocabulary = obj.detector_label is not None or obj.id in self._selector.searched
        if truth is Truth.TRUE and proposition.predicate in _HANDLING_PREDICATES and is_open_vocabulary:
            # The crop of a moved object includes what it was put on, and can match that one's name.
            return assess_label(obj) is Reliability.CERTAIN and subject.entity.matches(obj)
        if obj.id not in self._selector.searched:
            return assess_label(obj) >= (Reliability.PLAUSIBLE if is_presupposed else Reliability.CERTAIN)
        # A search also matches parts of the background, so alone it proves only what was seen to be put down.
        arrival = self._app_context.event_log.get_latest_event(obj.id, self._scope.instant, ARRIVALS)
        is_labeled = subject.entity.matches(obj) or obj.label == subject.text
        return (
            is_presupposed
            or bool(arrival and arrival.reason not in (None, FOUND_BY_SEARCH))
            or (is_labeled and assess_label(obj) is Reliability.CERTAIN)
        )

    def _is_exhaustive(self, proposition: Proposition, objects: list[Object]) -> bool:
        """Whether no unlogged object could change the result."""
        subject = proposition.subject
        if self._selector.is_truncated or proposition.exceeds_view or not self._is_watched(proposition):
            return False
        if proposition.predicate is Predicate.PRESENT and not (subject.quantifier and subject.quantifier.is_universal):
            is_countable = not subject.is_generic and not subject.entity.labels & FURNITURE
            is_counted = bool(subject.quantifier and subject.quantifier.is_numeric) and not self._selector.searched
            # Only the detector looks for every instance, and its low scores suggest that it missed some.
            is_clear = all(assess_label(obj) is Reliability.CERTAIN and obj.detector_label is None for obj in objects)
            return is_countable and is_counted and is_clear and any(obj.state is State.VISIBLE for obj in objects)
        if not subject.is_generic:
            return proposition.predicate not in (Predicate.ARRIVED, Predicate.LEFT_BEHIND)
        if not self._selector.list_stays(PERSON):
            return True
        # Someone may have handled an object too small to detect. A state holds for the objects with a logged change.
        has_change = any(
            obj.label != UNNAMED and not obj.probable and obj.since > self._scope.start + 2 for obj in objects
        )
        is_settled = all(obj.state is not State.HELD for obj in objects) and not any(
            stay.end >= self._scope.end for stay in self._selector.list_stays(PERSON)
        )
        return proposition.predicate in _STATE_PREDICATES and has_change and is_settled

    def _is_watched(self, proposition: Proposition) -> bool:
        is_state = proposition.predicate in _STATE_PREDICATES
        if is_state and not (proposition.is_past and proposition.predicate is Predicate.PRESENT):
            return is_watched_at_instant(self._app_context, self._scope)
        return is_fully_watched(self._app_context, self._scope)


def _quantify(proposition: Proposition, truths: list[Truth], is_exhaustive: bool) -> Truth:
    subject, quantifier = proposition.subject, proposition.subject.quantifier
    true_count, false_count = truths.count(Truth.TRUE), truths.count(Truth.FALSE)
    are_all_true = bool(truths) and true_count == len(truths)
    if quantifier and quantifier.is_universal:
        is_complete = is_exhaustive and quantifier.minimum in (1, len(truths))
        has_total = quantifier.minimum == 1 or len(truths) <= quantifier.minimum
        return Truth.from_evidence(are_all_true and is_complete, false_count > 0 and has_total)
    if subject.is_definite and quantifier is None:
        # A definite phrase with several matches has a truth value only if they agree, or one refutes "they are there".
        is_collective = subject.is_plural and proposition.predicate in (Predicate.PRESENT, Predicate.BACK)
        return Truth.from_evidence(are_all_true, false_count == len(truths) or (is_collective and false_count > 0))
    return (quantifier or Quantifier()).evaluate(true_count, len(truths) - false_count if is_exhaustive else math.inf)


def _compare_order(result: Evaluation, reference: Evaluation, expects_earlier: bool) -> Evaluation:
    if not (result.truth is reference.truth is Truth.TRUE and result.events and reference.events):
        return _withhold(result, reference.limitation or result.limitation or Limitation.INCONCLUSIVE)
    is_earlier = Truth.from_evidence(
        reference.events[-1].time - result.events[0].time >= MIN_ORDER_GAP_S,
        result.events[-1].time - reference.events[0].time >= MIN_ORDER_GAP_S,
    )
    events = sorted({result.events[0], reference.events[0]}, key=lambda event: -event.time)
    return replace(result, truth=is_earlier if expects_earlier else is_earlier.negate(), events=tuple(events), stays=())


def _withhold(result: Evaluation, limitation: Limitation) -> Evaluation:
    return replace(result, truth=Truth.UNKNOWN, limitation=limitation)
