"""The whole product in real Chromium: a clip is its camera, a recording its microphone, and the reply is recorded."""

import asyncio
import io
import re
import threading
import time
from fractions import Fraction

import av
import numpy as np
import pytest
from playwright.sync_api import expect

from argus_live.core.settings_updates import change_settings
from tests.browser import click_button, launch_chromium, open_dashboard
from tests.calls import WebRtcClient, over_http, transcribe_reply
from tests.clips import write_clip
from tests.event_log_builder import LEFT, EventLogBuilder
from tests.llm_fakes import FakeLlm, Say
from tests.polling import TIMEOUT_S, wait_until
from tests.rtsp import RtspServer
from tests.server import server, start_argus_process  # noqa: F401
from tests.sounds import load_recording, make_silence, synthesize_speech, write_wav
from tests.speech_fakes import FakeDeepgram, FakeElevenLabs

FPS = 5
LAST_FRAME_DURATION_S = 150
"""Chromium starts a clip again when it ends, so the last frame lasts for as long as a busy machine may need."""

RECORDER_SCRIPT = """
const Peer = RTCPeerConnection;
window.states = [];
let replyStream, onState;
window.RTCPeerConnection = class extends Peer {
  createDataChannel(name) {
    window.peer = this;
    const channel = super.createDataChannel(name);
    this.addEventListener("track", ({ track }) => (replyStream = new MediaStream([track])));
    channel.addEventListener("message", ({ data }) => {
      states.push(JSON.parse(data).state);
      onState?.();
    });
    return channel;
  }
};
// Searches the history, since a busy page receives several states at once. Resolves to the state's index.
const waitForState = (expected, start) =>
  new Promise((resolve) => {
    onState = () => {
      const index = states.findIndex((state, index) => index >= start && expected.includes(state));
      if (index >= 0) resolve(index);
    };
    onState();
  });
// Waits for a question that interrupts nothing, and clicks Mute once it is submitted, so that nothing interrupts it.
window.recordNextReply = async () => {
  const idleIndex = await waitForState(["listening"], states.findLastIndex(Boolean));
  const questionIndex = await waitForState(["hearing"], idleIndex);
  const recorder = new MediaRecorder(replyStream);
  const recording = new Promise((resolve) => (recorder.ondataavailable = ({ data }) => resolve(data.arrayBuffer())));
  recorder.start();
  const replyIndex = await waitForState(["thinking", "speaking"], questionIndex);
  [...document.querySelectorAll("button")].find((button) => button.textContent === "Mute").click();
  await waitForState(["listening"], replyIndex);
  await new Promise((resolve) => setTimeout(resolve, 500));
  recorder.stop();
  window.recordedReply = [...new Uint8Array(await recording)];
};
"""


def transcribe_recorded_reply(page, name):
    """Recognition is biased towards the object's `name`, since Piper's pronunciation varies between runs."""
    recording = page.wait_for_function("() => window.recordedReply", timeout=1000 * TIMEOUT_S).json_value()
    return transcribe_reply(load_recording(io.BytesIO(bytes(recording))), [name])


def write_single_question(directory, text):
    """Return Chromium's argument for a microphone that says `text` once, so that nothing interrupts the reply."""
    return f"{write_wav(directory / 'question.wav', np.r_[make_silence(3), synthesize_speech(text)])}%noloop"


async def load_voice_models(argus):
    """A session buffers only 10 s of audio while they load."""
    async with WebRtcClient().connected(over_http(argus)):
        pass


@pytest.fixture
def camera(shared, tmp_path):
    """Three bottles stand in a row, and the left and the middle one are taken away."""
    path = tmp_path / "camera.y4m"
    with av.open(shared / "data" / "clips" / "bottles.mp4") as clip, av.open(path, "w") as fake:
        frames = list(
            {int(frame.time * FPS): frame for frame in clip.decode(video=0) if 14 < frame.time < 20.5}.values()
        )
        stream = fake.add_stream("wrapped_avframe", FPS, width=frames[0].width, height=frames[0].height)
        for index, frame in enumerate(frames[:1] * 3 * FPS + frames + frames[-1:] * LAST_FRAME_DURATION_S * FPS):
            frame.pts, frame.time_base = index, Fraction(1, FPS)
            fake.mux(stream.encode(frame))
    yield path
    path.unlink()


def list_bottle_zones(argus):
    objects = argus.api.get("/api/objects").json()
    return [obj["zone"] for obj in objects if (obj["label"], obj["state"]) == ("bottle", "visible")]


def test_spoken_question_gets_the_correct_location_as_audio(camera, tmp_path):
    """The question loops, since it must be asked after the bottles have been removed. Each pause outlasts a reply."""
    question = write_wav(tmp_path / "question.wav", np.r_[make_silence(12), synthesize_speech("Where is the bottle?")])
    with (
        start_argus_process("run") as argus,
        launch_chromium(camera, question) as browser,
        open_dashboard(browser, argus, init_script=RECORDER_SCRIPT) as page,
    ):
        page.get_by_role("button", name="Use this device’s camera").click()
        click_button(page, "Start")
        wait_until(lambda: list_bottle_zones(argus) == ["right"], LAST_FRAME_DURATION_S)
        expect(page.get_by_role("region", name="Just now")).to_contain_text("bottle", ignore_case=True)

        page.evaluate("() => void recordNextReply()")
        transcript = transcribe_recorded_reply(page, "bottle")
        expect(page.locator(".bubble.you").last).to_contain_text("bottle")
        expect(page.locator(".bubble.argus").last.get_by_role("img")).to_be_visible()
        expect(page.locator(".bubble.argus").last).to_contain_text(re.compile("bottle is (probably )?on the right"))
    assert "on the right" in transcript


def test_unenrolled_object_in_an_rtsp_stream_is_located_by_voice_and_highlighted(open_vocabulary, shared, tmp_path):
    """Someone leaves a purple bag on the desk at the top left."""
    with av.open(shared / "data/real/lights_on_bag.mp4") as clip:
        images = [frame.to_ndarray(format="bgr24") for frame in clip.decode(video=0) if frame.time > 58][::3]
    stream = write_clip(
        tmp_path / "a.mp4",
        images[:1] * 8 * FPS + images + images[-1:] * LAST_FRAME_DURATION_S * FPS,
        fps=FPS,
        keyframes=10,
    )
    question = write_single_question(tmp_path, "Where did I leave my purple bag?")

    def has_arrival(argus):
        events = argus.api.get("/api/events").json()
        return any(event["kind"] == "appeared" and event["reason"] and event["zone"] == "top-left" for event in events)

    with RtspServer(tmp_path) as rtsp, start_argus_process("run", f"hall={rtsp.publish(stream)}") as argus:
        asyncio.run(load_voice_models(argus))
        wait_until(lambda: has_arrival(argus))
        with (
            launch_chromium(microphone=question) as browser,
            open_dashboard(browser, argus, init_script=RECORDER_SCRIPT) as page,
        ):
            page.evaluate("() => void recordNextReply()")
            click_button(page, "Microphone")
            transcript = transcribe_recorded_reply(page, "purple bag")
            reply = page.locator(".bubble.argus").last
            expect(reply).to_contain_text(re.compile("Your purple (bag is|bags are)"))
            ring, image = reply.locator(".ring").bounding_box(), reply.get_by_role("img").bounding_box()
    # The location is a grid cell until the background scan has found the furniture.
    assert re.search(r"purple .*\b(desk|table|top.left)\b", transcript), transcript
    for start, length, expected in (("x", "width", 0.222), ("y", "height", 0.25)):
        assert (ring[start] + ring[length] / 2 - image[start]) / image[length] == pytest.approx(expected, abs=0.05)


def test_mute_keeps_a_slow_answer_and_then_releases_the_microphone(server, app_context, tmp_path):  # noqa: F811
    EventLogBuilder(app_context, start=time.time() - 600, length=4000).put("bottle", LEFT, at=5)
    may_reply = threading.Event()
    with (
        FakeDeepgram(["Where is the bottle?"]) as deepgram,
        FakeElevenLabs() as elevenlabs,
        FakeLlm("openai", [lambda _: may_reply.wait(TIMEOUT_S) and Say("The bottle is on the left [O1].")]) as llm,
        launch_chromium(microphone=write_single_question(tmp_path, "Where is the bottle?")) as browser,
        open_dashboard(browser, server, init_script=RECORDER_SCRIPT) as page,
    ):
        voice = deepgram.settings | elevenlabs.settings
        change_settings(app_context, {"voice": voice, "llm": llm.settings | {"always": True}})
        click_button(page, "Microphone")
        expect(page.locator(".voice-line")).to_contain_text("Thinking")
        page.evaluate("() => void (window.microphone = peer.getSenders()[0].track)")
        click_button(page, "Mute")
        assert page.evaluate("[microphone.enabled, peer.connectionState]") == [False, "connected"]
        may_reply.set()
        expect(page.locator(".bubble.argus:not([aria-busy])")).to_contain_text("The bottle is on the left.")
        page.wait_for_function("() => microphone.readyState === 'ended'")
        assert page.evaluate("states.includes('speaking')")
