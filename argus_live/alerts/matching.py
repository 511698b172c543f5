"""Which objects and events a rule refers to."""

from dataclasses import replace

from argus_live.alerts.schedule import find_window
from argus_live.queries.entity_resolver import Entity, Vocabulary
from argus_live.queries.lexicon import list_noun_forms
from memory.labels import VOCABULARY
from memory.models import Event, EventType, Object
from memory.repositories.alert_rules import ANYTHING, RuleSpec

ANY_CAMERA = "camera"
STATUS_KINDS = frozenset({EventType.OFFLINE, EventType.ONLINE})
ANY_CHANGE = frozenset({EventType.APPEARED, EventType.MOVED, EventType.DISAPPEARED})
ANY_HANDLING = frozenset({EventType.HELD, EventType.MOVED, EventType.DISAPPEARED})

_INTERCHANGEABLE_LABELS = (frozenset({"parcel", "package", "delivery", "cardboard box", "box"}),)
"""Labels that the classifier gives to one and the same object."""


def resolve_subject(subject_text: str, vocabulary: Vocabulary) -> Entity:
    """A noun also matches the more specific labels that end with it: "bag" matches "shopping bag"."""
    if subject_text.casefold() == ANYTHING:
        return vocabulary.all_objects
    entity = vocabulary.resolve(subject_text)
    if entity.is_enrolled or entity.is_mover:
        return entity
    nouns = list_noun_forms(entity.noun)
    suffixes = tuple(f" {noun}" for noun in nouns)
    labels = {
        label
        for label in (*VOCABULARY, *vocabulary.static_objects.labels)
        if label in nouns or label.endswith(suffixes)
    }
    labels.update(*(group for group in _INTERCHANGEABLE_LABELS if group & nouns))
    return replace(entity, labels=entity.labels | labels)


def matches_subject(spec: RuleSpec, event: Event, subject: Entity) -> bool:
    subject_text = spec.subject.casefold()
    if event.kind in STATUS_KINDS:
        return subject_text in (ANYTHING, ANY_CAMERA, event.source.casefold())
    if event.kind is EventType.STATE_CHANGED:
        return subject_text in (ANYTHING, (event.name or "").casefold()) and spec.value in (None, event.value)
    return subject_text == ANYTHING or subject.matches(event)


def matches_kind_and_zone(spec: RuleSpec, event: Event) -> bool:
    """With a zone, moving into it counts as `appeared`, and moving out of it as `disappeared`."""
    if not matches_name(spec.source, event.source):
        return False
    expects_arrival = EventType.APPEARED in spec.kinds
    if spec.zone and event.kind is EventType.MOVED:
        is_inside, was_inside = matches_name(spec.zone, event.zone), matches_name(spec.zone, event.from_zone)
        if is_inside and not was_inside:
            return expects_arrival or EventType.MOVED in spec.kinds
        if was_inside and not is_inside:
            return EventType.DISAPPEARED in spec.kinds or (EventType.MOVED in spec.kinds and not expects_arrival)
    is_expected = event.kind in spec.kinds or (event.kind is EventType.REAPPEARED and expects_arrival)
    return is_expected and matches_name(spec.zone, event.zone)


def matches_location(spec: RuleSpec, located: Object | Event) -> bool:
    return matches_name(spec.source, located.source) and matches_name(spec.zone, located.zone)


def matches_name(expected: str | None, actual: str | None) -> bool:
    """An `expected` of None matches everything."""
    return expected is None or expected.casefold() == (actual or "").casefold()


def is_active(spec: RuleSpec, timestamp: float) -> bool:
    return (spec.expires is None or timestamp < spec.expires) and find_window(spec.schedule, timestamp) is not None
