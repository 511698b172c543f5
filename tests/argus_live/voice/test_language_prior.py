import pytest

from argus_live.voice.language_prior import LanguagePrior, create_bias

PRIOR = LanguagePrior(["Argus", "lanyard", "hall table"])


def get_log_prior(text, is_complete=True):
    return PRIOR.score_text(text, is_complete).log_prior


@pytest.mark.parametrize(
    ("likelier", "rarer"),
    [
        ("Where is my lanyard?", "Where is my ladder?"),
        ("Where is my ladder?", "Where is my latitude?"),
        ("Where are my lanyards?", "Where are my landlords?"),
        ("When did you last see the kettle?", "When did you ask me the kettle?"),
    ],
)
def test_hints_everyday_nouns_and_usual_phrases_are_likelier(likelier, rarer):
    assert get_log_prior(likelier) > get_log_prior(rarer)


def test_the_start_of_a_hint_counts_only_while_the_text_may_continue():
    assert get_log_prior("Where is my lan", False) == get_log_prior("Where is my lanyard")
    assert get_log_prior("Where is my lan") == get_log_prior("Where is my latitude")


def test_an_unfinished_question_gains_nothing_from_an_invented_name():
    assert get_log_prior("Where is the") == pytest.approx(get_log_prior("Where is the lanyard?"))


def test_a_repeated_phrase_or_name_gains_nothing():
    assert get_log_prior("Where is my lanyard? Where is my lanyard?") == get_log_prior("Where is my lanyard?")


def test_the_wake_word_does_not_change_the_prior_nor_the_article_the_key():
    assert get_log_prior("Argus, where is the kettle?") == get_log_prior("Where is the kettle?")
    assert PRIOR.score_text("Did a cup move?", True).key == PRIOR.score_text("did the cup move", True).key


def test_another_language_gets_only_the_hints():
    bias = create_bias(["Argus", "Schlüssel"], is_english=False)
    assert (bias.hints, bias.example_text, bias.score_text) == (["Argus", "Schlüssel"], "", None)
