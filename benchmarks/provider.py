"""Scores the LLM that Argus's settings name, on generated footage with exact ground truth.

ARGUS_LLM__MODEL=... ARGUS_LLM__BASE_URL=... ARGUS_LLM__API_KEY=... python -m benchmarks.provider

The event log is written from the ground truth, so the score measures the model and not perception. Only the generated
footage is sent. Each question has the usual budget, and one that exceeds it counts as unanswered.
"""

import re
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from argus_live.agent.prompts import CANNOT_TELL
from argus_live.app.container import Container
from argus_live.core.context import AppContext
from argus_live.core.messages import ToolStep, UsageReport
from argus_live.core.time.numbers import convert_number_words
from argus_live.dialog.conversation import Conversation
from argus_live.settings import Settings
from argus_live.settings.loader import load_settings
from memory.errors import ArgusError
from tests.appearances import COLORS_BGR
from tests.clips import add_file, write_clip
from tests.event_log_builder import START, EventLogBuilder, make_box

WIDTH, HEIGHT, FPS, DURATION_S = 480, 270, 2, 60
COLORS = r"\b(red|orange|yellow|green|blue|purple|pink|brown|white|black)\b"
SIDES = r"\b(left|right)\b"
NUMBERS = r"\b(\d+)\b"
SECONDS = r"\b(?:0:)?0?(\d\d?)\b"
POLARITY = r"^(yes)\b|\b(no)(?:t|ne|thing)?\b|(n['’]t)\b"
TIME_PHRASE = r"\d+:\d\d(?::\d\d)?(?: ?[ap]m)?|\d+ (?:second|minute)s?"


@dataclass(frozen=True)
class Case:
    question: str
    pattern: str
    """Extracts each value that a reply states."""
    expected: tuple[str, ...]
    """The acceptable values."""
    neutral: tuple[str, ...] = ()
    """Values that a correct reply may also mention."""


CASES = (
    Case("Where is the cup?", SIDES, ("right",)),
    Case("Where was the cup before it moved?", SIDES, ("left",), ("right",)),
    Case("How many seconds into the video did the cup move?", SECONDS, ("19", "20", "21")),
    Case("How many books are there?", NUMBERS, ("2",)),
    Case("Was there a dog?", POLARITY, ("no", "n't", "n’t")),
    Case("What colour is the cup?", COLORS, ("red",)),
    Case("What colour is the book on the left?", COLORS, ("purple",)),
    Case("What number is on the sign 45 seconds into the video?", NUMBERS, ("73",)),
    Case("How many blue circles are in the picture 32 seconds into the video?", NUMBERS, ("3",)),
    Case("How many seconds into the video does something green first appear?", SECONDS, ("51", "52", "53")),
)
"""The log answers the first five. The rest need the recording."""


@dataclass(frozen=True)
class TrialResult:
    verdict: str
    """`right`, `false`, `unanswered` or `failed`."""
    text: str
    picture_count: int
    usage: UsageReport


def draw_frame(time):
    image = np.full((HEIGHT, WIDTH, 3), 150, np.uint8)
    x = round((0.15 if time < 20 else 0.85) * WIDTH)
    cv2.rectangle(image, (x - 16, 115), (x + 16, 155), COLORS_BGR["red"], -1)
    cv2.ellipse(image, (x + 16, 135), (12, 12), 0, -90, 90, COLORS_BGR["red"], 4)
    for center, color in ((0.2, "purple"), (0.8, "yellow")):
        x = round(center * WIDTH)
        cv2.rectangle(image, (x - 18, 205), (x + 18, 255), COLORS_BGR[color], -1)
        cv2.line(image, (x - 12, 205), (x - 12, 255), COLORS_BGR["black"], 1)
    if 30 <= time < 36:
        for x in (180, 240, 300):
            cv2.circle(image, (x, 135), 18, COLORS_BGR["blue"], -1)
    if 40 <= time < 50:
        cv2.rectangle(image, (140, 20), (340, 80), COLORS_BGR["white"], -1)
        cv2.putText(image, "GATE 73", (155, 63), cv2.FONT_HERSHEY_SIMPLEX, 1.2, COLORS_BGR["black"], 3)
    if 52 <= time < 57:
        cv2.circle(image, (240, 200), 22, COLORS_BGR["green"], -1)
    return image


def create_memory(directory, llm_settings):
    container = Container(AppContext(Settings(data=directory / "data", llm=llm_settings, zones={})))
    frames = (draw_frame(index / FPS) for index in range(DURATION_S * FPS))
    log = EventLogBuilder(container.app_context, "desk", live=False, length=0)
    add_file(container.app_context, write_clip(directory / "desk.mp4", frames, fps=FPS), START)
    log.move(log.put("cup", make_box(0.15, 0.5, 0.16), at=0), make_box(0.85, 0.5, 0.16), at=20)
    for x in (0.2, 0.8):
        log.put("book", make_box(x, 0.85, 0.2), at=0)
    return container


def grade_answer(case, answer):
    if answer.answered_by != "llm":
        return "failed"
    if answer.asks or answer.text.startswith(CANNOT_TELL):
        return "unanswered"
    text = convert_number_words(answer.text.partition("I can't tell more")[0].casefold())
    if case.pattern == NUMBERS:
        text = re.sub(TIME_PHRASE, "", text)
    stated = {match[match.lastindex] for match in re.finditer(case.pattern, text)}
    # A value that the question itself contains is no claim.
    stated -= set(re.findall(r"\w+", case.question)) - set(case.expected)
    if not stated:
        return "unanswered"
    return "right" if stated & set(case.expected) and stated <= {*case.expected, *case.neutral} else "false"


def run_case(container, case):
    conversation, updates = Conversation(container), []
    conversation.updates.listen(updates.append)
    answer = conversation.ask(case.question, llm=True)
    usage = next((update for update in updates if isinstance(update, UsageReport)), UsageReport(0, 0, 0))
    picture_count = sum(len(update.frames) for update in updates if isinstance(update, ToolStep))
    return TrialResult(grade_answer(case, answer), answer.text, picture_count, usage)


def format_summary(outcomes):
    verdicts = Counter(outcome.verdict for outcome in outcomes)
    counts = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in ("right", "false", "unanswered", "failed"))
    token_count = sum(outcome.usage.input_tokens + outcome.usage.output_tokens for outcome in outcomes)
    costs = [outcome.usage.cost for outcome in outcomes]
    cost = "price unknown" if None in costs else f"${sum(costs):.4f}"
    return (
        f"{counts}; pictures sent: {sum(outcome.picture_count for outcome in outcomes)}; {token_count:,} tokens, {cost}"
    )


def run_benchmark(directory, llm_settings):
    container, outcomes = create_memory(directory, llm_settings), []
    for case in CASES:
        outcomes.append(run_case(container, case))
        print(f"{outcomes[-1].verdict:10} {case.question} {outcomes[-1].text!r}", flush=True)
    print(format_summary(outcomes))
    container.app_context.database.close()
    return outcomes


if __name__ == "__main__":
    try:
        with tempfile.TemporaryDirectory() as temporary_directory:
            run_benchmark(Path(temporary_directory), load_settings().llm)
    except ArgusError as error:
        sys.exit(str(error))
