"""The slot types of the grammar: subjects, actors, locations and durations."""

import math
import re
from dataclasses import dataclass, replace
from functools import cache

from argus_live.core.time.durations import DURATION, read_duration
from argus_live.nlu.grammar import SlotParser
from argus_live.nlu.intents import DialogState
from argus_live.nlu.noun_phrases import parse_noun_phrase, parse_quantifier
from argus_live.nlu.tagger import Tagger
from argus_live.queries.entity_resolver import PERSON, Entity, fold_text
from argus_live.queries.lexicon import NOUNS
from argus_live.queries.models import LocationConstraint, NounPhrase, Quantifier, Relation

VIEW = r"(?:the|this|that) (?:room|place|picture|image|frame|shot|scene|view|video|clip|footage|recording|area)"
"""Names for all that a source sees."""

_IN_VIEW = (
    rf"(?:in |out |over |up )?(?:there|here)|around|about|anywhere|somewhere|present|visible"
    rf"|(?:in|into|inside|from) {VIEW}"
    r"|in (?:view|sight|frame|shot)|on (?:the )?camera|in front of (?:you|the camera)"
)
_ADVERB = r"at all|currently|at the moment|at present|yet|so far|anymore|any more|already|by any chance"
_BEYOND_VIEW = re.compile(r"(?:at )?home|in|inside|in the (?:house|building|flat|apartment)")
_VIEW_PHRASE = re.compile(rf"\b(?:{_IN_VIEW}|{_ADVERB})\b")
_RELATIONS = {
    Relation.LEFT_OF: r"(?:(?:to|on) the )?left (?:side )?of",
    Relation.RIGHT_OF: r"(?:(?:to|on) the )?right (?:side )?of",
    Relation.OCCLUDING: r"under|underneath|beneath|behind|in front of",
    Relation.NEAR: r"next to|near|by|beside|close to|at|to",
    Relation.ON: r"on top of|on|onto|from|off",
    Relation.IN: r"inside|into|in",
    Relation.ABOVE: r"above",
    Relation.BELOW: r"below",
}


@dataclass(frozen=True, slots=True)
class LocationSlot:
    """The words after a predicate. With no `location`, they denote the whole view."""

    location: LocationConstraint | None = None
    exceeds_view: bool = False


@dataclass(frozen=True, slots=True)
class Subject:
    phrase: NounPhrase
    conjunct: NounPhrase | None = None
    is_disjunction: bool = False
    referent_id: int | None = None


class SlotParsers:
    def __init__(self, tagger: Tagger, dialog_state: DialogState | None) -> None:
        self._tagger, self._dialog_state = tagger, dialog_state
        self.parse_location = cache(self._parse_location)
        self.by_name: dict[str, SlotParser] = {
            "subject": cache(self._parse_subject),
            "actor": cache(self._parse_actor),
            "location": self.parse_location,
            "stated_location": self._parse_stated_location,
            "view": self._parse_view,
            "duration_range": _parse_duration_range,
            "occurrences": _parse_occurrences,
        }

    def _parse_subject(self, text: str) -> Subject | None:
        dialog_state = self._dialog_state
        if text in ("it", "they", "them") and dialog_state and dialog_state.subject:
            return Subject(
                NounPhrase(dialog_state.subject.noun, dialog_state.subject, "the"), referent_id=dialog_state.object_id
            )
        if text in ("he", "she", "him", "her"):
            return Subject(NounPhrase({"him": "he", "her": "she"}.get(text, text), PERSON, "the"))
        if joined := re.fullmatch(r"(?:both |either )?(.+?) (and|or) (.+)", text):
            first, second = self._parse_phrase(joined[1]), self._parse_phrase(joined[3])
            return Subject(first, second, joined[2] == "or") if first and second else None
        phrase = self._parse_phrase(text)
        if phrase is None or (phrase.determiner in ("that", "this") and not (phrase.entity.is_known or phrase.head)):
            return None  # In "is that Marcus at the door?", "that" is the subject.
        return Subject(phrase)

    def _parse_actor(self, text: str) -> NounPhrase | None:
        if text in ("he", "she", "they"):
            return NounPhrase(text, PERSON, "the")
        if text in ("i", "we"):
            return NounPhrase(text, Entity(text, PERSON.labels))
        phrase = self._parse_phrase(text)
        if phrase is None or phrase.ordinal or phrase.side or phrase.is_generic:
            return None
        is_counted = phrase.quantifier and (phrase.quantifier.is_numeric or phrase.quantifier.is_universal)
        actor = as_proper_name(phrase)
        is_inanimate = actor.entity.is_known and not actor.entity.is_mover
        return None if is_counted or is_inanimate else actor

    def _parse_phrase(self, text: str) -> NounPhrase | None:
        return parse_noun_phrase(text, self._tagger.vocabulary) if text else None

    def _parse_location(self, text: str) -> LocationSlot | None:
        rest = " ".join(_VIEW_PHRASE.sub("", text).split())
        if not rest or _BEYOND_VIEW.fullmatch(rest):
            return LocationSlot(exceeds_view=bool(rest))
        # A view phrase may precede or follow the location, but not be part of it.
        location = self._parse_constraint(rest) if rest in text else None
        return LocationSlot(location) if location else None

    def _parse_stated_location(self, text: str) -> LocationSlot | None:
        return self.parse_location(text) if text and not re.fullmatch(_ADVERB, text) else None

    def _parse_view(self, text: str) -> LocationSlot | None:
        location_slot = self.parse_location(text)
        return location_slot if location_slot == LocationSlot() else None

    def _parse_constraint(self, text: str) -> LocationConstraint | None:
        for relation, prepositions in _RELATIONS.items():
            if match := re.fullmatch(rf"(?:{prepositions}) ((?:the|my|our|an?) (.+))", text):
                if match[2].split()[-1] in ("time", "moment", "start", "beginning"):
                    return None
                is_containment = relation in (Relation.ON, Relation.IN) or text.startswith(("at ", "to "))
                location = self._tagger.find_location(fold_text(match[2]))
                if location and (location.zone or location.cells):
                    return location if is_containment else LocationConstraint(text)
                phrase = self._parse_phrase(match[1])
                if phrase is None or phrase.is_person or phrase.quantifier or phrase.ordinal:
                    return None
                if phrase.entity.labels & NOUNS["animal"]:
                    return None
                words = text.replace(" my ", " your ").replace(" our ", " your ")
                return LocationConstraint(words, landmark=phrase.entity, relation=relation, landmark_phrase=phrase)
        return None


def as_proper_name(phrase: NounPhrase) -> NounPhrase:
    """Treat a single unknown word with no determiner ("did Kimberly come?") as a person's name."""
    is_bare = not (phrase.entity.is_known or phrase.determiner or phrase.quantifier) and phrase.text.isalpha()
    return replace(phrase, entity=Entity(phrase.text, PERSON.labels)) if is_bare and not phrase.is_generic else phrase


def _parse_duration_range(text: str) -> tuple[float, float] | None:
    match = re.fullmatch(
        rf"(?:for )?(?:(?P<longer>(?:more|longer) than|over)|less than|under) (?P<length>{DURATION})", text
    )
    if match is None:
        return None
    seconds = read_duration(match["length"])[0]
    return (seconds, math.inf) if match["longer"] else (0, seconds)


def _parse_occurrences(text: str) -> Quantifier | None:
    count = text.replace("once", "1 times").replace("twice", "2 times")
    match = re.fullmatch(r"((?:more than |at least |only |just )?\d{1,3}|several|multiple) times", count)
    return parse_quantifier(match[1]) if match else None
