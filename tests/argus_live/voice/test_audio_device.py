"""`argus run --talk` through real PortAudio. The sound card is a PulseAudio of the test's own, with no hardware."""

import asyncio
import subprocess
import time

import numpy as np
import pytest

from argus_live.core.settings_updates import change_settings
from argus_live.dialog.conversation import Conversation
from argus_live.voice import audio_device, session
from argus_live.voice.audio_device import run_device_session
from memory.errors import ArgusError
from processors.speech.audio import INPUT_SAMPLE_RATE, from_pcm
from tests.calls import AUDIBLE, transcribe_reply
from tests.event_log_builder import LEFT, EventLogBuilder
from tests.polling import wait_until, wait_until_async
from tests.requirements import require_program
from tests.server import start_argus_process
from tests.sounds import synthesize_speech, write_wav

MAX_REPLY_WAIT_S = 60


@pytest.fixture
def pulse(tmp_path_factory, monkeypatch):
    """Argus plays into `speaker` and hears whatever is played into `microphone`."""
    directory = tmp_path_factory.mktemp("pa")
    for name in ("PULSE_RUNTIME_PATH", "PULSE_STATE_PATH", "PULSE_COOKIE"):
        monkeypatch.setenv(name, str(directory / name[6:9]))
    monkeypatch.setenv("PULSE_SERVER", f"unix:{directory}/socket")
    monkeypatch.setenv("PULSE_SINK", "speaker")
    monkeypatch.setenv("PULSE_SOURCE", "microphone.monitor")
    modules = [f"null-sink sink_name={name} norewinds=1" for name in ("speaker", "microphone")]
    modules.append(f"native-protocol-unix socket={directory}/socket auth-anonymous=1 auth-cookie-enabled=0")
    command = [require_program("pulseaudio"), "-n", "--exit-idle-time=-1", "--realtime=no", "--high-priority=no"]
    with subprocess.Popen([*command, *(f"--load=module-{module}" for module in modules)]) as server:
        try:
            wait_until((directory / "socket").exists)
            yield server
        finally:
            server.terminate()


def get_spoken_reply(question):
    """The words that follow it, up to the first second of silence."""
    record = ["parec", "--device=speaker.monitor", f"--rate={INPUT_SAMPLE_RATE}", "--channels=1", "--latency-msec=100"]
    received, loud = [], []
    with subprocess.Popen(record, stdout=subprocess.PIPE) as tape:
        subprocess.run(["paplay", "--device=microphone", question], check=True)
        while len(received) < MAX_REPLY_WAIT_S and (not any(loud) or loud[-1]):
            received.append(from_pcm(tape.stdout.read(2 * INPUT_SAMPLE_RATE)))
            loud.append(np.abs(received[-1]).max() > AUDIBLE)
        tape.terminate()
    return transcribe_reply(np.concatenate(received), ["bottle"]) if any(loud) else ""


def test_headless_session_answers_and_reports_a_disconnected_microphone(pulse, app_context, tmp_path):
    EventLogBuilder(app_context, start=time.time() - 600, length=4000).put("bottle", LEFT, at=5)
    change_settings(app_context, {"voice": {"microphone": "pulse", "speaker": "pulse"}})
    question = write_wav(tmp_path / "question.wav", synthesize_speech("Argus, where is the bottle?"))
    with start_argus_process("run", "--talk") as argus:
        wait_until(lambda: "Listening on" in "".join(argus.output))
        # A sound card does not wait for a busy machine, so the question may need repeating.
        assert any("bottle" in (reply := get_spoken_reply(question)) and "left" in reply for _ in range(4))
        pulse.terminate()
        wait_until(lambda: "The microphone has stopped" in "".join(argus.output))
        assert argus.api.get("/api/health").is_success


@pytest.mark.parametrize(
    ("voice", "message"),
    [
        ({"microphone": "no such thing"}, "Cannot open the microphone|needs PortAudio"),
        ({"mode": "push-to-talk"}, "no button"),
    ],
)
async def test_invalid_device_settings_raise_a_user_facing_error(container, voice, message):
    change_settings(container.app_context, {"voice": voice})
    with pytest.raises(ArgusError, match=message):
        await run_device_session(container.voice_context, Conversation(container))


@pytest.mark.parametrize(("voice", "expected_mode"), [({}, "wake-word"), ({"mode": "hands-free"}, "hands-free")])
async def test_the_wake_word_is_required_unless_a_mode_is_set(container, monkeypatch, voice, expected_mode):
    modes = []

    def record_mode(context, settings, *_):
        modes.append(settings.mode)
        raise ArgusError("No models are needed for this test.")

    monkeypatch.setattr(audio_device, "_open_stream", lambda *_: lambda: None)
    monkeypatch.setattr(session, "VoicePipeline", record_mode)
    change_settings(container.app_context, {"voice": voice})
    task = asyncio.create_task(run_device_session(container.voice_context, Conversation(container)))
    await wait_until_async(lambda: modes)
    task.cancel()
    await asyncio.wait([task])
    assert modes == [expected_mode]
