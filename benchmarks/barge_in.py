"""Questions spoken over a reply in simulated rooms, through the real pipeline on a virtual clock.

python -m benchmarks.barge_in [ROOM...]

Each session plays one uninterrupted reply, and then each question interrupts the previous answer.
"""

import asyncio
import sys
import time
from dataclasses import dataclass
from itertools import cycle, pairwise

import numpy as np

from argus_live.app.container import Container
from argus_live.core.context import AppContext
from argus_live.core.settings_updates import change_settings
from argus_live.settings import Settings
from benchmarks.rig import create_temporary_directory
from processors.speech.audio import INPUT_SAMPLE_RATE
from processors.speech.piper import TARGET_RMS
from tests.calls import FRAME, VirtualClockSession
from tests.event_log_builder import EventLogBuilder, make_box
from tests.sounds import USER, make_impulse_response, make_noise, synthesize_speech

QUESTIONS = {
    "keys": "Where are my keys?",
    "glasses": "Have you seen my glasses?",
    "wallet": "Where did I put my wallet?",
    "laptop": "Where is the laptop?",
    "backpack": "Can you find my backpack?",
}
VOICES = (USER, "en_GB-cori-high")
NOISE_RMS = 0.001


@dataclass(frozen=True)
class Room:
    gain: float
    """The level of the echo relative to the user's speech."""
    delay_s: float
    reverberation_s: float
    saturation: float = 0.0
    """The loudspeaker's distortion: its output is tanh(saturation * x) / saturation."""
    clock_drift: float = 0.0
    """The relative difference between the loudspeaker's and the microphone's sample rates."""


ROOMS = {
    "equal": Room(1, 0.15, 0.3, saturation=1),
    "loud": Room(2, 0.15, 0.3, saturation=1),
    "drifting": Room(1, 0.4, 0.4, saturation=1, clock_drift=50e-6),
}


def distort_playback(air, room):
    """Apply the saturation and the clock drift of `room` to everything that `air` plays."""
    play, history, position = air.play, np.zeros(INPUT_SAMPLE_RATE // 10), 0

    def play_distorted(samples):
        nonlocal history, position
        history, position = np.r_[history, samples][-len(history) :], position + len(samples)
        indices = np.arange(len(history))
        drifted = np.interp(indices[len(history) - len(samples) :] - position * room.clock_drift, indices, history)
        play(np.tanh(room.saturation * drifted) / room.saturation if room.saturation else drifted)

    air.play = play_distorted


def add_microphone_noise(air):
    next_frame, noise_frames = air.next_frame, cycle(make_noise(10, NOISE_RMS).reshape(-1, FRAME))
    air.next_frame = lambda: next_frame() + next(noise_frames)


def synthesize_question(text, voice, mode):
    samples = synthesize_speech(f"Argus, {text}" if mode == "wake-word" else text, voice)
    return samples * TARGET_RMS / samples.std()


async def wait_for_reply(session, answer_count):
    """Return when a new answer starts to play, or the session has been idle for a second."""
    while not (session.answers[answer_count:] and session.audible):
        is_idle = session.state == "listening"
        await session.wait(1 if is_idle else 0.02)
        if is_idle and session.state == "listening":
            return
        await asyncio.sleep(0.02 if session.state == "thinking" else 0)


async def run_session(container, room, mode):
    change_settings(container.app_context, {"voice": {"mode": mode}})
    opening, correct_count = synthesize_question("Where is the bottle?", USER, mode), 0
    echo = make_impulse_response(room.gain, room.delay_s, room.reverberation_s)
    async with VirtualClockSession(container, echo).open() as session:
        distort_playback(session.air, room)
        add_microphone_noise(session.air)
        await session.ask(opening)
        pause_count = list(pairwise(session.list_values("state"))).count(("speaking", "hearing"))
        echo_turn_count = len(session.questions) - 1
        for index, ((name, text), voice) in enumerate(zip(QUESTIONS.items(), cycle(VOICES))):
            if session.state != "speaking":
                answer_count = len(session.answers)
                await session.say(opening)
                await wait_for_reply(session, answer_count)
            await session.wait(room.delay_s + 0.5 + 0.15 * index)
            answer_count, question_count = len(session.answers), len(session.questions)
            await session.say(synthesize_question(text, voice, mode))
            await wait_for_reply(session, answer_count)
            located = [obj.name or obj.label for answer in session.answers[answer_count:] for obj in answer.objects[:1]]
            correct_count += located == [name]
            if located != [name]:
                print(f"  {text!r} was recognized as {session.questions[question_count:]}")
    print(
        f"{mode}: {correct_count} of {len(QUESTIONS)} answered;",
        f"in the first reply, {pause_count} pauses and {echo_turn_count} turns from echo",
        flush=True,
    )


def run_benchmark(room_names):
    container = Container(AppContext(Settings()))
    event_log = EventLogBuilder(container.app_context, start=time.time() - 3600, length=8000)
    for index, name in enumerate(["bottle", *QUESTIONS]):
        is_enrolled = name in ("keys", "glasses", "wallet")
        box = make_box(0.1 + 0.15 * index, 0.3 + 0.5 * (index % 2))
        event_log.put("object" if is_enrolled else name, box, at=60 * index, name=name if is_enrolled else None)
    for name in room_names:
        print(f"{name}: {ROOMS[name]}")
        for mode in ("hands-free", "wake-word"):
            asyncio.run(run_session(container, ROOMS[name], mode))


if __name__ == "__main__":
    with create_temporary_directory():
        run_benchmark(sys.argv[1:] or ROOMS)
