"""Ranks a recognizer's hypotheses by what Argus knows, and detects a doubtful transcript or an ambiguous name."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import IntEnum, auto
from itertools import takewhile

from rapidfuzz import fuzz

from argus_live.core.context import AppContext
from argus_live.queries.entity_resolver import Vocabulary
from argus_live.voice.hints import list_hints
from argus_live.voice.language_prior import DETERMINERS, EVERYDAY_NOUNS, split_words
from argus_live.voice.text_rules import normalize_text
from memory.labels import MOVERS
from memory.text_search import STOP_WORDS
from processors.speech.beam_search import limit_prior_override
from processors.speech.protocols import Hypothesis

MAX_NAME_WORDS = 4

UNPARSED_LOG_PRIOR = -3.0
"""In nats, for a sentence that the direct answerer does not understand."""
MIN_PROBABILITY_RATIO = 0.2
"""The probability of a second name, relative to that of the best one, from which the user is asked."""
MIN_FAMILIAR_NAME_RATIO = 0.003
"""The same where the second name is more familiar: a question costs less than denying a known object."""
MIN_CLEAR_MARGIN = 0.7
"""In nats. If a hypothesis with other words scores within this of the best one, the user confirms the question."""
MAX_DOUBTFUL_LOG_PROB = -2.5
"""Below this log-probability, the user confirms a question."""
MAX_DOUBTFUL_RARE_NAME_LOG_PROB = -0.5
"""The same for a question whose name is neither in the memory nor an everyday noun."""
WORD_LOG_PROB = -0.1
"""Lowers both thresholds for each word, since a long sentence is improbable even when it is correct."""
MIN_HOMOPHONE_SIMILARITY = 85
"""Out of 100. Names this similar are two spellings or inflections, which a spoken question cannot contrast."""

_NAME_TERMINATORS = STOP_WORDS | {"ago", "before", "behind", "here", "near", "next", "now", "still", "today", "under"}
_NON_OBJECT_WORDS = frozenset({
    "afternoon", "camera", "day", "evening", "first", "hour", "last", "left", "middle", "minute", "moment", "morning",
    "night", "past", "right", "room", "summary", "time", "times", "video", "week",
})  # fmt: skip
"""A phrase that starts with one of these is a time or a region, not an object."""


class _Familiarity(IntEnum):
    RARE = auto()
    EVERYDAY = auto()
    STORED = auto()


def rank_hypotheses(hypotheses: Sequence[Hypothesis], is_expected: Callable[[str], bool]) -> list[Hypothesis]:
    """Return `hypotheses` best first, with `UNPARSED_LOG_PRIOR` added to those that are not expected.

    Parsing is slow, so one that is too improbable to rival an earlier one is left as it is.
    """
    rescored: list[Hypothesis] = []
    for hypothesis in hypotheses:
        is_outranked = any(hypothesis.score < other.score + math.log(MIN_PROBABILITY_RATIO) for other in rescored)
        penalty = 0 if is_outranked or is_expected(hypothesis.text) else UNPARSED_LOG_PRIOR
        rescored.append(replace(hypothesis, log_prior=hypothesis.log_prior + penalty))
    return limit_prior_override(sorted(rescored, key=lambda hypothesis: -hypothesis.score))


class NameIndex:
    """A snapshot of the names in the memory. Only the constructor reads the database."""

    def __init__(self, app_context: AppContext) -> None:
        self.hints = list_hints(app_context)
        self._vocabulary, self._labels = Vocabulary(app_context), frozenset(app_context.event_log.list_labels())

    def is_doubtful(self, hypotheses: Sequence[Hypothesis]) -> bool:
        """Whether the first of the ranked `hypotheses` needs the user's confirmation. False if there are none."""
        if not hypotheses:
            return False
        best, *others = hypotheses
        name = _extract_name(best.text)
        is_rare_name = name and self._get_familiarity(name) == _Familiarity.RARE
        threshold = MAX_DOUBTFUL_RARE_NAME_LOG_PROB if is_rare_name else MAX_DOUBTFUL_LOG_PROB
        return best.log_prob < threshold + WORD_LOG_PROB * len(best.text.split()) or any(
            other.score > best.score - MIN_CLEAR_MARGIN and _has_other_content(other.text, best.text)
            for other in others
        )

    def find_name_choices(self, question: str, hypotheses: Sequence[Hypothesis]) -> dict[str, str]:
        """Return the two candidate names, each with its question, if the name is ambiguous. Otherwise empty."""
        recognized = _extract_name(question)
        if not recognized or not (alternative := self._find_alternative(recognized, hypotheses)):
            return {}
        recognized, alternative = _strip_common_suffix(recognized, alternative)
        alternative = [recognized[0], *alternative[1:]]
        pattern = r"\b" + r"\W+".join(map(re.escape, recognized)) + r"\b"
        corrected = re.sub(pattern, " ".join(alternative), question.replace("’", "'"), count=1, flags=re.IGNORECASE)
        choices = [(_format_name(recognized), question), (_format_name(alternative), corrected)]
        return dict(reversed(choices) if self._is_known(alternative) and not self._is_known(recognized) else choices)

    def _find_alternative(self, recognized: list[str], hypotheses: Sequence[Hypothesis]) -> list[str] | None:
        """Return another name that is nearly as probable as `recognized`, summed over the ranked `hypotheses`."""
        probabilities, recognized_probability = defaultdict[tuple[str, ...], float](float), 0.0
        for hypothesis in hypotheses:
            if not (name := _extract_name(hypothesis.text)):
                continue
            if self._is_same_name(name, recognized):
                recognized_probability += math.exp(hypothesis.score)
            else:
                probabilities[tuple(name)] += math.exp(hypothesis.score)
        for candidate in sorted(probabilities, key=probabilities.__getitem__, reverse=True):
            is_more_familiar = self._get_familiarity(candidate) > self._get_familiarity(recognized)
            min_ratio = MIN_FAMILIAR_NAME_RATIO if is_more_familiar else MIN_PROBABILITY_RATIO
            if probabilities[candidate] >= min_ratio * recognized_probability:
                return list(candidate)
        return None

    def _is_same_name(self, first: list[str], second: list[str]) -> bool:
        if self._list_referents(first) & self._list_referents(second):
            return True
        first_phrase, second_phrase = ("".join(name[1:]) for name in _strip_common_suffix(first, second))
        return first[1:] == second[1:] or fuzz.ratio(first_phrase, second_phrase) >= MIN_HOMOPHONE_SIMILARITY

    def _get_familiarity(self, name: Sequence[str]) -> _Familiarity:
        """A word for a person or an animal is never `STORED`, since any visitor would make "sister" so."""
        if (referents := self._list_referents(name)) - MOVERS:
            return _Familiarity.STORED
        return _Familiarity.EVERYDAY if referents or EVERYDAY_NOUNS.intersection(name[1:]) else _Familiarity.RARE

    def _is_known(self, name: Sequence[str]) -> bool:
        return bool(self._list_referents(name))

    def _list_referents(self, name: Sequence[str]) -> set[str]:
        """Return the enrolled names, logged labels and hints that `name` mentions."""
        phrase = " ".join(name[1:])
        referents = {hint for hint in self.hints if f" {normalize_text(hint)} " in f" {phrase} "}
        for entity in (self._vocabulary.resolve(phrase), *self._vocabulary.find_mentions(phrase)):
            referents.update(entity.names, entity.labels & self._labels)
        return referents


def _has_other_content(first: str, second: str) -> bool:
    """Whether the texts differ in more than a spelling, an inflection or an added word."""
    first_words, second_words = (set(split_words(text)) for text in (first, second))
    first_only, second_only = (
        "".join(sorted(words)) for words in (first_words - second_words, second_words - first_words)
    )
    return bool(first_only and second_only) and fuzz.ratio(first_only, second_only) < MIN_HOMOPHONE_SIMILARITY


def _strip_common_suffix(first: list[str], second: list[str]) -> tuple[list[str], list[str]]:
    """A common suffix is a verb, as in "where did the button go?"."""
    while len(first) > 2 and len(second) > 2 and first[-1] == second[-1]:
        first, second = first[:-1], second[:-1]
    return first, second


def _extract_name(text: str) -> list[str]:
    """Return the words of the first noun phrase that may name an object, starting with its determiner."""
    words = normalize_text(text).split()
    for index, word in enumerate(words):
        if word in DETERMINERS:
            name = [*takewhile(lambda item: item not in _NAME_TERMINATORS, words[index + 1 :][:MAX_NAME_WORDS])]
            if name and name[0] not in _NON_OBJECT_WORDS:
                return [word, *name]
    return []


def _format_name(name: Sequence[str]) -> str:
    return " ".join(name if name[0] == "the" else name[1:])
