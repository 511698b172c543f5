"""Deepgram and ElevenLabs through their real SDKs, against loopback fakes."""

import asyncio
import socket
from contextlib import aclosing, asynccontextmanager

import numpy as np
import pytest

from memory.errors import ArgusError
from processors.speech import deepgram
from processors.speech.audio import OUTPUT_SAMPLE_RATE
from processors.speech.deepgram import Deepgram, DeepgramRecognizer
from processors.speech.elevenlabs import ElevenLabs
from processors.speech.protocols import RecognitionBias
from processors.speech.vad import CHUNK_SAMPLES
from tests.polling import wait_until_async
from tests.sounds import make_noise, make_silence
from tests.speech_fakes import KEY, FakeDeepgram, FakeDeepgramFiles, FakeElevenLabs

QUESTION = "Where are my keys?"


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(deepgram, "RETRY_DELAYS_S", (0, 0, 0))


@pytest.fixture
def nobody():
    """The address of a port of our own on which nothing listens."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}"


class Listener:
    def __init__(self, url, key):
        self.recognizer = DeepgramRecognizer(Deepgram(key, "nova-3", url), "de")
        self.transcripts, self.reports = [], []

    async def utter(self, quiet=0.4, flush=False):
        """A second of sound and then some quiet. Returns the transcript that covers the sound."""
        self.recognizer.reset()
        self.transcripts.clear()
        sound = np.r_[make_noise(1), make_silence(quiet)]
        for start in range(0, len(sound), CHUNK_SAMPLES):
            self.recognizer.add(sound[start : start + CHUNK_SAMPLES])
        if flush:
            self.recognizer.flush()
        return await wait_until_async(
            lambda: next((heard for heard in self.transcripts if heard.final_duration > 0.99), None)
        )


@asynccontextmanager
async def start_recognizer(fake, key=KEY):
    listener = Listener(fake if isinstance(fake, str) else fake.settings["deepgram"]["base_url"], key)
    running = asyncio.create_task(listener.recognizer.run(listener.transcripts.append, listener.reports.append))
    try:
        yield listener
    finally:
        assert running.cancel(), running.exception()
        await asyncio.wait([running])


async def test_utterances_share_one_stream_which_has_the_language_the_hints_and_the_opt_out():
    with FakeDeepgram([QUESTION, "And the cup?"]) as fake:
        async with start_recognizer(fake) as listener:
            listener.recognizer.set_bias(RecognitionBias(["Argus", "hall table"]))
            first = await listener.utter()
            assert [heard.text for heard in listener.transcripts] == ["Where", QUESTION]
            second = await listener.utter(quiet=0, flush=True)
        await wait_until_async(lambda: not fake.open)
    assert (first.is_endpoint, second.text, second.is_endpoint) == (True, "And the cup?", False)
    assert second.final_duration == pytest.approx(1, abs=0.01)
    [query] = fake.queries
    assert (query["language"], query["mip_opt_out"], query["encoding"]) == ("de", "true", "linear16")
    assert (query["keyterm"], fake.controls) == (["Argus", "hall table"], [{"type": "Finalize"}])


async def test_changed_hints_reopen_the_stream_without_losing_the_utterance():
    with FakeDeepgram([QUESTION]) as fake:
        async with start_recognizer(fake) as listener:
            await wait_until_async(lambda: fake.open)
            listener.recognizer.set_bias(RecognitionBias(["R&D badge", "Schlüssel"]))
            assert ((await listener.utter()).text, listener.reports) == (QUESTION, [])
    assert [query.get("keyterm") for query in fake.queries] == [None, ["R&D badge", "Schlüssel"]]


async def test_idle_stream_is_kept_alive_without_audio(monkeypatch):
    monkeypatch.setattr(deepgram, "KEEP_ALIVE_INTERVAL_S", 0.02)
    with FakeDeepgram([QUESTION]) as fake:
        async with start_recognizer(fake):
            await wait_until_async(lambda: len(fake.controls) > 2)
    assert (fake.controls[:3], fake.seconds) == ([{"type": "KeepAlive"}] * 3, [0])


@pytest.mark.parametrize("trouble", [{"drops": 2}, {"refusals": [503, 429]}])
async def test_transient_failure_loses_no_word(trouble):
    with FakeDeepgram([QUESTION], **trouble) as fake:
        async with start_recognizer(fake) as listener:
            assert ((await listener.utter()).text, listener.reports) == (QUESTION, [])


async def test_unanswered_flush_finalizes_the_interim_transcript(monkeypatch):
    monkeypatch.setattr(deepgram, "FINALIZE_TIMEOUT_S", 0.5)
    with FakeDeepgram([QUESTION], answers_finalize=False) as fake:
        async with start_recognizer(fake) as listener:
            assert (await listener.utter(quiet=0, flush=True)).text == "Where"


@pytest.mark.parametrize(
    ("refusals", "message"), [([402], "quota is spent"), ([400], "refused the request"), ([500] * 4, "having trouble")]
)
async def test_an_error_is_reported_once_and_the_next_turn_tries_again(refusals, message):
    with FakeDeepgram([QUESTION], refusals=refusals) as fake:
        async with start_recognizer(fake) as listener:
            assert (await listener.utter(flush=True)).text == ""
            assert (await listener.utter()).text == QUESTION
    [report] = listener.reports
    assert message in report


async def test_invalid_deepgram_key_is_reported_and_redacted():
    with FakeDeepgram([QUESTION]) as fake:
        async with start_recognizer(fake, "wrong-secret") as listener:
            assert (await listener.utter(flush=True)).text == ""
    assert listener.reports == ["Deepgram refused the key. Check voice.deepgram.api_key."]


async def test_providers_that_cannot_be_reached_are_reported(nobody):
    async with start_recognizer(nobody) as listener:
        assert "Deepgram cannot be reached" in (await wait_until_async(lambda: listener.reports))[0]
    with pytest.raises(ArgusError, match="ElevenLabs cannot be reached"):
        await synthesize_text(nobody)


def test_keys_in_the_environment_are_not_used(monkeypatch, nobody):
    monkeypatch.setenv("DEEPGRAM_API_KEY", KEY)
    monkeypatch.setenv("ELEVENLABS_API_KEY", KEY)
    with pytest.raises(ArgusError, match="has no key"):
        Deepgram(None, "nova-3", nobody)
    with pytest.raises(ArgusError, match="has no key"):
        ElevenLabs(None, "voice", "model", nobody)


def test_a_recording_is_transcribed_by_deepgram_with_times():
    with FakeDeepgramFiles([(1.0, 2.0, "Guten Morgen.")], language="de") as fake:
        [phrase] = Deepgram(KEY, "nova-3", fake.url).transcribe(make_noise(3))
        with pytest.raises(ArgusError, match="refused the key"):
            list(Deepgram("wrong", "nova-3", fake.url).transcribe(make_noise(3)))
    assert (phrase.text, phrase.language, [word.start for word in phrase.words]) == ("Guten Morgen.", "de", [1, 1.5])
    query, pcm = fake.requests[0]
    assert (query["sample_rate"], query["mip_opt_out"], len(pcm)) == ("16000", "true", 96_000)


async def synthesize_text(url, key=KEY, voice=None):
    async with aclosing(ElevenLabs(key, voice, "eleven_flash_v2_5", url, speed=1.1)) as elevenlabs:
        return [piece async for piece in elevenlabs.synthesize("On the hall table.")]


async def test_elevenlabs_streams_the_configured_voice_in_blocks():
    with FakeElevenLabs() as fake:
        pieces = await synthesize_text(fake.url)
    [(path, body)] = fake.requests
    assert path == "/v1/text-to-speech/own/stream?output_format=pcm_48000"
    assert (body["model_id"], body["voice_settings"]["speed"]) == ("eleven_flash_v2_5", 1.1)
    assert (len(pieces), sum(map(len, pieces))) == (50, OUTPUT_SAMPLE_RATE)


@pytest.mark.parametrize(
    ("key", "failures", "message"),
    [
        ("wrong-secret", [], "refused the key"),
        ("wröng\nsecret", [], "refused the key"),
        (KEY, ["quota"], "quota is spent"),
        (KEY, ["busy"], "limiting requests"),
        (KEY, ["cut"], "cannot be reached"),
    ],
)
async def test_each_elevenlabs_failure_has_its_own_message(key, failures, message):
    with FakeElevenLabs(failures) as fake, pytest.raises(ArgusError, match=message) as error:
        await synthesize_text(fake.url, key)
    assert key not in str(error.value)


@pytest.mark.parametrize(
    ("voices", "expected"),
    [({"library": "community", "george": "default", "own": "personal"}, "own"), ({"library": "community"}, "library")],
)
async def test_without_a_voice_setting_the_accounts_own_voice_is_preferred(voices, expected):
    with FakeElevenLabs(voices=voices, is_free=False) as fake:
        await synthesize_text(fake.url)
    assert fake.requests[0][0].startswith(f"/v1/text-to-speech/{expected}/")


@pytest.mark.parametrize(
    ("account", "voice", "message"),
    [
        ({"voices": {"library": "community"}}, "library", "only on a paid plan"),
        ({"voices": {}}, None, "has no voice"),
        ({"can_list_voices": False}, None, "Grant it voices_read"),
        ({}, "retired", "no such voice"),
    ],
)
async def test_an_unusable_voice_is_explained(account, voice, message):
    with FakeElevenLabs(**account) as fake, pytest.raises(ArgusError, match=message):
        await synthesize_text(fake.url, voice=voice)
