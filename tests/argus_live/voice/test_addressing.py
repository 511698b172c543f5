import time

import pytest

from argus_live.core.settings_updates import change_settings
from argus_live.dialog.conversation import Conversation
from argus_live.voice.addressing import should_reply
from argus_live.voice.turn_detector import SubmitQuestion
from tests.event_log_builder import LEFT, EventLogBuilder

OVERHEARD = [
    "He was not an ill disposed young man.",
    "Would you please turn on the living room lamp?",
    "I think we should order pizza tonight.",
    "The bottle was far too expensive, honestly.",
    "What shall we do about the mortgage?",
    "Did you remember to pay the rent?",
]
UNDERSTOOD = ["Where is the bottle?", "Where is my stethoscope?", "Tell me when the bottle moves.", "Can you hear me?"]
VISUAL = ["What pattern is painted on the bottle?", "Describe what the gizmo looks like."]


@pytest.fixture
def gets_reply(container):
    EventLogBuilder(container.app_context, start=time.time() - 600, length=4000).put("bottle", LEFT, at=5)

    def check(text, is_addressed=False, is_follow_up=False, llm=None):
        if llm:
            change_settings(container.app_context, {"llm": llm})
        return should_reply(
            SubmitQuestion(text, is_addressed, is_follow_up), Conversation(container), container.app_context
        )

    return check


def test_overheard_speech_gets_a_reply_only_if_addressed(gets_reply):
    assert [text for text in OVERHEARD if gets_reply(text)] == []
    assert all(gets_reply(text, is_addressed=True) for text in OVERHEARD)


def test_understood_speech_needs_no_wake_word(gets_reply):
    assert [text for text in UNDERSTOOD if not gets_reply(text)] == []


def test_a_question_just_after_a_reply_gets_one_and_a_statement_does_not(gets_reply):
    assert gets_reply("Why would anybody want that?", is_follow_up=True)
    assert not gets_reply(OVERHEARD[0], is_follow_up=True)


def test_the_llm_receives_visual_questions_but_not_overheard_speech(gets_reply):
    assert all(gets_reply(text, llm={"model": "any"}) for text in VISUAL)
    assert [text for text in OVERHEARD if "lamp" not in text and gets_reply(text)] == []
    assert gets_reply(OVERHEARD[0], llm={"always": True})
