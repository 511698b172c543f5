"""Finding the name of a state region, and one of its values, in lowercase text."""

import re
from collections.abc import Iterable, Sequence

from argus_live.queries.entity_resolver import fold_text
from argus_live.queries.lexicon import list_noun_forms
from memory.repositories.states import StateRegion

REGION = "REGION"
VALUE = "VALUE"
"""The placeholders that replace the two in a text."""

_VALUE_WORDS = {
    "open": "open opens opened opening ajar",
    "closed": "closed close closes closing shut shuts",
    "on": "on lit running",
    "off": "off",
    "locked": "locked lock locks",
    "unlocked": "unlocked unlock unlocks",
}
COMMON_VALUES = tuple(_VALUE_WORDS)
OPPOSITE_VALUES = {
    "open": "closed",
    "closed": "open",
    "on": "off",
    "off": "on",
    "locked": "unlocked",
    "unlocked": "locked",
}

_SYNONYMS = (
    ("fridge", "refrigerator"),
    ("tv", "television", "telly"),
    ("stove", "hob", "cooker", "cooktop", "burner"),
    ("lamp", "light"),
)


def find_regions(text: str, regions: Sequence[StateRegion]) -> tuple[list[StateRegion], str]:
    """Return the regions that `text` may mean, and `text` with `REGION` in place of the name.

    A whole name outranks a synonym or a last word: "door" means the front door only if no region is called door.
    """
    for list_names in (_list_full_names, _list_short_names):
        names = sorted({name for region in regions for name in list_names(region)}, key=len, reverse=True)
        for name in names:
            pattern = rf"\b(?:(?:the|my|our|that) )?{re.escape(name)}(?: door)?\b"
            if re.search(pattern, text):
                matching = [region for region in regions if name in list_names(region)]
                return matching, re.sub(pattern, REGION, text, count=1)
    return [], text


def find_values(text: str, values: Iterable[str]) -> tuple[list[str], str]:
    """Return the values that `text` names, in its order, and `text` with `VALUE` in place of each."""
    by_word = {word: value for value in values for word in _VALUE_WORDS.get(value, "").split()}
    by_word |= {fold_text(value): value for value in values}
    pattern = rf"\b(?:{'|'.join(map(re.escape, sorted(by_word, key=len, reverse=True)))})\b"
    return [by_word[word] for word in re.findall(pattern, text)], re.sub(pattern, VALUE, text)


def _list_full_names(region: StateRegion) -> set[str]:
    return list_noun_forms(fold_text(region.name))


def _list_short_names(region: StateRegion) -> set[str]:
    *modifiers, head = fold_text(region.name).split()
    heads = next((group for group in _SYNONYMS if list_noun_forms(head) & set(group)), (head,))
    names = {form for head in heads for form in list_noun_forms(head)}
    # "The fridge" also means the region "fridge door".
    return (
        names
        | {" ".join([*modifiers, name]) for name in names}
        | ({" ".join(modifiers)} if modifiers and head == "door" else set())
    )
