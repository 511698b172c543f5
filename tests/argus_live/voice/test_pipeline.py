"""Spoken conversations with the real detector, Whisper and Piper, on a virtual clock."""

import re
import threading
import time

import numpy as np
import pytest

from argus_live.core.messages import ToolStep, TurnAborted
from argus_live.core.settings_updates import change_settings
from argus_live.voice.hints import MAX_HINT_BYTES, list_hints
from memory.models import EventType
from memory.repositories.alerts import AlertRepository
from processors.speech.protocols import Hypothesis
from processors.speech.utterance_whisper import UtteranceWhisper
from tests.calls import VirtualClockSession, deterministic_replies, transcribe_reply  # noqa: F401
from tests.clips import add_file, write_numbered_clip
from tests.event_log_builder import LEFT, RIGHT, EventLogBuilder
from tests.llm_fakes import Call, FakeLlm, Hang, Say
from tests.polling import TIMEOUT_S, wait_until_async
from tests.sounds import make_cough, make_impulse_response, make_music, make_noise, make_silence, synthesize_speech
from tests.speech_fakes import FakeDeepgram, FakeElevenLabs

pytestmark = pytest.mark.usefixtures("deterministic_replies")

LONG_REPLY = (
    "Hello there, I see a bottle [{1}]. I am going to talk about it now [{0}]. Then I will talk more [{0}]. And"
)


@pytest.fixture
def event_log(app_context):
    event_log = EventLogBuilder(app_context, start=time.time() - 600, length=4000)
    event_log.bottle = event_log.put("bottle", LEFT, at=5)
    event_log.put("object", RIGHT, at=60, name="keys")
    return event_log


async def test_a_spoken_question_gets_the_typed_answer_aloud(container, event_log):
    async with VirtualClockSession(container).open() as call:
        answer = await call.ask(synthesize_speech("Where is the bottle?"))
    assert [found.label for found in answer.objects] == ["bottle"]
    assert "left" in transcribe_reply(np.concatenate(call.played))
    assert list(dict.fromkeys(call.list_values("state"))) == ["listening", "hearing", "thinking", "speaking"]


async def test_pause_in_a_sentence_does_not_end_the_turn_and_partial_captions_are_sent(container, event_log):
    async with VirtualClockSession(container).open() as call:
        answer = await call.ask(
            np.r_[synthesize_speech("Where did I put my"), make_silence(1.2), synthesize_speech("bottle?")]
        )
    assert (len(call.questions), answer.objects[0].label) == (1, "bottle")
    assert any(caption and "bottle" not in caption.lower() for caption in call.list_values("caption"))


async def test_typed_and_spoken_turns_are_one_conversation(container, event_log):
    event_log.move(event_log.bottle, RIGHT, at=100)
    async with VirtualClockSession(container).open() as call:
        await call.conversation.answer("Where is the bottle?")
        answer = await call.ask(synthesize_speech("And where was it before that?"))
    assert answer.objects[0].box == pytest.approx(LEFT)


async def test_silence_noise_music_and_coughs_make_no_turn(container, event_log):
    coughs = [np.r_[make_cough(seed), make_silence(1)] for seed in range(4)]
    async with VirtualClockSession(container).open() as call:
        await call.say(np.concatenate([make_silence(2), make_noise(3), make_music(6), make_silence(1), *coughs]))
    assert (call.questions, call.list_values("caption")) == ([], [])


@pytest.mark.parametrize(
    "echo",
    [make_impulse_response(1, 0.12, 0), make_impulse_response(0.5, 0.3, 0.5), make_impulse_response(1, 1.3)],
    ids=["wire", "room", "late"],
)
async def test_echo_causes_no_turn_and_no_barge_in(container, event_log, echo):
    async with VirtualClockSession(container, echo).open() as call:
        answer = await call.ask(synthesize_speech("What do you see?"))
        await call.wait(3)
    assert [exchange.reply for exchange in call.conversation.history] == [answer.text]


async def test_barge_in_cancels_playback_and_the_llm_and_truncates_the_history(container, event_log):
    with FakeLlm("openai", [lambda request: Hang(LONG_REPLY.format(*request.refs("O")))]) as llm:
        change_settings(container.app_context, {"llm": llm.settings | {"always": True, "timeout_s": 600}})
        async with VirtualClockSession(container).open() as call:
            await call.say(synthesize_speech("What do you see?"))
            await call.wait_until(lambda: call.audible)
            await call.wait(1)
            await call.say(synthesize_speech("Wait, stop talking."))
            assert not call.audible
            await call.wait_until(llm.hung_up.is_set)
            await call.wait(2)
            assert not call.audible, call.questions
    [exchange] = call.conversation.history
    assert exchange.reply.startswith("Hello")
    assert "talk" not in exchange.reply
    assert call.updates[-1] == exchange.updates[-1] == TurnAborted()


async def test_spoken_question_runs_llm_tools_and_gets_a_spoken_answer(container, tmp_path):
    event_log = EventLogBuilder(container.app_context, "shelf", live=False, length=4)
    add_file(container.app_context, write_numbered_clip(tmp_path / "desk.mp4"), event_log.start)
    event_log.put("bottle", LEFT, at=1)
    look = Call("extract_frames", source="desk", start="0:00", end="0:01", fps=2)
    saw = Call("record_finding", subject="bottle", aspect="colour", claim="green", pictures=["P1"], confidence=0.9)
    with FakeLlm("openai", [look, saw, Say("The bottle is bright green [F1].")]) as llm:
        change_settings(container.app_context, {"llm": llm.settings | {"always": True}})
        async with VirtualClockSession(container).open() as call:
            answer = await call.ask(synthesize_speech("What colour is the bottle?"))
    asked, shown, _ = llm.requests
    assert "bottle" in asked.messages[-1].text
    assert "shelf" in asked.text
    assert shown.pictures
    assert "extract_frames" in [update.tool for update in call.updates if isinstance(update, ToolStep)]
    assert (answer.answered_by, answer.evidence[0].source) == ("llm", "desk")
    assert re.search(r"look.*bright green", transcribe_reply(np.concatenate(call.played)))


async def test_alert_rule_is_created_by_voice_and_its_alert_is_spoken_once_after_the_reply(container, event_log):
    container.alert_monitor.subscribe()
    async with VirtualClockSession(container).open() as call:
        await call.ask(synthesize_speech("Tell me when the bottle moves."))
        assert [
            (watch.spec.subject, EventType.MOVED in watch.spec.kinds) for watch in container.alert_rules.list_rules()
        ] == [("bottle", True)]
        call.spoken_clauses.clear()
        question = synthesize_speech("Argus, where is the bottle?")
        await call.say(question[:8000])
        container.app_context.events.send(
            container.app_context.event_log.get_event(event_log.move(event_log.bottle, RIGHT, at=601))
        )
        answer = await call.ask(question[8000:])
        await call.wait_until(lambda: call.state == "listening")
    [alert] = AlertRepository(container.app_context.database).list_alerts()
    assert "".join(call.spoken_clauses) == answer.text + alert.text


async def test_overheard_speech_gets_no_reply_unless_it_starts_with_the_wake_word(container, event_log):
    async with VirtualClockSession(container).open() as call:
        await call.say(np.r_[synthesize_speech("We should order pizza tonight."), make_silence(2)])
        assert call.list_values("caption") and not call.questions
        await call.ask(synthesize_speech("Argus, order pizza tonight."))
    assert len(call.questions) == 1


async def test_an_ambiguous_name_is_asked_about_and_the_spoken_choice_is_answered(container, event_log, monkeypatch):
    """Whisper's output is scripted, since no recording is ambiguous on every machine."""
    transcripts = ["Where is the button?"]
    monkeypatch.setattr(
        UtteranceWhisper,
        "recognize",
        lambda *_: [Hypothesis(transcripts[-1], -0.6), Hypothesis("Where is the bottle?", -4.2)],
    )
    async with VirtualClockSession(container).open() as call:
        assert (
            await call.ask(synthesize_speech("Where is the bottle?"))
        ).text == "Did you say the bottle or the button?"
        transcripts.append("The bottle.")
        assert (await call.ask(synthesize_speech("The bottle."))).objects[0].label == "bottle"


async def test_a_busy_camera_does_not_delay_a_spoken_answer(container, event_log, monkeypatch):
    scan_finished, waiting_calls = threading.Event(), []

    def wait_for_scan(*_):
        waiting_calls.append(None)
        scan_finished.wait(TIMEOUT_S)
        waiting_calls.pop()

    monkeypatch.setattr(type(container), "catch_up", wait_for_scan)
    async with VirtualClockSession(container).open() as call:
        await call.say(synthesize_speech("Where is the bottle?"))
        await call.wait_until(lambda: call.audible)
        assert len(waiting_calls) == 1
        scan_finished.set()


async def test_wake_word_mode_ignores_unaddressed_speech(container, event_log):
    change_settings(container.app_context, {"voice": {"mode": "wake-word"}})
    async with VirtualClockSession(container).open() as call:
        await call.say(np.r_[synthesize_speech("Where are my keys?"), make_silence(2)])
        answer = await call.ask(synthesize_speech("Argus, where is the bottle?"))
    assert (len(call.questions), answer.objects[0].label) == (1, "bottle")


async def test_deepgram_is_sent_only_speech_and_needs_no_other_provider(container, event_log):
    with FakeDeepgram(["Where is the bottle?"]) as deepgram:
        change_settings(container.app_context, {"voice": deepgram.settings})
        async with VirtualClockSession(container).open() as call:
            await wait_until_async(lambda: deepgram.open)
            await call.wait(5)
            assert deepgram.seconds == [0]
            await call.ask(synthesize_speech("Where is the bottle?"))
    assert "bottle" in deepgram.queries[0]["keyterm"]
    assert "left" in transcribe_reply(np.concatenate(call.played))


async def test_elevenlabs_failure_keeps_the_text_answer_and_uses_no_fallback_voice(container, event_log):
    with FakeElevenLabs(["quota"]) as elevenlabs:
        change_settings(container.app_context, {"voice": elevenlabs.settings})
        async with VirtualClockSession(container).open() as call:
            answer = await call.ask(synthesize_speech("Where is the bottle?"))
            assert (answer.objects[0].label, np.concatenate(call.played).any()) == ("bottle", False)
            await call.ask(synthesize_speech("Where is the bottle?"))
    [error] = call.list_values("error")
    assert "quota is spent" in error
    assert np.concatenate(call.played).any()
    assert "left" in " ".join(elevenlabs.texts[1:])


def test_hints_include_zones_and_objects_within_the_size_limit(app_context, event_log):
    square = [(0, 0), (1, 0), (1, 1)]
    change_settings(app_context, {"zones": {"hall": {"hall table": square}}})
    assert {"Argus", "hall table", "bottle"} <= set(list_hints(app_context))
    change_settings(app_context, {"zones": {"hall": {f"zone number {n}": square for n in range(60)}}})
    assert len(", ".join(list_hints(app_context))) <= MAX_HINT_BYTES
