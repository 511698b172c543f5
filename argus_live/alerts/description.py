"""Descriptions of objects, such as "red parcel", that no taught name or label covers. Imports no model."""

import re
from dataclasses import dataclass

from argus_live.alerts.matching import resolve_subject
from argus_live.queries.entity_resolver import Entity, Vocabulary, fold_text
from memory.labels import COLORS
from memory.repositories.alert_rules import ANYTHING

MAX_WORD_COUNT = 5

_UNVERIFIABLE_WORDS = re.compile(
    r"\b(?:big|large|huge|small|little|tiny|heavy|old|new|other|second|same|different|strange|unknown|unfamiliar"
    r"|suspicious|important|favou?rite|not?|non|without|that|which|who|and|or|but|except|\d+)\b"
)
"""Size, identity, negation and counts, which an embedding of one crop does not show."""


@dataclass(frozen=True, slots=True)
class Description:
    phrase: str
    color: str | None
    without_color: str
    category: Entity
    """What the last word names, which may be unknown."""


def parse_description(text: str, vocabulary: Vocabulary) -> Description:
    phrase = re.sub(r"\bgray\b", "grey", fold_text(text))
    *modifiers, noun = phrase.split() or [""]
    color = next((word for word in modifiers if word in COLORS), None)
    without_color = " ".join([*(word for word in modifiers if word != color), noun])
    return Description(phrase, color, without_color, resolve_subject(noun, vocabulary))


def is_description(text: str, vocabulary: Vocabulary) -> bool:
    """Return whether `text` needs matching by appearance, and permits it. People are never matched by appearance."""
    entity, description = resolve_subject(text, vocabulary), parse_description(text, vocabulary)
    if entity.is_enrolled or text.casefold() == ANYTHING or (entity.is_known and not description.color):
        return False
    is_verifiable = 0 < len(description.phrase.split()) <= MAX_WORD_COUNT and not _UNVERIFIABLE_WORDS.search(
        description.phrase
    )
    return is_verifiable and "person" not in description.category.labels
