"""The constructions in which a preposition, a particle or a bound filler adds nothing to a keyword parse.

Anywhere else such a word has a meaning that no slot holds ("came with a dog", "took off", "came late").
"""

import re

from argus_live.nlu.intents import Intent
from argus_live.nlu.keywords import AUXILIARIES, PARTICLES, RELATIONS, WORD_CLASSES, Tag
from argus_live.nlu.tags import Tags, Token

_TRANSPARENT_SYMBOLS = AUXILIARIES | {Tag.NOW, Tag.JUST, Tag.EVER}

_VERB = "(ARRIVE|RETURN|PUT|GO|LEAVE|MOVE|TOUCH|HOLD|COVER|ABANDON|SEE|FIND|HAPPEN)"
_OBJECT = "( (OBJECT|MOVER|IT|ANYTHING))?"
_BEFORE_SCENE = "@ ((FIRST|LAST) )?(SCENE|LOCATION|WHERE|WHEN)"
_STRANDED = "^WHERE:.* (WHERE|WHAT).* @( (BEFORE|FIRST|LAST|SCENE))?$"
_TOPIC = "(HAPPEN|HOW_MANY|FIND|AGAIN)( [a-z]+)? @"
_MOTION = f"(ARRIVE|RETURN){_OBJECT}( [a-z]+)? @(?! (OBJECT|MOVER|IT|ANYTHING))"
_INFINITIVE = f"(request|ABANDON|ACTOR|ANYTHING|MOVER|OBJECT|SCENE|FIRST|LAST) @ ({_VERB}|request)"
_BARE_MOTION = "^(COUNT|EXISTS):.* MOVER( in)? @( out)?$"

_CONSTRUCTIONS = {
    "you": "@",
    "request": r"^\w+:( (?!MOVER|OBJECT|WHO|WHAT|WHEN|HOW_)\w+)* @|(you|SCENE|IT)( to)? @|@ WHERE",
    "get": rf"@ {_VERB}|^(COUNT|EXISTS|SEE|SUMMARY|WHERE):(.* (ACTOR|you))? @",
    "make": "@ ARRIVE$",
    "rest": "^WHERE:|^(?!.* (MOVER|WHO)).* @ (SCENE|LOCATION|out)|^SEE:|LEAVE @",
    "stay": "^(HOW_LONG|WHERE):.* (OBJECT|MOVER|IT|ACTOR) @|@ ABANDON",
    "end_up": "^(WHERE|WHEN):",
    "located": "^WHERE:",
    "salient": r"^SUMMARY:|@ (\w+ )?(HOW_MANY|SEE|HAPPEN)|^\w+: @",
    "distinct": "^(COUNT|SEE):.* @ (MOVER|OBJECT|ANYTHING)",
    "late": r"^WHERE:.* ACTOR (\w+ )?@",
    "during": _BEFORE_SCENE,
    "past": f"{_MOTION}|{_BARE_MOTION}|{_BEFORE_SCENE}|(MOVE|HAPPEN){_OBJECT} @$|^WHERE:",
    "by": f"{_MOTION}|{_BARE_MOTION}|{_STRANDED}|{_VERB} @ (MOVER|WHO)$",
    "in": f"{_MOTION}|{_BARE_MOTION}|{_BEFORE_SCENE}|{_STRANDED}|@ end_up|WHEN @",
    "on": f"{_BEFORE_SCENE}|{_STRANDED}|{_TOPIC}",
    "at": f"{_BEFORE_SCENE}|{_STRANDED}|{_TOPIC}|(you|ACTOR) SEE @$|SCENE @$",
    "from": f"{_BEFORE_SCENE}|^WHERE:",
    "to": f"{_BEFORE_SCENE}|{_STRANDED}|{_TOPIC}|{_INFINITIVE}|SEE @$|^WHERE:",
    "for": f"@ (FIRST|LAST)|{_TOPIC}|^HOW_LONG:|^WHERE:",
    "with": "FIRST @$",
    "next to": _STRANDED,
    "near": _STRANDED,
    "beside": _STRANDED,
    "in front of": _BEFORE_SCENE,
    "out of": _BEFORE_SCENE,
    "up": f"(HOLD|HAPPEN|HOW_MANY|ARRIVE){_OBJECT} @",
    "down": f"(PUT|LEAVE|FIND){_OBJECT} @",
    "out": f"(ARRIVE|FIRST|FIND|SEE|rest|in){_OBJECT} @|^(?!.* WHAT).* (GO|LEAVE) @$|@ SCENE|(OBJECT|ANYTHING) @$",
    "off": f"(ARRIVE|HOLD){_OBJECT} @",
}
"""For each word class, a pattern for the intent, a colon and the symbols of the question, with `@` for the word."""

_SYNONYMS = {"into": "in", "inside": "in", "onto": "on", "upon": "on", "close to": "near", "off of": "from"}


def find_unbound_words(intent: Intent, tags: Tags) -> list[str]:
    """Return the prepositions, particles and bound fillers of `tags` that stand in none of their constructions."""
    tokens = [(token, symbol) for token in tags.tokens if (symbol := _get_symbol(token))]
    symbols = [symbol.replace(" ", "_") for _, symbol in tokens]
    return [
        token.text
        for index, (token, word_class) in enumerate(tokens)
        if not token.symbol
        if word_class not in _CONSTRUCTIONS
        or not re.search(
            _CONSTRUCTIONS[word_class], " ".join([f"{intent.name}:", *symbols[:index], "@", *symbols[index + 1 :]])
        )
    ]


def _get_symbol(token: Token) -> str:
    """Return the symbol or the word class of `token`, or "" if no construction depends on it."""
    if token.symbol:
        return "" if token.symbol in _TRANSPARENT_SYMBOLS else token.symbol
    is_function_word = token.text in RELATIONS or token.text in PARTICLES
    return WORD_CLASSES.get(token.text) or (_SYNONYMS.get(token.text, token.text) if is_function_word else "")
