"""Tags keywords, numbers, pronouns and function words. It does not read the log."""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import TypeVar

from argus_live.nlu.keywords import (
    ACTIONS,
    AUXILIARIES,
    DETERMINERS,
    KEYWORD_TAGS,
    NEUTRAL_ADVERBS,
    ORDINALS,
    PARTICLES,
    PAST_FORMS,
    RELATIONS,
    RESTRICTIVE_WORDS,
    Tag,
)
from argus_live.nlu.tags import Tags
from argus_live.queries.entity_resolver import PERSON, compute_phonetic_key, is_one_edit_apart

T = TypeVar("T")

MAX_PHRASE_WORDS = 8
"""The maximum number of words in a keyword phrase, a zone name or a taught name."""

FUNCTION_WORDS = AUXILIARIES | DETERMINERS | PARTICLES | RELATIONS.keys()
VERBS = {
    *ACTIONS,
    Tag.LEAVE,
    Tag.HAPPEN,
    Tag.WHERE,
    Tag.FIND,
    Tag.SEE,
    Tag.READ,
    Tag.WHAT,
    Tag.HOW_MANY,
}
_ADJECTIVES = frozenset({*ORDINALS, "new", "old", "missing", "lost", "left", "right", "middle", "remaining"})


def tag_keyword(tags: Tags, start: int) -> int:
    """Tag the word or phrase at `start`, which names no entity, and return its length in words."""
    words, word = tags.words, tags.words[start]
    length, keyword_tag = match_longest(words, start, KEYWORD_TAGS.get)
    relation_length, _ = match_longest(words, start, RELATIONS.get)
    if relation_length > length or (word == "not" and length == 1 and _is_rhetorical_negation(words, start)):
        tags.is_negated |= word == "not"
        return max(relation_length, 1)
    if keyword_tag:
        tags.shape += [] if keyword_tag is Tag.FILLER else [keyword_tag]
        if " ".join(words[start : start + length]) in RESTRICTIVE_WORDS:
            tags.modifier_indexes.append(start + length - 1)
        return length
    if word in ORDINALS or (word.isdecimal() and len(word) < 6):
        _tag_number(tags, start)
    elif word in ("he", "she", "him"):
        tags.add_mention(PERSON, "the")
    elif word in ("that", "this", "those", "these") and _is_pronoun(words, start):
        tags.shape.append(Tag.IT)
    elif word in AUXILIARIES:
        tags.shape.append(word)
    elif word in PARTICLES and not tags.keyword_tags & VERBS:
        tags.shape.append(Tag.BEYOND if word == "off" or start == len(words) - 1 else Tag.SCENE)
    elif word not in FUNCTION_WORDS:
        _tag_unlisted_word(tags, word)
    return 1


def _tag_unlisted_word(tags: Tags, word: str) -> None:
    resolved_tag = match_unlisted_keyword(word)
    if resolved_tag is None:
        tags.unknown_words.append(word)
    elif resolved_tag is not Tag.FILLER:
        tags.shape.append(resolved_tag)


def _tag_number(tags: Tags, start: int) -> None:
    """Tag an ordinal, a cardinal, or the pronoun "one" ("the left one", "when was one taken?")."""
    word, before, after = tags.words[start], tags.words[start - 1 : start], tags.words[start + 1 : start + 2]
    if word in ORDINALS or (before == ["number"] and tags.mentions):
        tags.ordinal = ORDINALS.get(word) or int(word) or None
    elif word == "1" and not tags.mentions and set(after) <= AUXILIARIES | PAST_FORMS and not tags.has_word("number"):
        tags.shape += [] if Tag.WHAT in tags.keyword_tags else [Tag.IT]
    elif word != "1" or not find_determiner(tags, start):
        tags.number = int(word) if tags.number is None and "or" not in before + after else None


def _is_rhetorical_negation(words: list[str], start: int) -> bool:
    """Whether this "not" leaves the meaning as it is: "didn't it move?", "you haven't seen my keys?"."""
    return start <= 2 and start > 0 and words[start - 1] in AUXILIARIES and (start == 1 or words[0] in ("you", "there"))


def _is_pronoun(words: list[str], start: int) -> bool:
    """Whether "that" is a pronoun here, not the start of "that cup" or of "the cup that moved"."""
    following = KEYWORD_TAGS.get(words[start + 1]) if start + 1 < len(words) else Tag.HAPPEN
    return start > 0 and words[start - 1] in AUXILIARIES | {"read"} and following in (*ACTIONS, Tag.HAPPEN, Tag.READ)


def match_longest(words: list[str], start: int, look_up: Callable[[str], T | None]) -> tuple[int, T | None]:
    for length in range(min(MAX_PHRASE_WORDS, len(words) - start), 0, -1):
        if found := look_up(" ".join(words[start : start + length])):
            return length, found
    return 0, None


def measure_keyword(words: list[str], start: int) -> int:
    """Return the length of the keyword at `start`. It is one less for a filler, so that a name wins a tie."""
    length, keyword_tag = match_longest(words, start, KEYWORD_TAGS.get)
    return length - (keyword_tag in (Tag.FILLER, Tag.SCENE))


def find_determiner(tags: Tags, start: int) -> str:
    """Return the determiner of the noun at `start`, skipping ordinals, cardinals and adjectives."""
    for word in reversed(tags.words[max(start - 3, 0) : start]):
        if word in DETERMINERS or word in ("many", "which"):
            return word
        describes = word in _ADJECTIVES or word in tags.unknown_words or word.isdecimal()
        if word in FUNCTION_WORDS or not (describes or KEYWORD_TAGS.get(word) in (Tag.FIRST, Tag.LAST, Tag.FILLER)):
            break
    return ""


@cache
def _build_phonetic_index() -> Mapping[str, Tag]:
    return {
        compute_phonetic_key(word): keyword_tag
        for word, keyword_tag in KEYWORD_TAGS.items()
        if len(word) > 5 and " " not in word
        if keyword_tag not in ACTIONS  # A verb that sounds like one is most often another verb: sweeping, swiping.
    }


@lru_cache(maxsize=256)
def match_unlisted_keyword(word: str) -> Tag | None:
    """Return the tag of a neutral adverb or a misspelled keyword. A substituted letter is no typo: talking, taking."""
    if word in NEUTRAL_ADVERBS:
        return Tag.FILLER
    typo_tags = (
        keyword_tag
        for known, keyword_tag in KEYWORD_TAGS.items()
        if known[0] == word[0] and len(word) > 3 and keyword_tag is not Tag.BEYOND and is_one_edit_apart(known, word)
        if sorted(known) == sorted(word) or (len(word) > 4 and (len(known) > len(word) or set(known) == set(word)))
    )
    return next(typo_tags, None) or (_build_phonetic_index().get(compute_phonetic_key(word)) if len(word) > 4 else None)
