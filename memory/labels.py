"""Label categories that change how an object is tracked and described."""

import tomllib
from pathlib import Path

_TABLES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
SENSES: dict[str, str] = _TABLES.pop("senses")
"""For an ambiguous noun, the phrase that the open-vocabulary models are given instead."""
_CATEGORIES = {category: [label.strip() for label in labels.split(",")] for category, labels in _TABLES.items()}
COLORS = tuple(_CATEGORIES.pop("colors"))
VOCABULARY = tuple(label for labels in _CATEGORIES.values() for label in labels)
"""Every label that the open-vocabulary models choose among, in the order of their cached text embeddings."""
PORTABLE = frozenset(_CATEGORIES["portable"] + _CATEGORIES["containers"])
WEARABLE = frozenset(
    {"shoe", "slipper", "boot", "sock", "hat", "glove", "scarf", "belt", "jacket", "shirt", "trousers", "clothes"}
    | {"shorts", "skirt", "dress", "sweater", "apron"}
)
BODY_PARTS = frozenset(_CATEGORIES["body"])
NON_OBJECTS = BODY_PARTS | frozenset(_CATEGORIES["background"])
UNNAMED = "object"
"""The label of a thing that no model can name."""
MOVERS = frozenset(
    {"person", "bird", "cat", "dog", "horse", "sheep", "cow", "bear", "elephant", "zebra", "giraffe"}
    | {"bicycle", "car", "motorcycle", "bus", "train", "truck", "boat", "airplane"}
)
"""Labels of what moves by itself. These are tracked; everything else is a thing that rests where it is put."""
FURNITURE = frozenset(_CATEGORIES["furniture"])
"""Labels of what stays put and serves as a landmark."""
CONTAINERS = frozenset(_CATEGORIES["containers"])
"""Labels of what a thing can be put into."""


def strip_color(label: str) -> str:
    """The label without a leading color: `bag` for `black bag`."""
    first_word, _, rest = label.partition(" ")
    return rest if rest and first_word in COLORS else label


def disambiguate_phrase(phrase: str) -> str:
    """`phrase` with its household sense if it is an ambiguous noun, alone or after a color: `black remote control`."""
    noun = strip_color(phrase)
    return phrase.removesuffix(noun) + SENSES.get(noun, noun)
