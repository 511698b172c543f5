"""Whether spoken questions get the answer of the typed ones, through the real pipeline on a virtual clock.

python -m benchmarks.spoken_questions [QUESTION_COUNT [SEED]]

Each question is asked hands-free in a new conversation. None of the voices is Argus's own.
"""

import asyncio
import random
import re
import sys
import time
from collections import Counter, defaultdict
from itertools import cycle, product
from pathlib import Path

import numpy as np

from argus_live.app.container import Container
from argus_live.core.context import AppContext
from argus_live.dialog.conversation import Conversation
from argus_live.settings import Settings
from benchmarks.rig import TargetReport, create_temporary_directory
from processors.speech.audio import INPUT_SAMPLE_RATE
from tests.calls import VirtualClockSession
from tests.event_log_builder import EventLogBuilder, make_box
from tests.sounds import USER, make_music, make_noise, make_silence, mix_background, synthesize_speech

QUESTIONS = Path(__file__).with_suffix(".txt").read_text().splitlines()
TEMPLATES = (
    "Where is the {}?", "Where did I put my {}?", "Have you seen my {}?", "When did you last see the {}?",
    "Is the {} still there?", "Can you find my {}?", "Did the {} move?",
)  # fmt: skip
STORED_NAMES = ("bowl", "kettle", "stapler", "charger", "scarf", "vase", "lanyard", "notebook", "passport", "helmet")
ABSENT_NAMES = ("button", "cap", "boot", "ball", "candle", "stroller", "hammer", "sponge", "whisk", "umbrella")
"""Not in the memory. The first six resemble a name that is."""
VOICES = (USER, "espeak:en-us", "en_GB-cori-high", "espeak:en-gb+f3")
SPEEDS = (1.0, 0.8, 1.25)
BACKGROUNDS = (
    lambda seconds, seed: (make_noise(seconds, tilt=1, seed=seed), 40),
    lambda seconds, seed: (make_noise(seconds, tilt=1, seed=seed), 15),
    lambda seconds, seed: (make_noise(seconds, tilt=0, seed=seed), 20),
    lambda seconds, seed: (make_noise(seconds, tilt=2, seed=seed), 10),
    lambda seconds, seed: (make_music(seconds, seed=seed), 15),
)
"""A quiet room, a fan, hiss, traffic and music, each with the decibels by which it is below the speech."""
ZONES = {
    name: [(left, top), (right, top), (right, bottom), (left, bottom)]
    for name, left, top, right, bottom in [
        ("shelf", 0, 0.2, 0.5, 0.4),
        ("hall table", 0, 0.5, 0.6, 0.9),
        ("sofa", 0.6, 0.5, 1, 0.9),
    ]
}
OUTCOMES = ("typed answer", "question back", "no reply", "different article", "different answer")
ARTICLE = re.compile(r"\b(?:your|the|an?) ", re.IGNORECASE)
"""An answer that differs only in these, as "your cup" from "the cup", is reported apart but counts as different."""


def populate_history(app_context):
    """Log three hours of activity on a camera that is still online."""
    event_log = EventLogBuilder(app_context, start=time.time() - 3 * 3600, length=4 * 3600)
    labels = ["bottle", "cup", "laptop", "book", "cell phone", "backpack", "remote", "chair", "chair", "bottle"]
    objects = {label: event_log.put(label, make_box(0.08 + at / 11, 0.3), 60 * at) for at, label in enumerate(labels)}
    for at, name in enumerate(["keys", "wallet", "glasses"]):
        objects[name] = event_log.put("object", make_box(0.2 + at / 4, 0.8), 900 + 60 * at, name=name)
    for index, label in enumerate(STORED_NAMES):
        event_log.put(label, make_box(0.08 + index / 11, 0.65), 1200 + 60 * index)
    for index, name in enumerate(["cup", "keys", "book", "wallet"]):
        event_log.visit(4000 + 1000 * index, 4200 + 1000 * index)
        if index < 2:
            event_log.move(objects[name], make_box(0.9 - index / 2, 0.55), 4100 + 1000 * index)
        else:
            event_log.take(objects[name], 4100 + 1000 * index)


async def ask_aloud(container, samples):
    """Return the transcripts that became turns, and the last answer or None."""
    async with VirtualClockSession(container).open() as session:
        await session.say(samples)
        await session.wait_until(lambda: session.answers or session.state == "listening")
    return session.questions, session.answers[-1] if session.answers else None


async def classify_outcome(container, question, samples):
    """The question is typed before and after it is spoken, since an answer can state an elapsed time."""
    typed_before = await Conversation(container).answer(question)
    transcripts, answer = await ask_aloud(container, samples)
    typed_after = await Conversation(container).answer(question)
    if answer and answer.text in (typed_before.text, typed_after.text):
        return "typed answer"
    outcome = "no reply" if not answer else "question back" if answer.text.endswith("?") else "different answer"
    if answer and ARTICLE.sub("", answer.text) == ARTICLE.sub("", typed_after.text):
        outcome = "different article"
    print(f"  {outcome}: {question!r} as {transcripts}: {answer and answer.text[:80]!r}", flush=True)
    return outcome


async def run_benchmark(question_count=200, seed=0):
    container = Container(AppContext(Settings(zones={"hall": ZONES})))
    populate_history(container.app_context)
    questions = QUESTIONS + [text.format(name) for text, name in product(TEMPLATES, STORED_NAMES + ABSENT_NAMES)]
    questions = random.Random(seed).sample(questions, question_count)
    counts_by_voice = defaultdict(Counter)
    for index, (question, voice, speed, background) in enumerate(
        zip(questions, cycle(VOICES), cycle(SPEEDS), cycle(BACKGROUNDS))
    ):
        speech = np.r_[make_silence(0.5), synthesize_speech(question, voice, speed, steady=False), make_silence(0.5)]
        samples = mix_background(speech, *background(len(speech) / INPUT_SAMPLE_RATE + 1, seed + index))
        counts_by_voice[voice][await classify_outcome(container, question, samples)] += 1
        if index % 20 == 19 or index == question_count - 1:
            print(
                f"after {index + 1}:",
                {voice: [counts[key] for key in OUTCOMES] for voice, counts in counts_by_voice.items()},
                flush=True,
            )
    totals, targets = sum(counts_by_voice.values(), Counter()), TargetReport()
    for name, counts in (*counts_by_voice.items(), ("all", totals)):
        print(f"{name}: " + ", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES))
    different_count = totals["different article"] + totals["different answer"]
    failure_count = totals["no reply"] + different_count
    targets.check("neither the typed answer nor a question back", failure_count, 0.05 * question_count)
    targets.check("a different answer", different_count, 0.01 * question_count)
    return targets.missed


if __name__ == "__main__":
    with create_temporary_directory():
        sys.exit(asyncio.run(run_benchmark(*map(int, sys.argv[1:]))))
