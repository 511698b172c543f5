"""Noun phrases, counts and lists for replies."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from argus_live.core.time.numbers import spell_number
from argus_live.queries.lexicon import DISPLAY_NOUNS, PRONOUNS, is_plural, pluralize
from argus_live.queries.models import NounPhrase
from argus_live.queries.reliability import Reliability, assess_label, bound_mover_count, is_label_reportable
from memory.labels import FURNITURE, MOVERS, UNNAMED
from memory.models import Event, Object

MAX_LISTED = 7
"""The maximum number of noun phrases in one list."""


def get_noun(obj: Object | Event) -> str:
    label = obj.label or UNNAMED
    return obj.name or DISPLAY_NOUNS.get(label, "thing" if label == UNNAMED else label)


def format_definite(obj: Object | Event) -> str:
    """Return the noun phrase of `obj` as a subject: "your keys", "the cup", "Rex", "someone"."""
    if obj.name:
        return format_possessive(obj.name)
    if obj.label in ("person", UNNAMED):
        return "someone" if obj.label == "person" else "something"
    return format_indefinite(get_noun(obj)) if obj.label in MOVERS else f"the {get_noun(obj)}"


def format_possessive(name: str) -> str:
    """Prefix "your", unless `name` is a possessive or a proper name."""
    return name if "'s " in name or (name.istitle() and " " not in name and not is_plural(name)) else f"your {name}"


def format_indefinite(noun: str) -> str:
    if noun in PRONOUNS or is_plural(noun):
        return noun
    return f"{'an' if noun[:1] in 'aeiou' and not noun.startswith(('uni', 'us')) else 'a'} {noun}"


def format_noun_phrase(phrase: NounPhrase) -> str:
    """Return `phrase` as the question introduced it: "your keys", "the cup", "a dog", "any bottles"."""
    text = "TV" if phrase.text == "tv" else phrase.text
    if phrase.entity.is_enrolled or phrase.determiner in ("my", "our") or "'s " in text:
        return format_possessive(phrase.entity.noun if phrase.entity.is_enrolled else text)
    if phrase.is_definite or (phrase.quantifier and phrase.quantifier.is_universal):
        return f"the {text}"
    return format_indefinite(text) if phrase.determiner in ("a", "an") else f"any {text}"


def format_count(count: int, noun: str) -> str:
    """Return "one bottle", "three people" or "two sets of keys"."""
    if is_plural(noun) and count:
        return f"{spell_number(count)} {'set' if count == 1 else 'sets'} of {noun}"
    return f"{spell_number(count) if count else 'no'} {noun if count == 1 else pluralize(noun)}"


def describe_frequency(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{spell_number(count)} times")


def describe_visitor_count(visit_count: int, noun: str = "person") -> str:
    """Visits are an upper bound on visitors: one may have come back, or have been lost by the tracker."""
    return f"up to {format_count(visit_count, noun)}" if visit_count > 1 else format_count(visit_count, noun)


def format_count_range(minimum: int, maximum: int, noun: str) -> str:
    """Return "two people", "one or two people", "between two and five people" or "what may be one person"."""
    if minimum in (0, maximum):
        return ("what may be " if maximum > minimum else "") + format_count(maximum, noun)
    if maximum == minimum + 1:
        return f"{spell_number(minimum)} or {format_count(maximum, noun)}"
    return f"between {spell_number(minimum)} and {format_count(maximum, noun)}"


def describe_mover_count(movers: Sequence[Object], noun: str) -> str:
    return format_count_range(bound_mover_count([mover.confidence for mover in movers]), len(movers), noun)


def describe_some_movers(movers: Sequence[Object], noun: str) -> str:
    """Return "someone" or "a dog", for a question that does not ask how many there are."""
    required = Reliability.PLAUSIBLE if noun in ("person", "dog", "cat") else Reliability.CERTAIN
    hedge = "" if any(assess_label(mover) >= required for mover in movers) else "what may be "
    return hedge + ("someone" if noun == "person" else format_indefinite(noun))


def select_verb_form(subject: str, singular: str, several: str) -> str:
    """Return the form that agrees in number with `subject`."""
    return several if is_plural(subject) and not subject.istitle() else singular


def join_list(items: Iterable[str], last: str = "and") -> str:
    *rest, final = items
    return f"{', '.join(rest)} {last} {final}" if rest else final


def describe_objects(objects: Sequence[Object], most: int = MAX_LISTED) -> str:
    """Return a list such as "your keys, three bottles and what may be a vase"."""
    objects = [obj if is_label_reportable(obj) else replace(obj, label=UNNAMED, probable=False) for obj in objects]
    people = [obj for obj in objects if obj.label == "person" and obj.name is None]
    duplicates = sorted(people, key=lambda obj: -obj.confidence)[
        max(bound_mover_count([obj.confidence for obj in people]), 1) :
    ]
    ordered = sorted(
        (obj for obj in objects if obj not in duplicates),
        key=lambda item: (item.name is None, item.label == UNNAMED, item.label in FURNITURE, item.label not in MOVERS),
    )
    groups = Counter((get_noun(obj), obj.name is not None, _is_doubtful(obj)) for obj in ordered)
    keys = sorted(groups, key=lambda key: key[2] and not key[1])
    listed = keys if len(keys) <= most + 1 else keys[:most]
    phrases = [_describe_group(*key, groups[key]) for key in listed if key[1] or not key[2]]
    if len(listed) < len(keys):
        phrases.append("other things")
    if doubtful := [_describe_group(key[0], False, False, groups[key]) for key in listed if key[2] and not key[1]]:
        phrases.append(f"what may be {join_list(doubtful)}")
    return join_list(phrases)


def _is_doubtful(obj: Object) -> bool:
    required = Reliability.PLAUSIBLE if obj.label == "person" else Reliability.CERTAIN
    return obj.probable or (obj.label != UNNAMED and assess_label(obj) < required)


def join_sentences(*parts: str) -> str:
    """Join the non-empty `parts`, each capitalized and with final punctuation."""
    return " ".join(part[0].upper() + part[1:] + ("" if part[-1] in '.?!"' else ".") for part in parts if part)


def merge_replies(texts: Iterable[str]) -> str:
    """Join `texts`, keeping each sentence once."""
    return join_sentences(*dict.fromkeys(part.removesuffix(".") for text in texts for part in text.split(". ")))


def _describe_group(noun: str, is_enrolled: bool, probable: bool, count: int) -> str:
    if noun == "thing" and not is_enrolled:
        return f"{'something' if count == 1 else 'some things'} that I can't name"
    phrase = (
        format_count(count, noun) if count > 1 else format_possessive(noun) if is_enrolled else format_indefinite(noun)
    )
    return f"probably {phrase}" if probable else phrase
