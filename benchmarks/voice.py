"""Talking to `argus run` over WebRTC, with the local models and one RTSP camera running.

python -m benchmarks.voice [latency] [cloud] [recordings] [echo] [quiet] [memory]

`latency` takes about five minutes. The environment variable INTERRUPTION_COUNT shortens it.
"""

import asyncio
import json
import os
import random
import secrets
import statistics
import sys
import threading
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle, islice, pairwise

import cv2
import httpx
import numpy as np
import tomlkit
from aiortc import RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from rapidfuzz.distance import Levenshtein

from argus_live.core.context import AppContext
from argus_live.demo.clip import SCRIPT_DURATION_S, get_sample_clip
from argus_live.settings import Settings
from argus_live.voice.text_rules import normalize_text
from benchmarks.rig import MEGABYTE, ObservedRun, TargetReport, create_temporary_directory
from benchmarks.spoken_questions import ZONES, populate_history
from processors.media.aiortc_adapter import disable_audio_prefetch
from processors.speech.audio import INPUT_SAMPLE_RATE
from tests.calls import WebRtcClient, over_http
from tests.clips import write_clip
from tests.command import run_argus
from tests.polling import wait_until_async
from tests.requirements import SHARED
from tests.rtsp import RtspServer
from tests.server import start_argus_process
from tests.sounds import (
    RECORDINGS,
    USER,
    load_recording,
    make_cough,
    make_impulse_response,
    make_music,
    make_noise,
    make_silence,
    synthesize_speech,
)
from tests.speech_fakes import FakeDeepgram, FakeElevenLabs

VOICES = (USER, "espeak:en-us", "espeak:en-gb+f3")
TIMED_QUESTIONS = (
    "Where is the bottle?", "What do you see?", "How many bottles are there?", "What happened today?",
    "When did you last see the bottle?", "Did the bottle move?", "Where did I leave the bottle?",
    "What moved in the last hour?", "How long has the bottle been there?", "Is there a bottle?",
)  # fmt: skip
"""The log answers these without a search, whose "Let me look" would count as the first sound."""
ECHOES = ((1, 0, 0), (2, 0.05, 0.3), (0.5, 0.2, 0.5), (0.1, 0.4, 0.3), (1, 1.2, 0.3))
"""Gain, seconds of delay on top of the connection's, and seconds of reverberation."""
STAGES = ("pause noticed", "words recognised", "turn ended", "answer made", "first clause spoken", "sound arrives")
INTERRUPTION_COUNT = int(os.environ.get("INTERRUPTION_COUNT", 60))
BOTTLES = SHARED / "data" / "clips" / "bottles.mp4"

targets = TargetReport()


@contextmanager
def start_server(clip=None, **settings):
    """Start `argus run` with a camera that loops `clip`; or else with a still desk and a populated log."""
    with (
        create_temporary_directory(tomlkit.dumps(settings if clip else {"zones": {"hall": ZONES}})) as directory,
        RtspServer(directory) as rtsp,
    ):
        if not clip:
            populate_history(app_context := AppContext(Settings()))
            app_context.database.close()
            desk = cv2.resize(cv2.imread(SHARED / "data" / "photos" / "rooms" / "desk.jpg"), (640, 480))
            clip = write_clip(directory / "desk.mp4", [desk] * 20, keyframes=10)
        with start_argus_process("run", f"desk={rtsp.publish(clip)}") as server:
            ObservedRun(server).wait_for_objects("desk")
            yield server


@asynccontextmanager
async def open_voice_session(server):
    """Yield a `WebRtcClient` whose `asked` and `answers` fill from the conversation's event stream."""
    caller, conversation = WebRtcClient(), {"conversation": secrets.token_hex(4)}
    caller.asked, caller.answers = [], []

    def follow():
        stream = server.api.stream("GET", "/api/events/stream", params=conversation, timeout=None)
        with suppress(httpx.HTTPError, RuntimeError), stream as reply:
            for name, data in pairwise(reply.iter_lines()):
                if name in ("event: question", "event: answer"):
                    record = json.loads(data.removeprefix("data:"))
                    caller.asked.append(record["text"]) if "question" in name else caller.answers.append(record)

    threading.Thread(target=follow, daemon=True).start()
    async with caller.connected(over_http(server, **conversation)):
        yield caller


@dataclass(frozen=True)
class TimedTurn:
    stage_ms: list[float] | None
    """From the end of speech to each of `STAGES`. None if the question got no reply."""
    stop_ms: float | None
    """From the start of speech to the last sound of the interrupted reply. None if no reply was playing."""


async def time_turn(caller, sound):
    """Say `sound` over the current reply, and return about 0.8 s into the next one."""
    while caller.state == "speaking" and not caller.sounds_after(time.time() - 0.05):
        await asyncio.sleep(0.01)
    is_interruption = caller.state == "speaking"
    start, end = caller.start_saying(sound)
    await asyncio.sleep(end - time.time())
    stop_ms = stage_ms = None
    if is_interruption:
        stop_ms = 1000 * (max((when for when in caller.sounds_after(start) if when < end), default=start) - start)
    with suppress(TimeoutError):
        [stages] = await wait_until_async(
            lambda: [stages for stages in caller.list_values("stages")[-1:] if stages["asked"] > start], timeout_s=4
        )
        first, *_ = await wait_until_async(lambda: caller.sounds_after(max(end, stages["synthesised"])), timeout_s=4)
        timestamps = [stages.get(name, end) for name in ("paused", "recognised", "asked", "answered", "synthesised")]
        stage_ms = [1000 * (timestamp - end) for timestamp in (*timestamps, first)]
        await asyncio.sleep(random.uniform(0.7, 0.9))
    if stage_ms is None or (stop_ms or 0) > 250:
        captions = [caption for caption in caller.list_values("caption") if caption]
        print(f"  {'slow to stop' if stage_ms else 'no reply'}; last caption {captions[-1:]}", flush=True)
    return TimedTurn(stage_ms, stop_ms)


def print_stages(names, turns):
    for name, durations in zip(names, np.diff(turns, prepend=0).T, strict=True):
        print(f"  {name}: median {np.median(durations):.0f} ms, p95 {np.percentile(durations, 95):.0f} ms")


async def measure_latency():
    """Ask until `INTERRUPTION_COUNT` questions have interrupted a reply, or a third more have been asked."""
    cases = list(islice(zip(cycle(TIMED_QUESTIONS), cycle(VOICES)), INTERRUPTION_COUNT * 4 // 3 + 1))
    sounds, turns = [synthesize_speech(*case) for case in cases], []
    with start_server(BOTTLES) as server:
        async with open_voice_session(server) as caller:
            for sound in sounds:
                turns.append(await time_turn(caller, sound))
                if len(interruptions := [turn for turn in turns if turn.stop_ms is not None]) == INTERRUPTION_COUNT:
                    break
    stage_ms = np.array([turn.stage_ms for turn in turns if turn.stage_ms])
    print_stages(STAGES, stage_ms)
    for index, voice in enumerate(VOICES):
        totals = [turn.stage_ms[-1] for turn in turns[index :: len(VOICES)] if turn.stage_ms]
        print(f"  {voice}: {len(totals)} replies, median {np.median(totals):.0f} ms")
    prompt_count = sum(answer["text"].startswith("Did you say") for answer in caller.answers)
    print(f"  {len(stage_ms)} of {len(turns)} questions got a reply, {prompt_count} of them a question back")
    targets.check("end of speech to first sound, median", float(np.median(stage_ms[:, -1])), 400, " ms")
    targets.check("end of speech to first sound, p95", float(np.percentile(stage_ms[:, -1], 95)), 700, " ms")
    stop_ms = [turn.stop_ms for turn in interruptions]
    targets.check(f"of {len(interruptions)} interruptions, lost", sum(not turn.stage_ms for turn in interruptions), 0)
    targets.check(f"interruption to silence, worst (median {np.median(stop_ms):.0f})", max(stop_ms), 250, " ms")


async def measure_round_trip(sound):
    """Return the ms of a WebRTC round trip to a peer that echoes its microphone."""
    mirror, caller, trips = RTCPeerConnection(RTCConfiguration(iceServers=[])), WebRtcClient(channel=False), []

    async def answer(sdp):
        await mirror.setRemoteDescription(RTCSessionDescription(sdp, "offer"))
        mirror.addTrack(disable_audio_prefetch(mirror.getReceivers()[0]))
        await mirror.setLocalDescription(await mirror.createAnswer())
        return mirror.localDescription.sdp

    async with caller.connected(answer):
        for cut in range(0, 320, 64):
            _, end = caller.start_saying(sound[cut - INPUT_SAMPLE_RATE // 2 :])
            await asyncio.sleep(end + 0.3 - time.time())
            trips.append(caller.sounds_after(0)[-1] - end)
    await mirror.close()
    return 1000 * np.median(trips)


async def measure_cloud_path():
    """The fake Deepgram answers at the first silence that it is sent, so a hum bridges the gaps between words."""
    question = "Where is the bottle?"
    words = synthesize_speech(question)
    hummed = words + 0.05 * np.sin(np.arange(len(words)) / 10, dtype=np.float32)
    transport = await measure_round_trip(hummed)
    with (
        FakeDeepgram([question], pause=0) as deepgram,
        FakeElevenLabs() as elevenlabs,
        start_server(BOTTLES, voice=deepgram.settings | elevenlabs.settings) as server,
    ):
        async with open_voice_session(server) as caller:
            turns = np.array([(await time_turn(caller, hummed[cut:])).stage_ms for cut in range(0, 320, 16)])
    print_stages(STAGES[1:], turns[:, 1:])
    total = np.median(turns[:, -1])
    targets.check(
        f"own share of the cloud path ({total:.0f} ms less {transport:.0f} of transport)",
        float(total - transport),
        100,
        " ms",
    )


async def run_concurrently(server, work, shards):
    """Return `work(caller, shard)` for each shard, each in its own voice session."""

    async def call(shard):
        async with open_voice_session(server) as caller:
            return await work(caller, shard)

    return await asyncio.gather(*map(call, shards))


async def measure_word_errors():
    async def count_word_errors(caller, name):
        caller.channel.send(json.dumps({"talk": True}))
        _, end = caller.start_saying(load_recording(SHARED / "data" / "speech" / f"{name}.wav"))
        await asyncio.sleep(end + 0.5 - time.time())
        caller.channel.send(json.dumps({"talk": False}))
        print(f"  {name}: {await wait_until_async(lambda: caller.asked)}")
        return Levenshtein.distance(normalize_text(caller.asked[-1]).split(), RECORDINGS[name].split())

    with start_server() as server:
        wrong = sum(await run_concurrently(server, count_word_errors, RECORDINGS))
    targets.check(f"of {len(' '.join(RECORDINGS.values()).split())} words in the real recordings, wrong", wrong, 0)


async def measure_echo_turns():
    asked = [
        synthesize_speech(question) for question in ("Where are my keys?", "What do you see?", "Where is the cup?")
    ]

    async def count_extra_turns(caller, room_acoustics):
        gain, delay, _ = room_acoustics
        caller.air.echo = make_impulse_response(*room_acoustics)
        for question in asked:
            await caller.ask(question)
            await asyncio.sleep(delay + 2)
        pauses = list(pairwise(caller.list_values("state"))).count(("speaking", "hearing"))
        print(f"  gain {gain}, {delay} s late: paused {pauses} times, and heard {caller.asked}", flush=True)
        return len(caller.asked) - len(asked)

    with start_server() as server:
        turns = sum(await run_concurrently(server, count_extra_turns, ECHOES))
    targets.check(f"turns made by the echo of {len(ECHOES) * len(asked)} replies", turns, 0)


async def measure_false_turns():
    """Twenty intervals of 30 s. Each session ends with a question, to show that it was listening."""
    coughs = np.concatenate([np.r_[make_cough(seed), make_silence(2.4)] for seed in range(10)])
    noises = [make_noise(30, level, tilt, seed=tilt) for level in (0.01, 0.15) for tilt in (0, 1, 2)]
    tunes = [make_music(30, (0.03, 0.1, 0.2)[seed % 3], seed) for seed in range(10)]
    sound = np.concatenate([make_silence(60), coughs, coughs + make_noise(30, 0.01), *noises, *tunes])
    question = synthesize_speech("Is anyone there?")

    async def turns(caller, shard):
        _, end = caller.start_saying(shard)
        await asyncio.sleep(end + 2 - time.time())
        unasked = list(caller.asked)
        await caller.ask(question)
        print(f"  heard {unasked}, and then {caller.asked[-1]!r}")
        return len(unasked)

    with start_server() as server:
        made = sum(await run_concurrently(server, turns, np.split(sound, 6)))
    targets.check(f"turns in {len(sound) / INPUT_SAMPLE_RATE / 60:.0f} minutes of silence, noise and music", made, 0)


async def measure_peak_memory():
    """The 720p sample clip, an object enrolled from a photo, and a conversation while the clip plays."""
    with create_temporary_directory():
        taught = run_argus("teach", "duck", SHARED / "data" / "photos" / "things" / "duck" / "teach1.jpg")
        assert taught.returncode == 0, taught.stderr
        with start_argus_process("run", f"hall={get_sample_clip(AppContext(Settings()))}") as server:
            run, ends = ObservedRun(server), time.time() + SCRIPT_DURATION_S
            run.wait_for_objects("hall")
            print(f"  before voice: {run.process.memory_info().rss / MEGABYTE:.0f} MB")
            async with open_voice_session(server) as caller:
                samples = []
                while time.time() < ends:
                    for question in ("Where are my keys?", "Where is the duck?", "Where is the red umbrella?"):
                        await caller.ask(synthesize_speech(question))
                        samples.append(run.process.memory_info().rss / MEGABYTE)
            in_call = statistics.median(samples[len(samples) // 2 :])
            targets.check("resident in the second half of the call, median", in_call, 1400, " MB")
            targets.check("most resident", run.get_peak_megabytes(), 1400, " MB")


if __name__ == "__main__":
    parts = {
        "latency": measure_latency,
        "cloud": measure_cloud_path,
        "recordings": measure_word_errors,
        "echo": measure_echo_turns,
        "quiet": measure_false_turns,
        "memory": measure_peak_memory,
    }
    for name in sys.argv[1:] or parts:
        asyncio.run(parts[name]())
    sys.exit(targets.missed)
