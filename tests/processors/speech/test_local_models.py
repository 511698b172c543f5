import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from onnxruntime import RunOptions
from rapidfuzz.distance import Levenshtein

from argus_live.settings import Settings
from argus_live.voice.text_rules import normalize_text
from memory.errors import ArgusError
from processors.model_cache import ModelCache
from processors.speech import piper
from processors.speech.audio import OUTPUT_SAMPLE_RATE
from processors.speech.piper import prepare_piper
from processors.speech.protocols import Hypothesis
from processors.speech.utterance_whisper import UtteranceWhisper
from processors.speech.whisper import Whisper
from processors.speech.whisper_models import DEFAULT_MODEL, ENGLISH_MODEL, select_utterance_model
from processors.speech.whisper_recognizer import WhisperRecognizer
from tests import sounds
from tests.polling import TIMEOUT_S
from tests.sounds import (
    RECORDINGS,
    load_recording,
    make_music,
    make_noise,
    make_silence,
    recognize_speech,
    synthesize_speech,
)


def test_real_recordings_have_at_most_one_word_error_each(shared):
    """The base model takes "clubs" for "close"."""
    transcripts = [
        normalize_text(recognize_speech(load_recording(shared / "data" / "speech" / f"{name}.wav"), ["Argus"]))
        for name in RECORDINGS
    ]
    error_counts = [
        Levenshtein.distance(actual.split(), expected.split())
        for actual, expected in zip(transcripts, RECORDINGS.values(), strict=True)
    ]
    assert error_counts[:2] == [0, 0], transcripts
    assert max(error_counts) <= 1, transcripts


def test_hinted_name_keeps_its_spelling():
    question = synthesize_speech("Where is my Kyndle?")
    assert "kyndle" not in normalize_text(recognize_speech(question))
    assert "kyndle" in normalize_text(recognize_speech(question, ["Argus", "Kyndle", "hall table"]))


def test_hints_that_are_control_tokens_or_too_long_are_only_text():
    hints = ["<|endoftext|>", "<|startoftranscript|>", *(f"shelf {index}" for index in range(300))]
    assert normalize_text(recognize_speech(synthesize_speech("Where is my phone?"), hints)) == "where is my phone"


def test_the_end_of_a_long_utterance_is_recognized():
    samples = synthesize_speech(
        "I came home late. It was dark, and I had both hands full of shopping, so I dropped everything somewhere in "
        "the kitchen, and then the doorbell rang, and after that I forgot. Where are my keys?"
    )
    text = normalize_text(recognize_speech(samples))
    assert text.startswith("i came home") and text.endswith("where are my keys")


def test_a_terminated_recognition_returns_no_hypotheses():
    options = RunOptions()
    options.terminate = True
    assert sounds.load_whisper().recognize(synthesize_speech("Where is my phone?"), options=options) == []


async def test_a_new_request_cancels_the_decoding_of_outdated_audio():
    transcripts, started, requested = asyncio.Queue(), threading.Event(), threading.Event()
    was_terminated = []

    def recognize(samples, bias, options):
        started.set()
        requested.wait(TIMEOUT_S)
        was_terminated.append(options.terminate)
        return [Hypothesis("Hello.", 0)]

    with ThreadPoolExecutor(1) as executor:
        recognizer = WhisperRecognizer(SimpleNamespace(recognize=recognize), executor)
        task = asyncio.create_task(recognizer.run(transcripts.put_nowait, print))
        for _ in range(2):
            recognizer.add(make_silence(1))
            recognizer.request_partial()
            if not started.is_set():
                await asyncio.to_thread(started.wait, TIMEOUT_S)
        requested.set()
        assert (await transcripts.get()).final_duration == 2
        task.cancel()
    assert was_terminated == [True, False]


@pytest.mark.parametrize(
    ("model", "language", "is_local", "expected"),
    [
        (DEFAULT_MODEL, "en-GB", False, ENGLISH_MODEL),
        (DEFAULT_MODEL, "de", False, DEFAULT_MODEL),
        (DEFAULT_MODEL, "en", True, DEFAULT_MODEL),
        ("openai/whisper-small", "en", False, "openai/whisper-small"),
    ],
)
def test_only_the_downloaded_default_is_replaced_by_its_english_variant(tmp_path, model, language, is_local, expected):
    if is_local:
        (tmp_path / "whisper-base").mkdir()
    assert select_utterance_model(ModelCache(tmp_path / "cache", tmp_path), model, language) == expected


def test_a_recording_is_transcribed_with_the_time_of_each_word():
    [phrase] = Whisper(ModelCache(Settings().cache), threads=1).transcribe(
        np.r_[make_music(3), make_silence(5), synthesize_speech("The parcel is by the door."), make_noise(2, 0.01)]
    )
    assert (normalize_text(phrase.text), phrase.language) == ("the parcel is by the door", "en")
    assert phrase.words[0].start == pytest.approx(8, abs=0.5)


def test_an_unknown_language_is_rejected():
    with pytest.raises(ArgusError, match="does not know the language 'xx'"):
        UtteranceWhisper(ModelCache(Settings().cache), ENGLISH_MODEL, "xx")


def test_piper_trims_leading_silence_and_applies_the_speed():
    voice = sounds.load_piper(sounds.USER)
    slow, fast = ([*voice.synthesize("On the hall table, next to the bowl.", speed)] for speed in (0.7, 1.2))
    assert sum(map(len, slow)) > 1.2 * sum(map(len, fast))
    assert len(fast[0]) < OUTPUT_SAMPLE_RATE / 3
    assert np.abs(fast[0][: OUTPUT_SAMPLE_RATE // 40]).max() > 0.01
    assert [*voice.synthesize("")] == []


def test_flow_and_vocoder_blocks_concatenate_to_the_unsplit_output(monkeypatch):
    voice = sounds.load_piper(sounds.USER)
    pieces = [*voice.synthesize("It is on the hall table.")]
    monkeypatch.setattr(piper, "BLOCK_STEPS", (1000,))
    [whole] = voice.synthesize("It is on the hall table.")
    assert len(pieces) > 2
    assert np.concatenate(pieces) == pytest.approx(whole, abs=1e-3)


def test_a_broken_voice_among_the_users_models_and_a_misspelt_one_are_rejected(tmp_path):
    (tmp_path / "mine.onnx").touch()
    models = ModelCache(tmp_path / "cache", tmp_path)
    with pytest.raises(ArgusError, match=r"mine\.onnx\.json"):
        prepare_piper(models, "mine")
    with pytest.raises(ArgusError, match="not the name of a Piper voice"):
        prepare_piper(models, "ljspeech")
