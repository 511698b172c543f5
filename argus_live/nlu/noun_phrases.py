"""Parsing an open-vocabulary noun phrase: quantifier, determiner, ordinal, side, attributes and head noun."""

import re
from dataclasses import replace
from itertools import pairwise

from argus_live.core.time.numbers import convert_number_words
from argus_live.nlu.keywords import AUXILIARIES, DETERMINERS, ORDINALS, PARTICLES
from argus_live.queries.entity_resolver import PERSON, Entity, Vocabulary, fold_text
from argus_live.queries.lexicon import APPROXIMATE_NOUNS, list_noun_forms
from argus_live.queries.models import ANY_THING, NounPhrase, Quantifier
from memory.labels import VOCABULARY

MAX_PHRASE_WORDS = 10

_PREPOSITIONS = frozenset({
    "about", "above", "across", "along", "around", "at", "behind", "below", "beneath", "beside", "between", "by", "for",
    "from", "in", "inside", "into", "near", "of", "on", "onto", "over", "through", "to", "under", "underneath", "with",
    "without",
})  # fmt: skip
_POSTMODIFIERS = _PREPOSITIONS | {"wearing", "holding", "carrying"}
_CLAUSE_WORDS = (AUXILIARIES - {"can"}) | {
    "after", "again", "ago", "also", "and", "anymore", "anywhere", "be", "because", "before", "being", "but", "else",
    "ever", "except", "he", "here", "how", "i", "if", "it", "me", "mine", "never", "not", "now", "or", "she", "should",
    "since", "so", "somewhere", "still", "than", "that", "them", "then", "there", "these", "they", "this", "those",
    "all", "as", "both", "once", "twice",
    "until", "us", "we", "what", "when", "where", "which", "while", "who", "why", "will", "yet", "you",
}  # fmt: skip
"""Closed-class words that cannot occur after the determiner of a noun phrase."""

_PARTICLES = PARTICLES | {"apart", "aside", "away", "back", "together"}
_POSTURE_PARTICIPLES = frozenset({"hanging", "hiding", "lying", "resting", "sitting", "sleeping", "standing"})
_LABEL_HEADS = frozenset(form for label in VOCABULARY for form in list_noun_forms(label.rpartition(" ")[2]))

_PRONOUNS: dict[str, tuple[Entity, Quantifier]] = {
    **dict.fromkeys(("anyone", "anybody", "someone", "somebody"), (PERSON, Quantifier())),
    **dict.fromkeys(("everyone", "everybody"), (PERSON, Quantifier(is_universal=True))),
    **dict.fromkeys(("nobody", "no 1", "noone"), (PERSON, Quantifier(0, 0))),
    **dict.fromkeys(("anything", "something"), (ANY_THING, Quantifier())),
    "everything": (ANY_THING, Quantifier(is_universal=True)),
    "nothing": (ANY_THING, Quantifier(0, 0)),
}
_GENERIC_NOUNS = frozenset({"thing", "things", "object", "objects", "item", "items", "stuff", "belongings"})
_SIDES = {
    "left": "left", "leftmost": "left", "right": "right", "rightmost": "right", "middle": "center", "center": "center",
    "centre": "center",
}  # fmt: skip
_ORDINALS = ORDINALS | {"first": 1, "1st": 1, "last": -1}

_PARTS = re.compile(
    r"(?:(?P<quantifier>all|both|every|each|any|none|neither|no|either|several|multiple"
    r"|(?:(?:more|fewer|less) than |at (?:least|most) |only |exactly |just |over )?\d{1,4}(?: or more)?) (?:of )?)?"
    rf"(?:(?P<determiner>{'|'.join(sorted(DETERMINERS - {'another'}))}) )?"
    r"(?:(?P<total>\d{1,4}) )?(?P<rest>.+)"
)
_LEADING_SELECTOR = re.compile(
    rf"(?:(?:very )?(?P<ordinal>{'|'.join(_ORDINALS)})|(?P<side>{'|'.join(_SIDES)})(?: hand)?) (?P<rest>.+)"
)
_TRAILING_SIDE = re.compile(rf"(?P<rest>.+) (?:on|in|at) the (?P<side>{'|'.join(_SIDES)})")


def parse_noun_phrase(text: str, vocabulary: Vocabulary, *, allow_prepositions: bool = False) -> NounPhrase | None:
    """Return None unless all of `text` (normalized, numbers in digits) is one noun phrase.

    Without `allow_prepositions`, "of" is the only preposition that the phrase may contain.
    """
    if text in _PRONOUNS:
        entity, pronoun_quantifier = _PRONOUNS[text]
        return NounPhrase(entity.noun, entity, quantifier=pronoun_quantifier)
    parts = _PARTS.fullmatch(text)
    if parts is None or len(text.split()) > MAX_PHRASE_WORDS:
        return None
    rest, determiner = parts["rest"], parts["determiner"] or ""
    quantifier = parse_quantifier(parts["quantifier"], parts["total"])
    if parts["total"] and vocabulary.is_enrolled(fold_text(f"{parts['total']} {rest}")):
        rest, quantifier = f"{parts['total']} {rest}", parse_quantifier(parts["quantifier"], None)
    ordinal = side = None
    if not vocabulary.match_exact(fold_text(rest)):
        if leading := _LEADING_SELECTOR.fullmatch(rest):
            rest, ordinal, side = leading["rest"], _ORDINALS.get(leading["ordinal"]), _SIDES.get(leading["side"])
        elif determiner == "the" and (trailing := _TRAILING_SIDE.fullmatch(rest)):
            rest, side = trailing["rest"], _SIDES[trailing["side"]]
    phrase = _parse_nominal(rest, vocabulary, allow_prepositions)
    return phrase and replace(phrase, determiner=determiner, quantifier=quantifier, ordinal=ordinal, side=side)


def find_noun_phrases(text: str, vocabulary: Vocabulary) -> list[NounPhrase]:
    """Return the phrases of an unparsed `text` that end in a known noun, with any modifiers after their determiner."""
    words, phrases, start = convert_number_words(text).split(), [], 0
    while start < len(words):
        end = start + 1
        for candidate_end in range(min(start + MAX_PHRASE_WORDS, len(words)), start, -1):
            phrase = parse_noun_phrase(" ".join(words[start:candidate_end]), vocabulary)
            if phrase and (phrase.entity.is_known or (phrase.head and phrase.determiner)):
                phrases.append(phrase)
                end = candidate_end
                break
        if words[start] in ("he", "she", "him", "who") and end == start + 1:
            phrases.append(NounPhrase(words[start], PERSON))
        start = end
    return phrases


def parse_quantifier(text: str | None, total: str | None = None) -> Quantifier | None:
    if text in ("all", "both", "every", "each") or (total and not text):
        return Quantifier(int(total or (2 if text == "both" else 1)), is_universal=True)
    if text is None:
        return None
    if (digits := re.search(r"\d+", text)) is None:
        return {"any": Quantifier(), "either": Quantifier(), "several": Quantifier(2), "multiple": Quantifier(2)}.get(
            text, Quantifier(0, 0)
        )
    number = int(digits[0])
    if text.startswith(("more", "over")):
        return Quantifier(number + 1)
    if text.startswith(("fewer", "less")):
        return Quantifier(0, number - 1)
    if text.startswith("at most"):
        return Quantifier(0, number)
    return Quantifier(number) if text.startswith("at least") or text.endswith("or more") else Quantifier(number, number)


def _ends_in_predicate(words: list[str], vocabulary: Vocabulary) -> bool:
    """Whether `words` probably go on after their head noun: "adapter plugged", "cup safe", "plate out of the rack"."""

    def is_noun(word: str) -> bool:
        return word in _LABEL_HEADS or vocabulary.match_exact(fold_text(word)) is not None

    if any(is_noun(word) and following in _PARTICLES for word, following in pairwise(words)):
        return True
    if len(words) < 2 or is_noun(words[-1]) or "of" in words:
        return False
    return any(map(is_noun, words[:-1])) or bool(re.fullmatch(r"\w{3,}(?:[^e]ed|ing|ly)", words[-1]))


def _parse_nominal(text: str, vocabulary: Vocabulary, allow_prepositions: bool) -> NounPhrase | None:
    if entity := vocabulary.match_exact(re.sub("^(?:set|pair|bunch) of ", "", fold_text(text))):
        return NounPhrase(text, entity)
    if text in _GENERIC_NOUNS:
        return NounPhrase(text, ANY_THING)
    words = text.split()
    head_end = next((index for index, word in enumerate(words) if word in _POSTMODIFIERS), len(words))
    forbidden = _CLAUSE_WORDS | _PRONOUNS.keys() | (set() if allow_prepositions else _POSTMODIFIERS - {"of"})
    if not head_end or forbidden & set(words) or DETERMINERS & {*words[:head_end], words[-1]}:
        return None
    if len(words) > 1 and words[-1] in _POSTURE_PARTICIPLES:
        return None
    if words[-1] in _POSTMODIFIERS | _PARTICLES or (not allow_prepositions and _ends_in_predicate(words, vocabulary)):
        return None
    if entity := vocabulary.match_homophone(fold_text(text)):
        return NounPhrase(text, entity)
    for head_start in range(head_end):
        head = vocabulary.match_exact(fold_text(" ".join(words[head_start:head_end])))
        # An action figure is no person.
        if head and head.is_known and not (head.is_mover and head.noun in APPROXIMATE_NOUNS):
            return NounPhrase(text, Entity(text), head=head, attributes=(*words[:head_start], *words[head_end:]))
    return NounPhrase(text, Entity(text))
