"""A spoken request that discards data, or whose object name is ambiguous, gets a prompt first."""

import time

import pytest

from argus_live.core.messages import SpeechInput
from argus_live.dialog import clarification
from argus_live.dialog.conversation import Conversation
from argus_live.nlu.yes_no import IDENTIFICATION, parse_yes_no
from memory.models import EventType
from memory.repositories.alert_rules import RuleSpec
from memory.repositories.enrollments import EnrollmentRepository
from tests.event_log_builder import LEFT, RIGHT, EventLogBuilder

AMBIGUOUS = {"bottle": "Where is the bottle?", "bowl": "Where is the bowl?"}


@pytest.fixture
def conversation(container):
    log = EventLogBuilder(container.app_context, start=time.time() - 60, length=4000)
    log.put("bottle", LEFT, at=5)
    log.put("bowl", RIGHT, at=6)
    log.put("object", RIGHT, at=55, name="duck")
    with container.app_context.database.transaction():
        EnrollmentRepository(container.app_context.database).open("duck")
    for name in ("bottle", "bowl"):
        container.alert_rules.add_rule(RuleSpec(name, frozenset({EventType.MOVED})))
    return Conversation(container)


async def speak(conversation, text, requests_by_name=()):
    return [reply async for reply in conversation.turn(text, speech=SpeechInput(dict(requests_by_name)))][-1]


@pytest.mark.parametrize(
    ("replies", "watch_count"), [(["Yes, please."], 0), (["No."], 2), (["Where is the bowl?", "Yes."], 2)]
)
async def test_cancelling_all_watches_by_voice_requires_a_yes(conversation, container, replies, watch_count):
    prompt = await speak(conversation, "Cancel all watches.")
    assert (prompt.text, prompt.asks) == ("That would cancel two watches. Shall I go on?", True)
    assert len(container.alert_rules.list_rules()) == 2
    for reply in replies:
        await speak(conversation, reply)
    assert len(container.alert_rules.list_rules()) == watch_count


async def test_expired_prompt_is_not_confirmed(conversation, container, monkeypatch):
    await speak(conversation, "Cancel all watches.")
    monkeypatch.setattr(clarification, "PROMPT_TIMEOUT_S", -1)
    await speak(conversation, "Yes.")
    assert len(container.alert_rules.list_rules()) == 2


async def test_one_named_watch_and_typed_requests_need_no_confirmation(conversation, container):
    await speak(conversation, "Stop watching the bottle.")
    assert len(container.alert_rules.list_rules()) == 1
    await conversation.answer("Cancel all watches.")
    assert not container.alert_rules.list_rules()


async def test_replacing_a_name_by_voice_asks_first(conversation, app_context):
    prompt = await speak(conversation, "Rename my duck to wallet.")
    assert prompt.text == 'That would replace the name "duck" with "wallet". Shall I go on?'
    await speak(conversation, "No.")
    assert list(app_context.event_log.list_names()) == ["duck"]


@pytest.mark.parametrize(
    ("reply", "labels"),
    [("The bowl.", ["bowl"]), ("I said bottle", ["bottle"]), ("The second one.", ["bowl"]), ("Neither.", [])],
)
async def test_reply_to_a_name_prompt_selects_the_question(conversation, reply, labels):
    assert (await speak(conversation, "Where is the bottle?", AMBIGUOUS)).text == "Did you say bottle or bowl?"
    assert conversation.is_complete_request(reply)
    assert [obj.label for obj in (await speak(conversation, reply)).objects] == labels


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Yes, please.", True), ("go ahead", True), ("No thanks", False), ("Okay, don't.", False), ("yes, no", False),
     ("Do you mind?", None), ("Thank you.", None), ("yes the cup", None), ("", None)],
)  # fmt: skip
def test_yes_and_no_are_parsed(text, expected):
    assert parse_yes_no(text) is expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("yes that is it", True), ("they are", True), ("no they are not", False), ("none of them", False), ("okay", None)],
)
def test_identification_has_its_own_phrases(text, expected):
    assert parse_yes_no(text, IDENTIFICATION) is expected


def test_doubtful_transcript_is_confirmed_before_it_is_executed():
    clarifier, speech = clarification.Clarifier(lambda _: None), SpeechInput(is_doubtful=True)
    assert clarifier.resolve_request("Where is the cup?", speech).text == 'Did you say "Where is the cup"?'
    assert clarifier.resolve_request("Yes.", speech) == "Where is the cup?"
    clarifier.resolve_request("Where is the cup?", speech)
    assert clarifier.resolve_request("No.", speech).text == "Sorry. What was the question?"
