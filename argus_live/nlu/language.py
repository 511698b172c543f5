"""Detecting that a question is not in English."""

import re
import unicodedata

from argus_live.nlu.keywords import AUXILIARIES, DETERMINERS, KEYWORD_TAGS

_FOREIGN_FUNCTION_WORDS = frozenset({
    "alguien", "cuando", "cuantas", "cuantos", "donde", "el", "esta", "estan", "hay", "las", "los", "mis", "que",
    "quien",
    "combien", "est", "il", "le", "les", "mes", "mon", "ou", "quand", "quelqu", "qui", "sont",
    "das", "der", "ist", "jemand", "mein", "meine", "sind", "viele", "wann", "wie", "wo",
    "chi", "cosa", "dov", "dove", "mie", "qualcuno", "quante", "sono",
    "alguem", "cade", "estao", "minha", "minhas", "onde", "quantas",
    "hoeveel", "iemand", "mijn", "waar", "wanneer", "zijn", "gdzie", "jest", "moje", "ktos",
    "hvor", "mina", "var", "kahan", "hai", "nerede", "mana",
})  # fmt: skip
"""Frequent question words of languages in Latin script, without accents, that are not common English words."""


def is_foreign_language(text: str) -> bool:
    """Whether foreign function words and words in another script outnumber the English keywords in `text`."""
    letters = "".join(
        item for item in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(item)
    )
    words = re.findall(r"[^\W\d_]+", letters)
    foreign_count = sum(word in _FOREIGN_FUNCTION_WORDS or not word.isascii() for word in words)
    return foreign_count > sum(word in KEYWORD_TAGS or word in AUXILIARIES or word in DETERMINERS for word in words)
