"""Small contexts, truncated requests, cut-off replies and the reported cost."""

import re

import pytest

from argus_live.agent.connection_check import check_connection
from argus_live.agent.context_window import RequestSize, TruncationDetector
from argus_live.agent.errors import ContextOverflowError
from argus_live.core.messages import UsageReport
from argus_live.settings.llm import LlmSettings
from argus_live.tools.registry import TOOLS
from memory.repositories.notes import NoteRepository
from tests.event_log_builder import RIGHT, START
from tests.llm_fakes import Call, FakeLlm, LengthLimit, Say, count_tokens

pytestmark = pytest.mark.slow

ANSWER = Say("The mug is on the left [O1].")


@pytest.fixture
def notices(app_context):
    received = []
    app_context.notices.listen(received.append)
    return received


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"base_url": "http://127.0.0.1:11434/v1"}, 4096),
        ({"base_url": "http://127.0.0.1:11434/v1", "context_tokens": 32_000}, 32_000),
        ({"base_url": "http://127.0.0.1:8080/v1"}, None),
    ],
)
def test_ollamas_default_context_is_assumed_on_its_port(settings, expected):
    assert LlmSettings(**settings).assumed_context_tokens == expected


def test_every_request_of_a_long_turn_fits_4096_tokens_and_keeps_the_question(talk, log_builder):
    with log_builder.app_context.database.transaction():
        for index in range(60):
            log_builder.move(log_builder.put("book", RIGHT, at=index, name=f"volume {index}"), RIGHT, at=170)
            NoteRepository(log_builder.app_context.database).add(
                f"The mug number {index} belongs on the second shelf", START
            )
    frame_calls = [Call("extract_frame_at", time=time) for time in (11, 12)]
    script = [ANSWER] * 3 + [
        Call("get_event_timeline"),
        frame_calls,
        Call("get_object_locations"),
        frame_calls[1],
        ANSWER,
    ]
    conversation, fake = talk(script, context_tokens=4096, max_steps=5)
    for _ in range(3):
        conversation.ask("where is the mug? " * 50)

    assert conversation.ask("what about that mug?").text == "The mug is on the left."

    assert max(count_tokens(request) for request in fake.requests) <= 4096 - 256
    assert all(
        "what about that mug?" in request.text and "cup is visible" in request.text for request in fake.requests[3:]
    )
    assert len(fake.requests[5].pictures) == 1 and "Only one picture" in fake.requests[5].text
    assert fake.requests[-1].pictures and "removed to save space" in fake.requests[-1].text
    assert all(0 < request.body["max_tokens"] < 4096 for request in fake.requests)
    assert fake.requests[-2].tools and not fake.requests[-1].tools
    assert "tool_calls" not in str(fake.requests[-1].body) and "Result of extract_frame_at" in fake.requests[-1].text


def test_a_repeated_memory_block_is_not_spoken(talk):
    def repeat_memory_block(request):
        return Say(re.search(r"<memory>.*</memory>", request.body["messages"][-1]["content"], re.DOTALL)[0])

    conversation, _ = talk([repeat_memory_block], context_tokens=4096)
    assert conversation.ask("where is the mug?").text == "I can't tell from what I recorded."


@pytest.mark.parametrize("server", ["ollama", "llama.cpp"])
def test_after_an_overflow_the_compact_request_is_sent_and_the_remedy_named(talk, notices, server):
    conversation, fake = talk([lambda request: ANSWER if "get_video_info" not in request.tools else Say("Hm")])
    fake.emulate_context(server, 4096)

    assert conversation.ask("where is the mug?").text == "The mug is on the left."
    conversation.ask("and now?")

    assert [count_tokens(request) > 4096 for request in fake.requests] == [True, False, False]
    [notice] = notices
    assert "4,096 tokens" in notice and "OLLAMA_CONTEXT_LENGTH" in notice


def test_dropped_messages_are_detected_although_the_count_is_below_the_limit(talk, notices):
    def choose_step(request):
        return Call("get_event_timeline") if "get_video_info" in request.tools else ANSWER

    conversation, fake = talk([ANSWER, choose_step])
    conversation.ask("where is the mug?")
    fake.emulate_context("ollama", count_tokens(fake.requests[0]) + 100)
    assert conversation.ask("and before?").text == "The mug is on the left."
    assert "context is too small" in notices[0]


def test_a_context_too_small_for_the_compact_request_is_an_error(talk, notices):
    conversation, fake = talk([ANSWER])
    fake.emulate_context("llama.cpp", 512)
    assert conversation.ask("where is the mug?").answered_by == "direct"
    assert len(fake.requests) == 1 and "(512 tokens) is too small" in notices[0]


@pytest.mark.parametrize(
    ("requests", "is_truncated"),
    [
        ([(6000, 4096)], True),
        ([(6000, 2050)], True),
        ([(4300, 4096)], False),
        ([(6000, 300)], False),
        ([(3000, 2800), (4000, 2500)], True),
        ([(3000, 2000), (4000, 2600)], False),
        ([(3000, 2800), (4000, 0)], False),
    ],
)
def test_truncation_is_inferred_from_the_reported_tokens(requests, is_truncated):
    detector, errors = TruncationDetector(), []
    for estimated, reported in requests:
        try:
            detector.check_request(RequestSize(estimated, 0), reported)
        except ContextOverflowError as error:
            errors.append(error)
    assert bool(errors) == is_truncated


def test_the_connection_test_sends_the_real_tools_and_reports_a_small_context():
    with FakeLlm("openai", [Say("OK")]) as fake:
        fake.emulate_context("llama.cpp", 4096)
        assert "compact mode for a context of 4,096 tokens" in check_connection(LlmSettings(**fake.settings))
    assert set(TOOLS) <= set(fake.requests[0].tools)


def test_the_anthropic_fake_rejects_a_schema_with_a_64_bit_bound(talk, notices, monkeypatch):
    monkeypatch.setitem(TOOLS["look_again"].schema["properties"]["object_id"], "exclusiveMaximum", 2**63)
    assert talk([ANSWER], "anthropic")[0].ask("where is the mug?").answered_by == "direct"
    assert "int too big to convert" in notices[0]


def test_a_reply_cut_off_by_the_token_limit_is_reported_and_billed(talk, notices, protocol):
    conversation, _ = talk([LengthLimit()], protocol, tokens=(1000, 16_000))
    updates = []
    conversation.updates.listen(updates.append)
    assert conversation.ask("where is the mug?").answered_by == "direct"
    assert "cut off after 16,000 tokens" in notices[0] and UsageReport(1000, 16_000, None) in updates


@pytest.mark.parametrize("call_count", [0, 2])
async def test_the_usage_report_covers_every_request(talk, call_count):
    conversation, _ = talk([*[Call("recall")] * call_count, ANSWER], input_price=3, output_price=15)
    [usage] = [
        choose_step
        async for choose_step in conversation.turn("where is the mug?")
        if isinstance(choose_step, UsageReport)
    ]
    request_count = call_count + 1
    assert usage == UsageReport(1000 * request_count, 50 * request_count, pytest.approx(0.00375 * request_count))
