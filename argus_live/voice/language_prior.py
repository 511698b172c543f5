"""A small language model of English questions to Argus, which steers a recognizer's beam search."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from argus_live.core.time.numbers import convert_number_words
from argus_live.queries.lexicon import NOUNS, list_noun_forms
from memory.labels import MOVERS, VOCABULARY
from processors.speech.protocols import RecognitionBias, WordScore

EXAMPLE_QUESTIONS = (
    "Where is the bag? Where did I put my watch? Have you seen my hat? When did you last see the box? "
    "Did the plant move? Is the coat still there? How many people are there? How long has it been there? "
    "What happened yesterday? What do you see? Can you find my pen? Is there a cat? Has anything changed? "
    "Where did I leave the..."
)
"""The kinds of question that Argus answers, and Whisper's prompt. Without an unfinished one it would invent names."""

# Log-priors, in nats.
TRIGRAM_LOG_PRIOR = 0.7
"""For a word that follows the same two words in one of `EXAMPLE_QUESTIONS`, whatever the object."""
HINT_LOG_PRIOR = 3.0
"""For a hinted name after a determiner."""
EVERYDAY_NOUN_LOG_PRIOR = 2.0
"""For any other everyday object after a determiner."""

DETERMINERS = frozenset({"my", "our", "the", "a", "an", "any", "many"})
_ARTICLES = frozenset({"my", "the", "a", "an"})
_CONTRACTED_IS = re.compile(r"\b(where|what|who|there|it)'s\b")
_OBJECT_TOKEN = "<object>"


def _list_word_forms(names: Iterable[str]) -> frozenset[str]:
    words = (word for name in names for word in split_words(name) if len(word) > 1)
    return frozenset(form for word in words for form in (word, *list_noun_forms(word)))


def _list_prefixes(words: Iterable[str]) -> frozenset[str]:
    return frozenset(word[:length] for word in words for length in range(1, len(word) + 1))


def split_words(text: str) -> list[str]:
    return re.findall(r"\w+", _CONTRACTED_IS.sub(r"\1 is", text.casefold()))


EVERYDAY_NOUNS = _list_word_forms([*VOCABULARY, *(noun for noun, labels in NOUNS.items() if not labels & MOVERS)])


def create_bias(hints: Sequence[str], is_english: bool = True) -> RecognitionBias:
    """`hints` starts with the wake word."""
    if not is_english:
        return RecognitionBias(hints)
    return RecognitionBias(hints, EXAMPLE_QUESTIONS, LanguagePrior(hints).score_text)


class LanguagePrior:
    def __init__(self, hints: Sequence[str]) -> None:
        self._wake_word = hints[0].casefold()
        hint_words = _list_word_forms(hints)
        self._name_priors = dict.fromkeys(EVERYDAY_NOUNS, EVERYDAY_NOUN_LOG_PRIOR)
        self._name_priors |= dict.fromkeys(hint_words, HINT_LOG_PRIOR)
        self._hint_prefixes = _list_prefixes(hint_words)
        examples = (split_words(question) for question in EXAMPLE_QUESTIONS.split("?"))
        self._trigrams = frozenset(trigram for words in examples for trigram in self._list_trigrams(words))

    def score_text(self, text: str, is_complete: bool) -> WordScore:
        """Unless `text` is complete, its last word may be the start of a longer one."""
        words = split_words(text)
        request = words[1:] if words[:1] == [self._wake_word] else words
        log_prior = TRIGRAM_LOG_PRIOR * len(self._trigrams.intersection(self._list_trigrams(request)))
        name_priors = [self._name_priors.get(word, 0) for before, word in pairwise(words) if before in DETERMINERS]
        if not is_complete and len(words) > 1 and words[-2] in DETERMINERS and words[-1] in self._hint_prefixes:
            name_priors.append(HINT_LOG_PRIOR)
        if is_complete and words and words[-1] in _ARTICLES:
            # Otherwise the speech before a hesitation would gain from an invented name.
            name_priors.append(HINT_LOG_PRIOR + TRIGRAM_LOG_PRIOR)
        key = tuple("the" if word in _ARTICLES else word for word in convert_number_words(" ".join(words)).split())
        return WordScore(key, log_prior + max(name_priors, default=0))

    def _list_trigrams(self, words: Sequence[str]) -> list[tuple[str, ...]]:
        tokens = ["", ""]
        for word in words:
            tokens.append(_OBJECT_TOKEN if tokens[-1] in DETERMINERS else word)
        return list(zip(tokens, tokens[1:], tokens[2:], strict=False))
