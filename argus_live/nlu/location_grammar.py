"""The grammar of "where is X?" for any noun phrase X, in the vocabulary or not."""

import re

from argus_live.nlu.intents import Intent, ParsedQuery
from argus_live.nlu.keywords import KEYWORD_TAGS, PAST_FORMS, Tag
from argus_live.nlu.noun_phrases import parse_noun_phrase
from argus_live.nlu.tagger import Tagger
from argus_live.queries.entity_resolver import fold_text
from argus_live.queries.models import NounPhrase

_ACTOR = r"(?:i|we|you|he|she|they|someone|somebody)"
_PUT = r"(?:put|leave|left|set|place|placed|drop|dropped|lay|laid|stick|stuck|park|parked|hang|hung|see|seen|saw)"
_SUFFIX = r"(?: (?:at|now|right now|currently|again|anywhere|somewhere|gone|got to|at the moment|last))*"
_RULES = [
    re.compile(rf"(?:and |now )?{pattern}{_SUFFIX}")
    for pattern in (
        r"where (?:exactly |on earth |the (?:heck|hell) )?(?:is|are|(?P<past>was|were)) (?P<phrase>.+?)",
        rf"where (?P<past>did|have|has|had) {_ACTOR} (?:last |just )?{_PUT}(?: down)? (?P<phrase>.+?)(?: down)?",
        rf"where {_ACTOR} (?:last )?(?P<past>{_PUT}) (?P<phrase>.+?)(?: down)?",
        r"where (?P<past>did|has|have) (?P<phrase>.+?) (?:end|ended) up",
        r"where (?:did|has|have) (?P<phrase>.+?) (?:go|gone|got to|get to)",
        r"where (?P<phrase>.+?) (?:is|are|(?P<past>was|were))",
        r"where (?:can|could|do|would) i find (?P<phrase>.+?)",
        r"(?:help me )?(?:find(?: me)?|locate|look for|search for|show me|point (?:me )?(?:to|out)) (?P<phrase>.+?)",
        r"(?:i )?(?:can (?:not|never) find|(?:am|have been) looking (?:everywhere )?for) (?P<phrase>.+?)",
        r"(?:(?:i )?(?:have )?(?:lost|misplaced)|any luck finding) (?P<phrase>.+?)",
        r"(?P<phrase>.+?) (?:is|are) not where i left (?:it|them)",
        r"have you seen (?P<phrase>(?:my|our) .+?)",
    )
]


def parse_location_query(clause: str, tagger: Tagger) -> ParsedQuery | None:
    """Return None unless the whole `clause` asks for the location of one noun phrase."""
    for text, time_range, source in tagger.split_scope(clause):
        for match in filter(None, (rule.fullmatch(text) for rule in _RULES)):
            phrase = parse_noun_phrase(match["phrase"], tagger.vocabulary, allow_prepositions=True)
            if phrase and not phrase.is_generic and not (phrase.quantifier or phrase.ordinal):
                return ParsedQuery(
                    Intent.WHERE, subject=phrase.entity, phrase=phrase, determiner=phrase.determiner,
                    time_range=time_range, source=source, is_past=bool(match.groupdict().get("past")),
                )  # fmt: skip
    return None


def may_contain_keywords(phrase: NounPhrase | None) -> bool:
    """Whether `phrase` may have absorbed a verb, an adverb or a location, as in "where was the cup placed first?"."""
    if phrase is None or phrase.entity.is_known:
        return False
    words = fold_text(phrase.text).split()
    is_inflected = words[-1].endswith(("ed", "ing", "ly")) or words[-1] in PAST_FORMS
    is_modifier = KEYWORD_TAGS.get(words[-1]) in (
        Tag.BEFORE,
        Tag.AFTER,
        Tag.FIRST,
        Tag.LAST,
        Tag.NOW,
        Tag.WHERE,
        Tag.HAPPEN,
    )
    has_location = not (phrase.is_person or {"on", "in", "at", "from", "to", "near"}.isdisjoint(words))
    return is_inflected or is_modifier or has_location
