import pytest

from memory.repositories.transcripts import TranscriptRepository
from tests.event_log_builder import START, EventLogBuilder


@pytest.mark.parametrize(
    "question", ["What is the budget?", "What's the budget for next year?", "How much is the budget?"]
)
def test_open_question_is_answered_with_the_matching_segment(app_context, ask, question):
    EventLogBuilder(app_context, "talk", live=False, length=60)
    line = (START + 8, START + 11, "The budget for next year is two million.", [])
    TranscriptRepository(app_context.database).add_speech("talk", "captions", [line])
    assert "two million" in ask(question, 60).text
    assert "two million" not in ask("What is the marketing budget?", 60).text


def test_note_is_found_by_another_inflection(ask):
    ask("Remember that the boxes are in the attic")
    assert "attic" in ask("What did I ask you to remember about the box?").text
