"""Matching a search box's words against labels, names, zones, sources and event types."""

import re
from collections import defaultdict
from collections.abc import Iterable

from memory.database import Database
from memory.labels import UNNAMED
from memory.text_search import stem_word

MAX_WORDS = 12
"""Later words of a query are ignored."""

STOP_WORDS = frozenset(
    {"a", "an", "at", "came", "from", "in", "my", "on", "our", "probably", "the", "to", "went", "within", "your"}
)
"""Words in an event's line, or in a search for it, that select nothing."""

SYNONYMS = {UNNAMED: ("something",), "person": ("people", "someone")}
"""The words that pages and answers show in place of these labels."""


def parse_query(text: str) -> list[str]:
    """A query of stop words alone is kept, as it may be the start of a longer word."""
    words = _tokenize(text)
    return ([word for word in words if word not in STOP_WORDS] or words)[:MAX_WORDS]


class TermMatcher:
    def __init__(self, database: Database) -> None:
        self._aliases = defaultdict[str, list[str]](list, {label: [*words] for label, words in SYNONYMS.items()})
        for name, alias in database.fetch_all("select lessons.name, names.name from names join lessons on id = lesson"):
            self._aliases[name].append(alias)

    def select_values(self, word: str, values: Iterable[str]) -> list[str]:
        """Return the `values` in which, or in an alias of which, a word starts with `word` or has its stem."""
        stem = stem_word(word)

        def is_match(value: str) -> bool:
            tokens = _tokenize(" ".join([value, *self._aliases.get(value, ())]))
            return any(token.startswith(word) or stem_word(token) == stem for token in tokens)

        return [value for value in values if is_match(value)]

    def filter_values(self, query: str, values: Iterable[str]) -> list[str]:
        """Return the `values` that match every word of `query`."""
        for word in parse_query(query):
            values = self.select_values(word, values)
        return list(values)


def _tokenize(text: str) -> list[str]:
    return re.findall(r"[^\W_]+|[^\w\s-]", text.casefold())
