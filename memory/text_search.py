"""Keyword extraction, stemming and FTS5 queries. Every search uses SQLite's Porter stemmer."""

import re
import sqlite3
from contextlib import closing
from functools import lru_cache

_STOP_WORDS = (
    "a about an and any are as at be been by can could d did do does for from had has have he her his how i in is"
    " it its ll m me my of on or our please re s she so that the their them then there these they this those to ve"
    " was we were what when where which who will with would you your"
)
STOP_WORDS = frozenset(_STOP_WORDS.split())

MAX_SEARCH_WORDS = 24
"""Bounds the size of the SQL query. No real question has this many keywords."""


def split_lowercase_words(text: str) -> list[str]:
    """Not case-folded, because FTS5 does not fold "ß" to "ss"."""
    return re.findall(r"[^\W_]+", text.lower())


def extract_keywords(text: str) -> list[str]:
    """Return the distinct lower-case words of `text` in order, without stop words or a plural s."""
    words = (word for word in re.findall(r"\w+", text.casefold()) if word not in STOP_WORDS)
    return list(dict.fromkeys(word.removesuffix("s") if len(word) > 3 else word for word in words))


@lru_cache(maxsize=8192)
def stem_word(word: str) -> str:
    """Return the term under which the FTS5 indexes store `word`."""
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(
            """create virtual table words using fts5 (word, tokenize = 'porter unicode61 remove_diacritics 2');
            create virtual table terms using fts5vocab (words, 'instance')"""
        )
        connection.execute("insert into words values (?)", [word])
        return " ".join(term for (term,) in connection.execute("select term from terms order by offset")) or word


def extract_stems(text: str) -> set[str]:
    return {stem_word(word) for word in split_lowercase_words(text.casefold()) if word not in STOP_WORDS}


def build_ranking_query(index: str, query: str) -> tuple[str, list[str]]:
    """Return SQL and parameters for the `id` of each row of the FTS5 table `index` that has a keyword of `query`.

    The column `score` counts the keywords that the row has.
    """
    words = split_lowercase_words(query)
    terms = [f'"{word}"' for word in dict.fromkeys(words) if word not in STOP_WORDS][:MAX_SEARCH_WORDS] or ['""']
    hits = " union all ".join([f"select rowid as id from {index} where {index} match ?"] * len(terms))
    return f"select id, count(*) as score from ({hits}) group by id", terms
