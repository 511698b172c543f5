"""Two ways to talk to Argus: `WebRtcClient` over WebRTC in real time, and `VirtualClockSession` on a virtual clock."""

import asyncio
import json
import time
from bisect import bisect
from concurrent.futures import Executor, Future
from contextlib import asynccontextmanager, suppress
from operator import itemgetter
from types import SimpleNamespace

import numpy as np
import pytest
from aiortc import RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.mediastreams import MediaStreamError, MediaStreamTrack
from scipy.ndimage import maximum_filter1d
from scipy.signal import fftconvolve

from argus_live.core.messages import Answer, Question
from argus_live.dialog.conversation import Conversation
from argus_live.inference import speech_providers
from argus_live.voice.data_channel import StatusChannel
from argus_live.voice.pipeline import VoicePipeline
from argus_live.voice.speaker import SpeakerTrack
from processors.media.aiortc_adapter import disable_audio_prefetch, enable_loopback_candidates
from processors.speech.audio import INPUT_SAMPLE_RATE, Resampler, to_frame
from tests.polling import TIMEOUT_S, wait_until_async
from tests.sounds import load_piper, make_silence, recognize_speech

FRAME = INPUT_SAMPLE_RATE // 50
AUDIBLE = 0.02
MAX_MICROPHONE_LAG_S = 0.1
MAX_PAUSE_S = 0.6


def over_http(server, **details):
    """The function from an offer's SDP to the answer's that a running Argus gives."""

    async def answer(sdp):
        reply = await asyncio.to_thread(server.api.post, "/api/webrtc", json={"sdp": sdp, "type": "offer", **details})
        return reply.raise_for_status().json()["sdp"]

    return answer


@pytest.fixture
def deterministic_replies(monkeypatch):
    """Disable Piper's sampling noise in this process, so that a reply's audio is the same in every run."""
    monkeypatch.setattr(speech_providers, "_load_piper", lambda _, voice: load_piper(voice))


def transcribe_reply(sound, hints=()):
    """Return Whisper's lower-case transcript of `sound`. Long pauses are shortened to fit Whisper's window."""
    is_near_speech = maximum_filter1d(np.abs(sound) > AUDIBLE, round(MAX_PAUSE_S * INPUT_SAMPLE_RATE))
    return recognize_speech(sound[is_near_speech], hints).lower()


class _AcousticPath:
    """What reaches a microphone, a frame at a time: speech, and the loudspeaker through `echo`, an impulse response."""

    def __init__(self, echo=None):
        self.echo, self._coming, self._unplayed = echo, make_silence(0), make_silence(0)

    def add(self, sound):
        length = max(len(sound), len(self._coming))
        self._coming = sum(np.pad(part, (0, length - len(part))) for part in (sound, self._coming))

    def play(self, sound):
        """A loudspeaker keeps its own time, however unevenly the sound reaches it."""
        self._unplayed = np.r_[self._unplayed, sound]

    def next_frame(self):
        if len(self._unplayed) >= FRAME:
            played, self._unplayed = self._unplayed[:FRAME], self._unplayed[FRAME:]
            if self.echo is not None and np.abs(played).max() > 1e-3:
                self.add(fftconvolve(played, self.echo))
        frame, self._coming = self._coming[:FRAME], self._coming[FRAME:]
        return np.pad(frame, (0, FRAME - len(frame))).astype(np.float32)


class _Microphone(MediaStreamTrack):
    """As from a real one, a frame leaves when its last sample has been spoken."""

    kind = "audio"

    def __init__(self, air):
        super().__init__()
        self._air, self._position, self.frame_starts = air, 0, None

    async def recv(self):
        self.frame_starts = self.frame_starts or time.time()
        await asyncio.sleep(self.frame_starts + FRAME / INPUT_SAMPLE_RATE - time.time())
        self.frame_starts += FRAME / INPUT_SAMPLE_RATE
        self._position += FRAME
        return to_frame(self._air.next_frame(), INPUT_SAMPLE_RATE, self._position)


class _StatusMessages:
    """The messages of a call's data channel."""

    def __init__(self):
        self.messages = []

    def _receive(self, text):
        self.messages.append(json.loads(text))

    def list_values(self, kind):
        return [message[kind] for message in self.messages if kind in message]

    @property
    def state(self):
        return ["connecting", *self.list_values("state")][-1]


class WebRtcClient(_StatusMessages):
    def __init__(self, echo=None, channel=True):
        super().__init__()
        self.arrivals = []
        """Each frame from Argus, with when it left aiortc's decoder."""
        self.air = _AcousticPath(echo)
        self._microphone = _Microphone(self.air)
        enable_loopback_candidates()
        self._peer = RTCPeerConnection(RTCConfiguration(iceServers=[]))
        self._peer.addTrack(self._microphone)
        self.channel = self._peer.createDataChannel("voice") if channel else None
        if self.channel:
            self.channel.on("message", self._receive)

    @asynccontextmanager
    async def connected(self, answer):
        """`answer` is an async function from an offer's SDP to the answer's."""
        await self._peer.setLocalDescription(await self._peer.createOffer())
        sdp = await answer(self._peer.localDescription.sdp)
        await self._peer.setRemoteDescription(RTCSessionDescription(sdp, "answer"))
        hearing = asyncio.create_task(self._hear(disable_audio_prefetch(self._peer.getReceivers()[0])))
        try:
            await wait_until_async(lambda: self.state in ("listening", "failed") if self.channel else self.arrivals)
            yield self
        finally:
            await self._peer.close()
            await hearing

    async def _hear(self, track):
        resampler = Resampler(INPUT_SAMPLE_RATE)
        with suppress(MediaStreamError):
            while True:
                sound = resampler(await track.recv())
                self.arrivals.append((time.time(), sound))
                self.air.play(sound)

    def start_saying(self, sound):
        """Returns the times of the first and last sample."""
        # After the event loop was blocked, the overdue frames leave in a burst, which the receiver may drop.
        lag_s = time.time() - self._microphone.frame_starts
        delay_s = lag_s if lag_s > MAX_MICROPHONE_LAG_S else 0
        self.air.add(np.r_[make_silence(delay_s), sound])
        start_time = self._microphone.frame_starts + delay_s
        return start_time, start_time + len(sound) / INPUT_SAMPLE_RATE

    def sounds_after(self, timestamp):
        """When each audible frame arrived."""
        recent = self.arrivals[bisect(self.arrivals, timestamp, key=itemgetter(0)) :]
        return [when for when, sound in recent if np.abs(sound).max(initial=0) > AUDIBLE]

    async def cancel_reply(self):
        """Cut the reply short with a tap on the talk button."""
        await wait_until_async(lambda: self.state != "hearing")
        for down in (True, False):
            self.channel.send(json.dumps({"talk": down}))
        await wait_until_async(lambda: self.state == "listening")

    async def ask(self, sound):
        """Say something, and return the whole reply's sound."""
        _, end = self.start_saying(sound)
        await wait_until_async(lambda: self.sounds_after(end))
        await wait_until_async(lambda: self.state == "listening" and not self.sounds_after(time.time() - 0.2))
        return np.concatenate([sound for when, sound in self.arrivals if when > end])


class _InlineExecutor(Executor):
    def submit(self, function, /, *arguments):
        done = Future()
        done.set_result(function(*arguments))
        return done


class _RecordingSpeaker(SpeakerTrack):
    def __init__(self, clauses):
        super().__init__()
        self._recorded_clauses = clauses

    def begin_clause(self, text):
        self._recorded_clauses.append(text)
        super().begin_clause(text)


class VirtualClockSession(_StatusMessages):
    """The real parts of a call with no network, where time passes only as sound does. Local models take none of it."""

    def __init__(self, container, echo=None):
        super().__init__()
        self.conversation, self.updates, self.played = Conversation(container), [], []
        self.conversation.updates.listen(self.updates.append)
        self._container, self.air, self._frames = container, _AcousticPath(echo), asyncio.Queue()
        self.spoken_clauses = []
        self._speaker, self._resampler = _RecordingSpeaker(self.spoken_clauses), Resampler(INPUT_SAMPLE_RATE)

    @asynccontextmanager
    async def open(self):
        app_context = self._container.app_context
        status = StatusChannel(app_context.publish_notice)
        status.attach(SimpleNamespace(readyState="open", bufferedAmount=0, send=self._receive))
        pipeline = VoicePipeline(
            self._container.voice_context,
            app_context.settings.voice,
            self.conversation,
            self._speaker,
            status,
            _InlineExecutor(),
        )
        async with asyncio.TaskGroup() as tasks:
            running = tasks.create_task(pipeline.run(self._microphone()))
            yield self
            running.cancel()

    async def _microphone(self):
        while True:
            yield await self._frames.get()
            self._frames.task_done()

    @property
    def questions(self):
        return [update.text for update in self.updates if isinstance(update, Question)]

    @property
    def answers(self):
        return [update for update in self.updates if isinstance(update, Answer)]

    @property
    def audible(self):
        """Whether Argus has made a sound in the last tenth of a second."""
        return any(np.abs(sound).max(initial=0) > AUDIBLE for sound in self.played[-5:])

    async def say(self, sound):
        self.air.add(sound)
        for _ in range(0, len(sound), FRAME):
            await self._tick()

    async def wait(self, seconds):
        await self.say(make_silence(seconds))

    async def wait_until(self, predicate):
        """Let time pass, slowly enough for threads and servers to keep up."""
        try:
            async with asyncio.timeout(TIMEOUT_S):
                while not predicate():
                    await self._tick()
                    await asyncio.sleep(0 if self.state == "speaking" else 0.003)
        except TimeoutError as error:
            error.add_note(f"state={self.state}, captions={self.list_values('caption')}, updates={self.updates}")
            raise

    async def ask(self, sound):
        """Say something, wait for the end of the reply, and return the answer."""
        earlier = len(self.answers)
        await self.say(sound)
        await self.wait_until(lambda: self.answers[earlier:] and self.state == "listening")
        await self.wait(1)
        return self.answers[-1]

    async def _tick(self):
        self.played.append(self._resampler(self._speaker.next_frame()))
        self.air.play(self.played[-1])
        self._frames.put_nowait(to_frame(self.air.next_frame(), INPUT_SAMPLE_RATE, len(self.played) * FRAME))
        await self._frames.join()
