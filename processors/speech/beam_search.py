"""Beam search over a token decoder. Sequences that spell the same words are merged, so each beam differs in sound."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from processors.speech.protocols import Hypothesis, TextScorer, WordScore

BEAM_SIZE = 5
MAX_SCORE_GAP = 6.0
"""How far below the best sequence another is kept, in nats. Clear speech therefore needs only one beam."""
MAX_EXTENSION_GAP = 8.5
"""The same before the language model has scored the new token, which may add to its score."""
MAX_EXTENSIONS = 32
"""The extensions that the language model scores in one step."""
MAX_PRIOR_OVERRIDE = 3.5
"""In nats. A prior cannot select a less probable hypothesis, or it would turn unrelated speech into a question."""
WORD_REWARD = 0.3
"""In nats. It offsets the preference of a summed log-probability for a truncated sentence."""

LogProbs = NDArray[np.float32]
"""The next token's log-probabilities, with one row for each beam."""


@dataclass(frozen=True, slots=True)
class _Beam:
    tokens: tuple[int, ...]
    hypothesis: Hypothesis
    key: tuple[str, ...] = ()
    parent_index: int = 0

    @property
    def score(self) -> float:
        return self.hypothesis.score + WORD_REWARD * len(self.key)


def score_uniformly(text: str, is_complete: bool) -> WordScore:
    """The `TextScorer` that prefers no words."""
    return WordScore(tuple(re.findall(r"\w+", text.casefold())))


def limit_prior_override(hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
    """Move to the front the first of `hypotheses` that is within `MAX_PRIOR_OVERRIDE` of the most probable."""
    min_log_prob = max((hypothesis.log_prob for hypothesis in hypotheses), default=0) - MAX_PRIOR_OVERRIDE
    best = next((hypothesis for hypothesis in hypotheses if hypothesis.log_prob >= min_log_prob), None)
    return sorted(hypotheses, key=lambda hypothesis: hypothesis is not best)


class BeamSearch:
    def __init__(
        self, detokenize: Callable[[Sequence[int]], str], score_text: TextScorer, *, is_greedy: bool = False
    ) -> None:
        self._detokenize, self._score_text = detokenize, score_text
        self._max_extensions = 1 if is_greedy else MAX_EXTENSIONS

    def find_hypotheses(
        self, log_probs: LogProbs, advance: Callable[[Sequence[int], Sequence[int]], LogProbs], max_tokens: int
    ) -> list[Hypothesis]:
        """Return the sequences that end within `max_tokens`, best first. The last token id ends a sequence.

        `advance` receives each new beam's parent, as a row of the previous `LogProbs`, and its new token.
        """
        end_token, beams, finished = log_probs.shape[1] - 1, [_Beam((), Hypothesis("", 0))], list[_Beam]()
        for _ in range(max_tokens):
            extensions = self._extend_beams(beams, log_probs)
            finished = _merge_beams([*finished, *(beam for beam in extensions if beam.tokens[-1] == end_token)])
            beams = _merge_beams(beam for beam in extensions if beam.tokens[-1] != end_token)
            min_score = max(beam.score for beam in (*finished, *beams)) - MAX_SCORE_GAP
            finished = [beam for beam in finished if beam.score >= min_score]
            if len(finished) == BEAM_SIZE:
                min_score = finished[-1].score
            if not (beams := [beam for beam in beams if beam.score >= min_score]):
                break
            log_probs = advance([beam.parent_index for beam in beams], [beam.tokens[-1] for beam in beams])
        return limit_prior_override([beam.hypothesis for beam in finished])

    def _extend_beams(self, beams: Sequence[_Beam], log_probs: LogProbs) -> list[_Beam]:
        scores = (log_probs + np.array([[beam.score] for beam in beams], np.float32)).ravel()
        indices = np.flatnonzero(scores >= scores.max() - MAX_EXTENSION_GAP)
        extensions = []
        for index in indices[np.argsort(-scores[indices])[: self._max_extensions]]:
            row, token = divmod(int(index), log_probs.shape[1])
            sequence = (*beams[row].tokens, token)
            text = self._detokenize(sequence).strip()
            words = self._score_text(text, token == log_probs.shape[1] - 1)
            log_prob = beams[row].hypothesis.log_prob + float(log_probs[row, token])
            extensions.append(_Beam(sequence, Hypothesis(text, log_prob, words.log_prior), words.key, row))
        return extensions


def _merge_beams(beams: Iterable[_Beam]) -> list[_Beam]:
    """Return the best `BEAM_SIZE`. Of those with the same key, the best takes the others' probability."""
    merged: dict[tuple[str, ...], _Beam] = {}
    for beam in sorted(beams, key=lambda beam: -beam.score):
        if (best := merged.setdefault(beam.key, beam)) is not beam:
            log_prob = float(np.logaddexp(best.hypothesis.log_prob, beam.hypothesis.log_prob))
            merged[beam.key] = replace(best, hypothesis=replace(best.hypothesis, log_prob=log_prob))
    return sorted(merged.values(), key=lambda beam: -beam.score)[:BEAM_SIZE]
