"""The benchmark's verdicts and totals, against scripted models whose score is known."""

import pytest

from argus_live.core.messages import Answer
from argus_live.settings.llm import LlmSettings
from benchmarks.provider import CASES, format_summary, grade_answer, run_benchmark
from tests.llm_fakes import Call, Fail, FakeLlm, Say


def make_script(time, text):
    return [Call("extract_frame_at", time=time), Say(f"{text} [P1].")]


@pytest.mark.slow
def test_verdicts_pictures_and_cost_are_counted(tmp_path):
    script = [
        Say("The cup is on the right [O1]."),
        Say("It moved from the left to the right [E2]."),
        Say("It moved at 0:20 into the video [E2]."),
        Say("There are five books [O2]."),
        Say("I haven't seen a dog [R1]."),
        *make_script(25, "The cup is red"),
        *make_script(25, "The book is yellow"),
        *make_script(45, "At 0:45 the sign says GATE 73"),
        Fail(401),
        Call("find_first_and_last", start=0, end=60, colour="green"),
        lambda request: Say(f"At {request.results[0]['result']['finding']['seconds_in'][:2]} seconds [F1]."),
    ]
    with FakeLlm("openai", script) as fake:
        settings = LlmSettings(**fake.settings, context_tokens=4096, input_price=1, output_price=10)
        outcomes = run_benchmark(tmp_path, settings)

    verdicts = ["right", "right", "right", "unanswered", "right", "right", "false", "right", "failed", "right"]
    assert [outcome.verdict for outcome in outcomes] == verdicts
    assert sum(len(request.pictures) for request in fake.requests) == 3
    assert format_summary(outcomes) == (
        "7 right, 1 false, 1 unanswered, 1 failed; pictures sent: 3; 13,650 tokens, $0.0195"
    )


@pytest.mark.parametrize(
    ("index", "text", "expected"),
    [
        (0, "It is on the left or the right.", "false"),
        (0, "It is on the desk.", "unanswered"),
        (3, "There are two books, since 12:00 pm.", "right"),
        (4, "Yes, there was a dog.", "false"),
        (8, "At 32 seconds there are four.", "false"),
    ],
)
def test_grading(index, text, expected):
    assert grade_answer(CASES[index], Answer(text, "llm")) == expected
