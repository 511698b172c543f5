import pytest

from argus_live.queries.lexicon import is_same_kind


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("white fridge", "refrigerator", True),
        ("red mug", "blue cup", True),
        ("pillow", "green pillow", True),
        ("pillow", "blanket", False),
        ("glass", "cup", False),
    ],
)
def test_kind_ignores_color_and_synonyms(first, second, expected):
    assert is_same_kind(first, second) is expected
