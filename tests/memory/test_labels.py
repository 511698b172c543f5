import pytest

from memory.labels import SENSES, VOCABULARY, WEARABLE, disambiguate_phrase


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [("glasses", "pair of eyeglasses"), ("black remote", "black remote control"), ("wine glass", "wine glass")],
)
def test_only_a_bare_or_colored_noun_is_disambiguated(phrase, expected):
    assert disambiguate_phrase(phrase) == expected


def test_labels_are_distinct_and_include_every_sense_and_garment():
    assert len(set(VOCABULARY)) == len(VOCABULARY)
    assert SENSES.keys() | WEARABLE <= set(VOCABULARY)
