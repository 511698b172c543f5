from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from argus_live.voice.tts_text import MAX_CLAUSE_CHARS, ClauseSplitter, verbalize

NOW = datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("It is at the top-left, since 2:05 pm.", "It is at the top left, since 2 oh 5 PM."),
        ("From 14:30 to 9:00, or 12:00 a.m. sharp.", "From 2 30 PM to 9 o'clock, or 12 AM sharp."),
        ("It left at 12:40 into the video.", "It left 12 minutes 40 seconds into the video."),
        ("At 1:00:01 into the video", "1 hour 1 second into the video"),
        ("It moved at 2026-03-02T11:58:00+00:00.", "It moved two minutes ago."),
        ("The **red** mug (object 12) is on the `hall_table` [E3].", "The red mug is on the hall table."),
        ("See [the clip](http://127.0.0.1/x?a=1), at https://example.com/a.", "See the clip,."),
        ("- Object #7 is <b>gone</b> 🎉", "Object is gone"),
        ("The label says [[ hɛloʊ ]].", "The label says."),
        ("It is [0.1, 0.2, 0.3, 0.4] wide, 99:99.", "It is wide, 99:99."),
        ("``` ", ""),
    ],
)
def test_replies_are_verbalized(written, said):
    assert verbalize(written, NOW) == said


def test_english_clock_words_are_not_put_into_another_language():
    assert verbalize("Seit **14:30**.", NOW, "de") == "Seit 14:30."


def split_clauses(*pieces):
    clauses = ClauseSplitter()
    return [clause for piece in pieces for clause in clauses.feed(piece)] + clauses.flush()


def test_the_first_clause_is_short_and_the_rest_are_sentences():
    assert split_clauses("On the table, next to the bowl. It came at 2 p.m. today, I think. Yes.") == [
        "On the table, ", "next to the bowl. ", "It came at 2 p.m. today, I think. ", "Yes.",
    ]  # fmt: skip


def test_clause_is_emitted_as_soon_as_it_is_complete():
    clauses = ClauseSplitter()
    assert [clauses.feed(piece) for piece in ("It is 2.", "5 m away", ". And", " so")] == [
        [],
        [],
        ["It is 2.5 m away. "],
        [],
    ]


@given(st.lists(st.text("ab ,.?\n[]:1", max_size=300), max_size=5))
def test_clauses_concatenate_to_the_reply_and_each_can_be_verbalized(pieces):
    clauses = split_clauses(*pieces)
    assert "".join(clauses) == "".join(pieces)
    assert all(len(clause) <= MAX_CLAUSE_CHARS and "[" not in verbalize(clause, NOW) for clause in clauses)
