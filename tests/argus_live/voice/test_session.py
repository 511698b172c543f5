"""Voice sessions over a real WebRTC connection."""

import asyncio
import json
import threading
import time

import numpy as np
import pytest
from aiortc import RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.contrib.media import MediaPlayer

from argus_live.core.settings_updates import change_settings
from argus_live.dialog.conversation import Conversations
from argus_live.inference.speech_providers import check_providers
from argus_live.settings import Settings
from argus_live.web.webrtc import PeerRegistry
from memory.errors import ArgusError
from processors.speech.audio import INPUT_SAMPLE_RATE, Resampler
from tests.calls import AUDIBLE, WebRtcClient, deterministic_replies, transcribe_reply  # noqa: F401
from tests.event_log_builder import LEFT, RIGHT, EventLogBuilder
from tests.polling import TIMEOUT_S, wait_until_async
from tests.sounds import make_impulse_response, make_silence, synthesize_speech, write_wav
from tests.speech_fakes import FakeDeepgram, FakeElevenLabs

pytestmark = pytest.mark.usefixtures("deterministic_replies")


@pytest.fixture
async def argus(container):
    event_log = EventLogBuilder(container.app_context, start=time.time() - 600, length=4000)
    event_log.put("bottle", LEFT, at=5)
    event_log.put("book", RIGHT, at=60)
    container.conversations = Conversations(container)
    peers = PeerRegistry(
        lambda: container.cameras,
        lambda: container.voice_context,
        container.conversations,
        container.app_context.publish_notice,
    )
    container.peers = peers
    container.call = lambda name, **options: WebRtcClient(**options).connected(lambda sdp: peers.answer(sdp, name))
    yield container
    await peers.close()


async def test_concurrent_sessions_are_isolated_and_one_has_echo(argus):
    questions = synthesize_speech("Where is the bottle?"), synthesize_speech("Where is the book?")
    async with argus.call("one") as one, argus.call("two", echo=make_impulse_response(0.5, 0.05)) as two:
        first, second = map(transcribe_reply, await asyncio.gather(one.ask(questions[0]), two.ask(questions[1])))
    assert ("left" in first, "right" in first, "right" in second, "left" in second) == (True, False, True, False), (
        first,
        second,
    )
    assert [len(argus.conversations.get(name).history) for name in ("one", "two")] == [1, 1]


async def test_file_playing_client_without_a_data_channel_is_answered(argus, tmp_path):
    peer, resampler, received = RTCPeerConnection(RTCConfiguration(iceServers=[])), Resampler(INPUT_SAMPLE_RATE), []
    question = write_wav(
        tmp_path / "question.wav",
        np.r_[make_silence(0.3), synthesize_speech("Where is the bottle?"), make_silence(0.06)],
    )
    peer.addTrack(MediaPlayer(str(question)).audio)
    await peer.setLocalDescription(await peer.createOffer())
    answer = await argus.peers.answer(peer.localDescription.sdp, None)
    await peer.setRemoteDescription(RTCSessionDescription(answer, "answer"))
    async with asyncio.timeout(TIMEOUT_S):
        while sum(np.abs(sound).max(initial=0) > AUDIBLE for sound in received) < 100:
            received.append(resampler(await peer.getReceivers()[0].track.recv()))
    await peer.close()
    assert "left" in transcribe_reply(np.concatenate(received))


async def test_the_talk_button_works_over_the_data_channel_and_other_messages_are_ignored(argus):
    with FakeDeepgram(["Where is the bottle?"]) as deepgram, FakeElevenLabs() as elevenlabs:
        change_settings(
            argus.app_context, {"voice": deepgram.settings | elevenlabs.settings | {"mode": "push-to-talk"}}
        )
        async with argus.call("one") as caller:
            for message in ("not json", b"\xff", "[]", '{"talk": "maybe"}', json.dumps({"talk": True})):
                caller.channel.send(message)
            caller.start_saying(synthesize_speech("Where is the bottle?"))
            await wait_until_async(lambda: "Where is the bottle?" in caller.list_values("caption"))
            assert not elevenlabs.requests
            caller.channel.send(json.dumps({"talk": False}))
            await wait_until_async(lambda: caller.sounds_after(0))
    assert list(caller.list_values("stages")[0])[-3:] == ["asked", "answered", "synthesised"]


async def test_settings_apply_to_an_open_session_and_a_deselected_provider_gets_no_audio(argus):
    change_settings(argus.app_context, {"voice": {"stt": "deepgram"}})
    with FakeDeepgram(["Where is the bottle?"]) as deepgram:
        async with argus.call("one") as caller:
            await wait_until_async(lambda: caller.state == "failed" and caller.list_values("error"))
            assert "has no key" in caller.list_values("error")[0]
            change_settings(argus.app_context, {"voice": deepgram.settings})
            await wait_until_async(lambda: deepgram.open)
            change_settings(argus.app_context, {"voice": {"stt": "whisper"}})
            await wait_until_async(lambda: not deepgram.open and caller.state == "listening")
            caller.start_saying(synthesize_speech("Where is the bottle?"))
            await wait_until_async(lambda: caller.sounds_after(0))
    assert deepgram.seconds == [0]


async def test_disconnecting_during_a_reply_leaks_no_task_thread_or_listener(argus):
    tasks = asyncio.all_tasks()
    async with argus.call("one") as caller:
        caller.start_saying(synthesize_speech("What do you see?"))
        await wait_until_async(lambda: caller.sounds_after(0))
    await wait_until_async(lambda: asyncio.all_tasks() <= tasks)
    await wait_until_async(lambda: not [thread for thread in threading.enumerate() if thread.name.startswith("voice")])
    assert not argus.inbox.announcements.has_listeners


def test_the_connection_test_tries_only_the_providers_that_are_named():
    with FakeDeepgram(["unused"]) as deepgram, FakeElevenLabs(["quota"]) as elevenlabs:
        named = deepgram.settings | elevenlabs.settings
        local = check_providers(Settings(voice=named | {"stt": "whisper", "tts": "piper"}).voice)
        assert (["on this machine" in line for line in local], deepgram.queries, elevenlabs.requests) == (
            [True] * 2,
            [],
            [],
        )
        with pytest.raises(ArgusError, match="ElevenLabs quota is spent"):
            check_providers(Settings(voice=named).voice)
        assert ["accepts the key" in line for line in check_providers(Settings(voice=named).voice)] == [True] * 2
