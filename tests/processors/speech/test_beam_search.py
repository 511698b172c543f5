from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from processors.speech.beam_search import WORD_REWARD, BeamSearch, score_uniformly
from processors.speech.protocols import WordScore


def search(vocabulary, get_probabilities, score_text=score_uniformly, is_greedy=False):
    """`get_probabilities` maps a token sequence to the next token's. The last token of `vocabulary` is the end."""
    sequences = [()]

    def compute_log_probs():
        with np.errstate(divide="ignore"):
            return np.log(np.array([get_probabilities(sequence) for sequence in sequences], np.float32))

    def advance(parent_indices, tokens):
        sequences[:] = [(*sequences[index], token) for index, token in zip(parent_indices, tokens, strict=True)]
        return compute_log_probs()

    beam_search = BeamSearch(
        lambda tokens: "".join(vocabulary[token] for token in tokens), score_text, is_greedy=is_greedy
    )
    return beam_search.find_hypotheses(compute_log_probs(), advance, max_tokens=5)


def choose_one_word(*probabilities):
    return lambda sequence: [0] * len(probabilities) + [1] if sequence else [*probabilities, 0]


def test_spellings_of_the_same_word_are_summed():
    hypotheses = search([" cup", " Cup", " cap", ""], choose_one_word(0.35, 0.25, 0.4))
    assert [hypothesis.text for hypothesis in hypotheses] == ["cup", "cap"]
    assert np.exp([hypothesis.log_prob for hypothesis in hypotheses]) == pytest.approx([0.6, 0.4])


def test_the_prior_changes_the_order_but_not_the_log_probability():
    best, _ = search(
        [" cup", " cap", ""], choose_one_word(0.2, 0.8), lambda text, _: WordScore((text,), 2 * (text == "cup"))
    )
    assert (best.text, best.log_prob, best.log_prior) == ("cup", pytest.approx(np.log(0.2)), 2)


def test_the_prior_cannot_select_an_improbable_hypothesis():
    hypotheses = search(
        [" cup", " cap", ""], choose_one_word(0.01, 0.99), lambda text, _: WordScore((text,), 6 * (text == "cup"))
    )
    assert [hypothesis.text for hypothesis in hypotheses] == ["cap", "cup"]


@pytest.mark.parametrize(("is_greedy", "expected"), [(False, ""), (True, "a a a")])
def test_a_greedy_search_ends_only_where_the_end_is_most_probable(is_greedy, expected):
    hypotheses = search(
        [" a", " b", ""], lambda sequence: [0.4, 0.3, 0.3] if len(sequence) < 3 else [0, 0, 1], is_greedy=is_greedy
    )
    assert hypotheses[0].text == expected


def test_a_repetition_loop_gives_no_hypothesis():
    assert search([" la", ""], lambda _: [1, 0]) == []


@given(st.integers(0, 2**32 - 1))
def test_the_best_hypothesis_is_that_of_an_exhaustive_search(seed):
    random = np.random.default_rng(seed)
    sequences = [sequence for length in range(3) for sequence in product(range(2), repeat=length)]
    table = {sequence: [0, 0, 1] if len(sequence) == 2 else random.dirichlet([2, 2, 2]) for sequence in sequences}

    def compute_score(sequence):
        log_prob = sum(np.log(table[sequence[:index]][token]) for index, token in enumerate((*sequence, 2)))
        return log_prob + WORD_REWARD * len(sequence)

    best = search([" a", " b", ""], table.__getitem__)[0]
    assert best.log_prob + WORD_REWARD * len(best.text.split()) == pytest.approx(
        max(map(compute_score, sequences)), abs=1e-4
    )
