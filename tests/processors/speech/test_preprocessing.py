from itertools import starmap

import numpy as np
import pytest
from scipy.signal import fftconvolve

from processors.speech.audio import INPUT_SAMPLE_RATE
from processors.speech.echo_canceller import EchoCanceller
from processors.speech.preprocessing import EchoRemover
from processors.speech.vad import CHUNK_SAMPLES
from tests.sounds import make_impulse_response, make_noise, make_silence, synthesize_reply, synthesize_speech


@pytest.fixture(scope="module")
def played():
    return np.r_[
        make_silence(0.3),
        synthesize_reply("The bottle is on the left, next to the cup, since five past two."),
        make_silence(1),
    ]


def remove_echo(captured, played):
    remover, ends = EchoRemover(), range(CHUNK_SAMPLES, len(played), CHUNK_SAMPLES)
    return np.concatenate(
        [remover.remove_echo(captured[end - CHUNK_SAMPLES : end], played[end - CHUNK_SAMPLES : end])[1] for end in ends]
    )


def compute_energy(sound):
    return float(np.sum(sound**2))


@pytest.mark.parametrize(
    ("gain", "delay", "ring"),
    [(1, 0.06, 0), (2, 0.15, 0.3), (0.3, 0.3, 0.6), (0.05, 0.55, 0.3), (0.5, 0.77, 0.3), (1, 1.3, 0.3), (1, 2.1, 0.3)],
)
def test_echo_is_muted_after_its_first_word_at_any_gain_and_delay(played, gain, delay, ring):
    captured = fftconvolve(played, make_impulse_response(gain, delay, ring))[: len(played)]
    found = round((0.3 + delay + 0.4) * INPUT_SAMPLE_RATE)
    assert compute_energy(remove_echo(captured, played)[found:]) < 0.02 * compute_energy(captured[found:])


def test_echo_delay_increase_is_tracked(played):
    captured = np.concatenate(
        [fftconvolve(played, make_impulse_response(1, delay, 0.3))[: len(played)] for delay in (0.1, 1)]
    )
    found = len(played) + round((0.3 + 1 + 0.5) * INPUT_SAMPLE_RATE)
    assert compute_energy(remove_echo(captured, np.tile(played, 2))[found:]) < 0.02 * compute_energy(captured[found:])


@pytest.mark.parametrize(("gain", "kept"), [(0, 0.99), (0.2, 0.8)])
def test_near_end_speech_passes_during_the_first_reply(played, gain, kept):
    words, start = synthesize_speech("Wait, where is my phone?"), INPUT_SAMPLE_RATE
    captured = fftconvolve(played, make_impulse_response(gain))[: len(played)] + make_noise(
        len(played) / INPUT_SAMPLE_RATE, 0.002
    )
    during = slice(start, start + len(words))
    captured[during] += words
    assert compute_energy(remove_echo(captured, played)[during]) > kept * compute_energy(captured[during])


def test_recognition_bypasses_the_gate_only_once_the_echo_is_cancelled(played):
    played = np.tile(played[: len(played) // CHUNK_SAMPLES * CHUNK_SAMPLES], 2)
    captured, remover = fftconvolve(played, make_impulse_response(1, 0.2, 0.3))[: len(played)], EchoRemover()
    chunks = zip(captured.reshape(-1, CHUNK_SAMPLES), played.reshape(-1, CHUNK_SAMPLES), strict=True)
    is_bypassed = [samples.any() and not gated.any() for samples, gated in starmap(remover.remove_echo, chunks)]
    assert not any(is_bypassed[:30]) and any(is_bypassed[len(is_bypassed) // 2 :])


def cancel_second_reply(played, response, delay, speech=0):
    """Train on one reply, then play it through `response`. Return that residual and each chunk's double-talk flag."""
    canceller, played = EchoCanceller(), played[: len(played) // CHUNK_SAMPLES * CHUNK_SAMPLES]
    for impulse_response, delay_s, near_end in (
        (make_impulse_response(1, 0.2, 0.3), 0.2, 0),
        (response, delay, speech),
    ):
        captured = fftconvolve(played, impulse_response)[: len(played)] + np.resize(near_end, len(played))
        chunks = zip(captured.reshape(-1, CHUNK_SAMPLES), played.reshape(-1, CHUNK_SAMPLES), strict=True)
        results = [canceller.cancel_echo(*pair, round(delay_s * INPUT_SAMPLE_RATE)) for pair in chunks]
    return np.concatenate([residual for residual, _ in results]), [flag for _, flag in results]


@pytest.mark.parametrize("delay", [0.2, 0.217], ids=["same delay", "changed delay"])
def test_speech_under_a_louder_echo_is_recovered_and_detected(played, delay):
    question = synthesize_speech("Wait, where is my phone?")
    speech = np.r_[make_silence(1.5), question * played.std() / question.std(), np.zeros_like(played)]
    residual, double_talk_flags = cancel_second_reply(played, make_impulse_response(1, delay, 0.3), delay, speech)
    assert compute_energy(residual - speech[: len(residual)]) < 0.05 * compute_energy(speech)
    assert any(double_talk_flags)


@pytest.mark.parametrize(
    ("gain", "seed"), [(1, 0), (2, 0), (0.5, 0), (1, 1)], ids=["unchanged", "louder", "quieter", "other reverberation"]
)
def test_echo_alone_is_not_double_talk_even_when_its_path_changes(played, gain, seed):
    _, double_talk_flags = cancel_second_reply(played, make_impulse_response(gain, 0.2, 0.3, seed), 0.2)
    assert not any(double_talk_flags)
