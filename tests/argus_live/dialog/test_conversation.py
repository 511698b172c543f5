import subprocess
import sys

import pytest

from argus_live.core.messages import Question, TextDelta
from argus_live.dialog.conversation import MAX_CONVERSATIONS, Conversation, Conversations
from argus_live.settings.llm import LlmSettings
from memory.errors import ArgusError
from tests.event_log_builder import LEFT, START, EventLogBuilder
from tests.llm_fakes import FakeLlm, Say


def test_parsed_question_never_reaches_the_llm(container, app_context):
    EventLogBuilder(app_context).put("cup", LEFT, at=5)
    with FakeLlm("openai", [Say("It is a cup [O1].")]) as fake:
        app_context.settings = app_context.settings.model_copy(update={"llm": LlmSettings(**fake.settings)})
        conversation = Conversation(container)
        questions = ["where is the mug?", "why would anyone leave a mug out overnight?", "and before that?"]
        assert [conversation.ask(text, START + 60).answered_by for text in questions] == ["direct", "llm", "llm"]
    assert fake.requests[0].messages[1].text == "where is the mug?"


def test_subscribers_receive_each_question_and_reply(container):
    conversation, received = Conversation(container), []
    conversation.updates.listen(received.append)
    answer = conversation.ask(" where is\nthe mug? ")
    assert received == [Question("where is the mug?"), TextDelta(answer.text), answer]


@pytest.mark.parametrize(
    ("question", "llm", "fault"),
    [(" ", False, "empty"), ("x" * 2001, False, "too long"), ("why?", True, "No LLM is set")],
)
def test_invalid_question_is_rejected(container, question, llm, fault):
    with pytest.raises(ArgusError, match=fault):
        Conversation(container).ask(question, llm=llm)


def test_conversations_are_isolated_and_the_least_recent_is_evicted(container):
    conversations = Conversations(container)
    busy, idle = conversations.get("busy"), conversations.get("idle")
    for number in range(MAX_CONVERSATIONS):
        conversations.get(str(number))
        assert conversations.get("busy") is busy
    assert conversations.get("idle") not in (idle, busy)


@pytest.mark.slow
def test_direct_answer_imports_no_model_library():
    program = """
import sys
from argus_live.cli.context import create_container
from argus_live.dialog.conversation import Conversation
Conversation(create_container()).ask("where is the mug?")
print(sorted({"pydantic_ai", "openai", "av", "cv2"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
