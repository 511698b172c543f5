"""The requests that are sent in each provider's protocol."""

import asyncio
import json
import threading

import pytest

from argus_live.agent.connection_check import check_connection
from argus_live.core.messages import Answer, BudgetRequest, TextDelta, ToolStep
from argus_live.settings import Settings
from argus_live.settings.llm import ENDPOINTS, LlmSettings
from argus_live.settings.loader import load_settings
from memory.errors import ArgusError
from memory.models import Evidence
from processors.media.images import from_jpeg
from tests.event_log_builder import RIGHT, START
from tests.llm_fakes import KEY, Call, Cut, Fail, FakeLlm, Hang, Say

pytestmark = pytest.mark.slow

ON_THE_LEFT = Say("The mug is on the left [O1].")


def record_finding_call(claim, image="P1", **more):
    return Call(
        "record_finding", subject="thing", aspect="colour", claim=claim, pictures=[image], confidence=0.9, **more
    )


async def test_a_turn_carries_the_memory_block_and_streams_checked_sentences(talk, protocol):
    conversation, fake = talk([Say("The mug is on the left [O1]. It came early on [E1].")], protocol)

    *words, _usage, answer = [reply async for reply in conversation.turn("where is the mug?")]

    [request] = fake.requests
    assert "O1 cup visible" in request.messages[-1].text
    assert request.messages[-1].text.endswith("</memory>\n\nwhere is the mug?")
    assert {"search_memory", "extract_frames", "spawn_subagent", "remember", "teach_thing"} <= set(request.tools)
    assert words == [TextDelta("The mug is on the left. "), TextDelta("It came early on. ")]
    assert (answer.text, answer.answered_by) == ("The mug is on the left. It came early on.", "llm")
    assert [obj.label for obj in answer.objects] == ["cup"]
    assert Evidence("room", START + 5, START + 5) in answer.evidence


def test_the_memory_block_does_not_grow_with_the_log(talk, log_builder):
    conversation, fake = talk([ON_THE_LEFT])
    with log_builder.app_context.database.transaction():
        for number in range(1500):
            log_builder.move(
                log_builder.put("cup", RIGHT, at=number / 10, name=f"mug {number} " + "x" * 40), RIGHT, at=170
            )
    conversation.ask("where is the mug?")
    assert 1000 < len(fake.requests[0].messages[-1].text) < 8000


def test_follow_up_includes_the_played_text_of_earlier_turns(talk, protocol):
    conversation, fake = talk([ON_THE_LEFT], protocol)
    conversation.ask("where is the mug?")
    conversation.truncate_reply("The mug is")
    conversation.ask("and before that?")

    _, user_message, assistant_message, follow_up = fake.requests[1].messages
    assert (user_message.text, assistant_message.role, assistant_message.text) == (
        "where is the mug?",
        "assistant",
        "The mug is",
    )
    assert "Asked about:\nO1 cup" in follow_up.text


def test_image_batches_before_the_last_three_become_placeholders(talk, protocol):
    frame_calls = [Call("extract_frames", start=start, end=start + 1, fps=1) for start in (1, 11, 21, 31, 41)]
    conversation, fake = talk([*frame_calls, ON_THE_LEFT], protocol)
    conversation.ask("what went by?")

    assert [len(request.pictures) for request in fake.requests] == [0, 2, 4, 6, 6, 6]
    last = fake.requests[-1]
    assert {message.role for message in last.messages if message.pictures} == {"user"}
    again = last.text.partition("Pictures P3, P4 are no longer shown. To see them again, call extract_frames(")[2]
    assert json.loads(again.partition(")")[0]) == {"start": 11, "end": 12, "fps": 1}
    assert from_jpeg(last.pictures[0]).shape[1] == 320


def test_subagents_are_concurrent_range_limited_cannot_spawn_and_return_only_text(talk, protocol):
    both_running = threading.Barrier(2, timeout=20)

    def choose_step(request):
        if "spawn_subagent" in request.tools:
            if request.results:
                return Say(f"It was red [{request.refs('F')[0]}].")
            return [Call("spawn_subagent", task=f"Watch from {at}", start=at, end=at + 10) for at in (10, 100)]
        start = 100 if "Watch from 100" in request.text else 10
        if not request.results:
            both_running.wait()
            spawn = Call("spawn_subagent", task="again", start=0, end=1)
            return [spawn, Call("extract_frame_at", time=60), Call("extract_frame_at", time=start + 2)]
        if start == 100:
            return Say("It was certainly a dragon.")
        return Say("It is red [F1].") if request.refs("F") else record_finding_call("red", request.refs("P")[0])

    conversation, fake = talk([choose_step], protocol)
    answer = conversation.ask("what colour was the secret thing?")

    parent = [request for request in fake.requests if "spawn_subagent" in request.tools]
    subagents = [request for request in fake.requests if request not in parent]
    assert not any(request.pictures for request in parent)
    assert [result["report"] for result in parent[-1].results] == [
        "It is red. [F1]",
        "I can't tell from what I recorded.",
    ]
    for request in subagents:
        assert "secret" not in request.text and "<memory>" not in request.text and "remember" not in request.tools
        assert len(request.pictures) == bool(request.results)
    no_spawn, outside, *_ = subagents[-1].results
    assert "no such tool" in no_spawn["error"] and "outside the range" in outside["error"]
    assert (answer.text, answer.evidence) == ("It was red.", (Evidence("room", START + 12, START + 12),))


@pytest.mark.parametrize(
    ("limit", "call", "reason"),
    [
        ({"max_frames": 3}, Call("extract_frames", start=0, end=10), "6 pictures, and the limit is 3"),
        ({"max_video_s": 20}, Call("extract_frames", start=0, end=90), "90 seconds of video, and the limit is 20"),
        ({"input_price": 5, "output_price": 5}, Call("recall"), "and the limit is $0.50"),
        ({"max_tokens": 100_000}, Call("recall"), "tokens, and the limit is 100,000"),
    ],
)
async def test_exceeded_budget_pauses_the_turn_and_confirmation_resumes_it(talk, protocol, limit, call, reason):
    conversation, fake = talk([call, ON_THE_LEFT], protocol, tokens=(99_000, 50), **limit)

    *_, request, asking = [reply async for reply in conversation.turn("what went by?")]
    assert isinstance(request, BudgetRequest) and reason in request.reason
    assert asking.text.endswith("Shall I go on?") and asking.asks
    assert len(fake.requests) == 1

    assert (await conversation.answer("Yes, please.")).text == "The mug is on the left."
    assert len(fake.requests) == 2 and len(fake.requests[1].results) == 1


@pytest.mark.parametrize("reply", ["no thanks", "where is the mug?"])
def test_unconfirmed_turn_sends_no_further_request(talk, reply):
    conversation, fake = talk([Call("extract_frames", start=0, end=10)], max_frames=3, always=False)
    conversation.ask("what went by?", llm=True)
    conversation.ask(reply)
    assert len(fake.requests) == 1
    conversation.ask("yes")
    assert not any(request.pictures for request in fake.requests)


def test_subagents_share_the_questions_budget(talk):
    def choose_step(request):
        if "spawn_subagent" in request.tools:
            return ON_THE_LEFT if request.results else Call("spawn_subagent", task="Watch", start=0, end=9)
        return (
            Say("Nothing.") if len(request.results) == 3 else Call("list_frames", start=0, end=len(request.results) + 1)
        )

    conversation, fake = talk([choose_step], tokens=(170_000, 0), input_price=1, output_price=1)
    assert "the limit is $0.50" in conversation.ask("what went by?").text
    assert len(fake.requests) == 3
    conversation.ask("go on")
    assert [len(request.results) for request in fake.requests[:5]] == [0, 0, 1, 2, 3]


def test_malformed_call_returns_an_error_and_the_loop_continues(talk, protocol):
    calls = [
        Call("extract_frame_at", '{"time": 3'),
        Call("format_disk"),
        Call("extract_frame_at", time="the twelfth of never"),
        Call("inspect_region", time=3, box=[0.9, 0, 0.1, 7]),
        Call("recall", query=["a", 1], surprise=True),
    ]
    conversation, fake = talk([calls, ON_THE_LEFT], protocol)
    assert conversation.ask("where is the mug?").text == "The mug is on the left."
    errors = [result["error"] for result in fake.requests[1].results]
    for error, fault in zip(errors, ["not valid", "no such tool", "not a time", "box", "surprise"], strict=True):
        assert fault in error


@pytest.mark.parametrize(("queries", "max_steps"), [("abc", 3), ("aaa", 12)], ids=["limit", "repeated call"])
def test_steps_are_capped(talk, protocol, queries, max_steps):
    conversation, fake = talk([Call("recall", query=query) for query in queries], protocol, max_steps=max_steps)
    assert conversation.ask("what went by?").text == "I can't tell from what I recorded."
    assert len(fake.requests) == 3
    assert (
        "none" in json.dumps(fake.requests[-1].body.get("tool_choice") or fake.requests[-1].body["toolConfig"]).lower()
    )


@pytest.mark.parametrize(
    ("failure", "notice"),
    [
        (Fail(429), "limiting requests"),
        (Fail(401, f"Incorrect key {KEY}"), "refused the key"),
        (Fail(400, f"Strange request from {KEY}"), "Strange request"),
        (Hang(), "did not reply in time"),
        (Cut("The mug is on the moon [O1]"), "hung up"),
    ],
    ids=["429", "401", "400", "time-out", "cut"],
)
def test_provider_failure_falls_back_to_the_intent_router_with_a_notice(talk, app_context, protocol, failure, notice):
    notices = []
    app_context.notices.listen(notices.append)
    conversation, _ = talk([failure], protocol, timeout_s=0.3 if isinstance(failure, Hang) else 20)

    answer = conversation.ask("where is the mug?")

    assert answer.text.startswith("The language model failed, so this is from my log alone.")
    assert (answer.answered_by, answer.objects[0].label) == ("direct", "cup")
    assert notice in notices[0] and KEY not in notices[0]


def test_one_429_is_retried(talk):
    conversation, _ = talk([Fail(429), ON_THE_LEFT])
    assert conversation.ask("where is the mug?").answered_by == "llm"


async def test_first_sentence_streams_early_and_closing_the_turn_disconnects(talk, protocol):
    conversation, fake = talk([Hang("The mug is on the left [O1]. And")], protocol)
    turn = conversation.turn("where is the mug?")
    assert await anext(turn) == TextDelta("The mug is on the left. ")
    await turn.aclose()
    assert await asyncio.to_thread(fake.hung_up.wait, 10)


@pytest.mark.parametrize("key", [KEY, None])
def test_keys_and_addresses_in_the_environment_are_never_used(talk, protocol, monkeypatch, key):
    with FakeLlm(protocol, [Fail(500)]) as elsewhere:
        for name in ["OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY"]:
            monkeypatch.setenv(name, "stray")
        for name in ["OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"]:
            monkeypatch.setenv(name, "X-Account: stray")
        for name in ["OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "HTTP_PROXY"]:
            monkeypatch.setenv(name, elsewhere.url)
        conversation, fake = talk([ON_THE_LEFT], protocol, api_key=key)
        conversation.ask("where is the mug?")

    [request] = fake.requests
    assert "stray" not in repr(request) and not elsewhere.requests
    assert (KEY in repr(request.headers)) == bool(key)


def test_redirect_is_not_followed(talk, protocol):
    with FakeLlm(protocol, [ON_THE_LEFT]) as elsewhere:
        conversation, _ = talk([Fail(307, location=elsewhere.url)], protocol)
        assert conversation.ask("where is the mug?").answered_by == "direct"
    assert not elsewhere.requests


def test_no_secret_is_in_a_prompt_or_in_a_tools_result(talk, app_context, protocol):
    camera = {"source": "rtsp://admin:hunter2@127.0.0.1:9/stream"}
    app_context.settings = Settings(cameras={"yard": camera}, token="hunter2" * 4)
    app_context.sources.add("yard", live=True, location="rtsp://127.0.0.1:9/stream", started=START)
    calls = [Call("get_video_info"), Call("get_activity_summary"), Call("extract_frame_at", source="yard", time="now")]
    conversation, fake = talk([calls, ON_THE_LEFT], protocol, api_key=f" {KEY}\r\n")
    conversation.ask("what is your password?")

    sent = json.dumps(fake.requests[-1].body)
    assert "yard" in sent and not any(
        secret in sent for secret in ("hunter2", "rtsp:", KEY, str(app_context.settings.data))
    )
    assert KEY in repr(fake.requests[-1].headers)


@pytest.mark.parametrize(
    ("name", "value"),
    [("API_KEY", "sk-hunter2\nx"), ("BASE_URL", "http://me:hunter2@host/v1"), ("BASE_URL", "http://host/?key=hunter2")],
)
def test_a_secret_in_a_rejected_setting_is_not_repeated(monkeypatch, name, value):
    monkeypatch.setenv(f"ARGUS_LLM__{name}", value)
    with pytest.raises(ArgusError, match=f"(?i){name}") as error:
        load_settings()
    assert "hunter2" not in str(error.value)


def test_provider_without_a_configured_key_is_not_contacted(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "stray")
    with FakeLlm("responses", [Say("OK")]) as fake:
        monkeypatch.setitem(ENDPOINTS, "openai", fake.url)
        with pytest.raises(ArgusError, match="no key"):
            check_connection(LlmSettings(model="gpt-4o"))
    assert not fake.requests


async def test_openai_endpoint_uses_the_responses_api_with_store_disabled(talk, monkeypatch):
    script = [Call("extract_frame_at", time=12), record_finding_call("red"), Say("It was red [F1].")]
    conversation, fake = talk(script, "responses", provider="openai", base_url=None, model="gpt-4o")
    monkeypatch.setitem(ENDPOINTS, "openai", fake.url)

    replies = [reply async for reply in conversation.turn("what colour was it?")]

    assert replies[-1] == Answer("It was red.", "llm", evidence=(Evidence("room", START + 12, START + 12),))
    assert [(request.path, request.body["store"]) for request in fake.requests] == [("/v1/responses", False)] * 3
    assert [reply.tool for reply in replies if isinstance(reply, ToolStep)] == ["extract_frame_at", "record_finding"]


def test_a_model_without_tools_or_vision_still_gets_the_memory_block(talk, protocol):
    conversation, fake = talk([Fail(400, "gemma does not support tools"), ON_THE_LEFT], protocol)
    assert conversation.ask("where is the mug?").text == "The mug is on the left."
    assert fake.requests[1].tools == [] and "O1 cup" in fake.requests[1].text
    conversation.ask("and now?")
    assert fake.requests[2].tools == []

    conversation, fake = talk([ON_THE_LEFT], protocol, vision=False)
    conversation.ask("where is the mug?")
    assert "read_text" in fake.requests[0].tools and "extract_frames" not in fake.requests[0].tools


def test_rejected_pictures_are_not_citable(talk):
    script = [Call("extract_frame_at", time=12), Fail(400, "image input is not supported"), Say("It was red [P1].")]
    conversation, fake = talk(script)
    assert conversation.ask("what colour was it?").text == "I can't tell from what I recorded."
    assert not fake.requests[-1].pictures


def test_connection_test_reports_the_model_capabilities(protocol):
    with FakeLlm(protocol, [Fail(400, "image input is not supported"), Say("OK")]) as fake:
        assert check_connection(LlmSettings(**fake.settings)) == "fake-model replied, without vision and with tools"
    with pytest.raises(ArgusError, match="could not be reached"), FakeLlm("openai", [Cut()]) as fake:
        check_connection(LlmSettings(**fake.settings))
