"""Binding noun phrases and locations to the objects of one scope."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from argus_live.core.context import AppContext
from argus_live.queries.entity_resolver import Entity, Vocabulary
from argus_live.queries.lexicon import NOUNS
from argus_live.queries.models import LocationConstraint, NounPhrase, Truth
from argus_live.queries.objects import is_spurious, list_countable_objects, select_by_side
from argus_live.queries.reliability import Reliability, assess_label
from argus_live.queries.scope import Scope
from argus_live.queries.spatial import evaluate_relation
from argus_live.queries.visits import list_stays
from memory.labels import FURNITURE, MOVERS, NON_OBJECTS, VOCABULARY
from memory.models import Event, EventType, Object, State
from memory.repositories.statistics import Stay

MAX_GONE_OBJECTS = 60
"""The number of recently changed objects among which departed ones are sought."""

MIN_LANDMARK_CONFIDENCE = 0.4
"""Low, because a question that names a landmark presupposes that there is one."""

PhraseSearch = Callable[[NounPhrase], Sequence[Object]]
"""Finds the objects that certainly match a phrase for which the log has no label."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """The truth of a predicate for one object."""

    truth: Truth
    object_id: int
    events: tuple[Event, ...] = ()
    """The evidence, newest first."""


class Selector:
    def __init__(self, app_context: AppContext, vocabulary: Vocabulary, scope: Scope, search: PhraseSearch) -> None:
        self._app_context, self._vocabulary, self._scope, self._search = app_context, vocabulary, scope, search
        self._landmarks: dict[LocationConstraint, list[Object]] = {}
        self.searched: dict[int, NounPhrase] = {}
        """The phrase of each object id that `search` found."""
        self.is_truncated = False
        """Whether a selection may have omitted departed objects."""

    def select_things(self, phrase: NounPhrase, *, verifies_absence: bool = False) -> list[Object]:
        """Return the matching objects at `scope.instant`: the present ones, then those that left within the scope.

        The picture is searched if no match has a plausible label or, with `verifies_absence`, if all have left.
        """
        logged = self._list_logged(phrase)
        found = [obj for obj in logged if obj.state is not State.GONE or obj.since >= self._scope.start]
        found = found or (logged[:1] if phrase.is_definite else [])
        trusted = [obj for obj in found if assess_label(obj) > Reliability.GUESSED]
        if not phrase.is_generic and all(verifies_absence and obj.state is State.GONE for obj in trusted):
            confirmed = [
                obj
                for obj in self._search(phrase)
                if obj not in logged and not is_spurious(self._app_context.event_log, obj, self._scope.instant)
            ]
            self.searched |= dict.fromkeys((obj.id for obj in confirmed), phrase)
            found = confirmed + [obj for obj in found if obj.id not in self.searched]
            trusted = confirmed + [obj for obj in trusted if obj.id not in self.searched]
        if trusted and phrase.is_definite and not phrase.is_plural:
            # A guessed match that has changed may be the one that is meant.
            found = trusted + [obj for obj in found if obj not in trusted and self._has_moved(obj)]
        return select_by_side(found, phrase.side) if phrase.side else found

    def _has_moved(self, obj: Object) -> bool:
        kinds = (EventType.MOVED, EventType.HELD, EventType.DISAPPEARED)
        change = self._app_context.event_log.get_latest_event(obj.id, self._scope.instant, kinds)
        return change is not None and change.time >= self._scope.start

    def _list_logged(self, phrase: NounPhrase) -> list[Object]:
        event_log, scope, entity = self._app_context.event_log, self._scope, self._get_entity(phrase)
        recent = event_log.list_recent_objects(scope.instant, entity.object_filter, MAX_GONE_OBJECTS)
        self.is_truncated |= len(recent) == MAX_GONE_OBJECTS and recent[-1].since >= scope.start
        rejected_ids = event_log.get_rejected_ids(entity.noun) if phrase.is_definite else set()
        gone = [obj for obj in recent if obj.state is State.GONE and entity.matches(obj)]
        return [
            obj
            for obj in list_countable_objects(self._app_context, entity, scope.instant) + gone
            if obj.source in scope.source_names and obj.id not in rejected_ids
        ]

    def list_stays(self, entity: Entity) -> list[Stay]:
        return list_stays(self._app_context, entity, self._scope)

    def get_landmarks(self, location: LocationConstraint) -> list[Object]:
        if location.landmark and location not in self._landmarks:
            phrase = location.landmark_phrase or NounPhrase(location.landmark.noun, location.landmark, "the")
            self._landmarks[location] = [
                obj
                for obj in (self.select_things(replace(phrase, determiner="a")) if _is_object_noun(phrase) else [])
                if obj.state not in (State.GONE, State.UNWATCHED) and not obj.probable
                if obj.id in self.searched or obj.confidence >= MIN_LANDMARK_CONFIDENCE
            ]
        return self._landmarks.get(location, [])

    def is_location_known(self, location: LocationConstraint | None) -> bool:
        return location is None or bool(location.zone or location.cells or self.get_landmarks(location))

    def evaluate_location(self, subject: Object | Event, location: LocationConstraint | None) -> Truth:
        """Whether `subject` is at `location`. An event is compared with the landmarks as they were at its time."""
        if location is None:
            return Truth.TRUE
        if subject.box and (location.zone or location.cells):
            is_inside = subject.zone == location.zone if location.zone else location.covers(subject.box)
            # A track's box is wide, and is logged only when it changes zone.
            return Truth.from_evidence(is_inside, bool(location.zone) or subject.label not in MOVERS)
        own_id = subject.id if isinstance(subject, Object) else subject.object
        landmarks = [obj for obj in self.get_landmarks(location) if obj.id != own_id]
        if isinstance(subject, Event):
            landmarks = [self._app_context.event_log.get_object(obj.id, subject.time) or obj for obj in landmarks]
        truths = {evaluate_relation(subject, location.relation, obj) for obj in landmarks}
        return Truth.from_evidence(Truth.TRUE in truths, truths == {Truth.FALSE})

    def _get_entity(self, phrase: NounPhrase) -> Entity:
        if not phrase.is_generic:
            return phrase.entity
        objects = self._vocabulary.static_objects
        return replace(objects, labels=objects.labels - FURNITURE)


def _is_object_noun(phrase: NounPhrase) -> bool:
    """Whether `phrase` names something with a bounding box, unlike "floor", "grass" and "kitchen"."""
    noun = phrase.text.rpartition(" ")[2]
    return noun not in NON_OBJECTS and bool(
        phrase.entity.is_known or phrase.head or noun in NOUNS or noun in VOCABULARY
    )
