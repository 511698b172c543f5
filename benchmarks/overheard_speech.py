"""Ten minutes of other people's speech in the mode of `--talk`, through the real pipeline on a virtual clock.

python -m benchmarks.overheard_speech RECORDINGS_DIRECTORY...

The WAV files of the directories are played in a shuffled order. A question with the wake word follows, to show that the
session was listening.
"""

import asyncio
import random
import sys
from pathlib import Path

import numpy as np

from argus_live.app.container import Container
from argus_live.core.context import AppContext
from argus_live.settings import Settings
from benchmarks.rig import TargetReport, create_temporary_directory
from benchmarks.spoken_questions import populate_history
from processors.speech.audio import INPUT_SAMPLE_RATE
from tests.calls import VirtualClockSession
from tests.sounds import load_recording, make_silence, synthesize_speech

DURATION_S = 600
GAP_S = 1.0


async def run_benchmark(directories):
    container, targets = Container(AppContext(Settings(voice={"mode": "wake-word"}))), TargetReport()
    populate_history(container.app_context)
    paths = sorted(path for directory in directories for path in Path(directory).glob("*.wav"))
    random.Random(0).shuffle(paths)
    played_s, recording_count = 0, 0
    async with VirtualClockSession(container).open() as session:
        while paths and played_s < DURATION_S:
            samples = np.r_[load_recording(paths.pop()), make_silence(GAP_S)]
            await session.say(samples)
            played_s, recording_count = played_s + len(samples) / INPUT_SAMPLE_RATE, recording_count + 1
        await session.wait(3)
        targets.check(
            f"turns in {played_s:.0f} s of {recording_count} recordings {session.questions}", len(session.questions), 0
        )
        answer = await session.ask(synthesize_speech("Argus, where are my keys?"))
    print(f"then, with the wake word: {answer.text!r}")
    return targets.missed


if __name__ == "__main__":
    with create_temporary_directory():
        sys.exit(asyncio.run(run_benchmark(sys.argv[1:])))
