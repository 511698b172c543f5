"""Synthetic voices, noise, music and rooms for the voice tests and benchmark, all at INPUT_SAMPLE_RATE."""

import io
import subprocess
import wave
from functools import cache

import av
import numpy as np
import onnxruntime
from scipy import signal

from argus_live.settings import Settings
from processors.model_cache import ModelCache
from processors.speech.audio import INPUT_SAMPLE_RATE, OUTPUT_SAMPLE_RATE, Resampler, to_frame, to_pcm
from processors.speech.piper import DEFAULT_VOICE, Piper
from processors.speech.protocols import RecognitionBias
from processors.speech.utterance_whisper import UtteranceWhisper

USER = "en_US-john-medium"
"""Not the voice that Argus speaks in."""
ESPEAK_PREFIX = "espeak:"
"""Marks a voice of eSpeak NG, as in `espeak:en-us`. Any other voice is Piper's."""
ESPEAK_WORDS_PER_MINUTE = 175

RECORDINGS = {
    "what_time_is_it": "what time is it",
    "would_you_please_turn_on_living_room_lamp": "would you please turn on the living room lamp",
    "cards_005": "eight of spades four of clubs seven of hearts",
    "librivox_0880": "he was not an ill disposed young man",
}
"""The real speech in ../shared/data/speech, with the transcripts of the projects that it comes from."""


@cache
def load_whisper():
    return UtteranceWhisper(ModelCache(Settings().cache))


def recognize_speech(sound, hints=()):
    """Return Whisper's best hypothesis, or "" if there is none."""
    return next((hypothesis.text for hypothesis in load_whisper().recognize(sound, RecognitionBias(hints))), "")


@cache
def load_piper(voice, steady=True):
    """A steady voice has its randomness turned off, and so always makes the same sound."""
    onnxruntime.set_seed(0)  # The constructor calibrates the gain on a random sample.
    piper = Piper(ModelCache(Settings().cache), voice)
    if steady:
        piper.config.noise_scale = piper.config.noise_w_scale = 0
    return piper


@cache
def synthesize_speech(text, voice=USER, speed=1.0, steady=True):
    """The words, cut at their last audible sample, so that the end of the sound is the end of speech.

    Steady ones also start at their first, for timing; the others keep their soft onset.
    """
    if voice.startswith(ESPEAK_PREFIX):
        options = ["-v", voice.removeprefix(ESPEAK_PREFIX), "-s", str(round(ESPEAK_WORDS_PER_MINUTE * speed))]
        sound = load_recording(io.BytesIO(subprocess.check_output(["espeak-ng", "--stdout", *options, text])))
    else:
        whole = np.concatenate([*load_piper(voice, steady).synthesize(text, speed, 0.01 if steady else 0.1)])
        sound = Resampler(INPUT_SAMPLE_RATE)(to_frame(whole, OUTPUT_SAMPLE_RATE))
    sound *= 0.7 / np.abs(sound).max()
    return sound[: np.flatnonzero(np.abs(sound) > 0.02)[-1]]


def synthesize_reply(text):
    return synthesize_speech(text, DEFAULT_VOICE)


def load_recording(path):
    resampler = Resampler(INPUT_SAMPLE_RATE)
    with av.open(path) as file:
        return np.concatenate([resampler(frame) for frame in file.decode(audio=0)])


def write_wav(path, sound):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, INPUT_SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(to_pcm(sound))
    return path


def make_silence(seconds):
    return np.zeros(round(seconds * INPUT_SAMPLE_RATE), np.float32)


def _scale_to_level(sound, level):
    return (sound * level / sound.std()).astype(np.float32)


def make_noise(seconds, level=0.05, tilt=1.0, seed=0):
    """White with `tilt` 0, pink with 1 and a rumble with 2."""
    spectrum = np.fft.rfft(np.random.default_rng(seed).normal(size=len(make_silence(seconds))))
    hertz = np.maximum(np.arange(len(spectrum)) / seconds, 40)
    return _scale_to_level(np.fft.irfft(spectrum / hertz ** (tilt / 2), len(make_silence(seconds))), level)


def make_music(seconds, level=0.1, seed=0):
    """A tune with vibrato in the range of a voice, over chords and a drum."""
    random, beats = np.random.default_rng(seed), []
    beat = random.uniform(0.25, 0.6)
    time = np.arange(round(beat * INPUT_SAMPLE_RATE)) / INPUT_SAMPLE_RATE

    def synthesize_note(step, vibrato, fade):
        phase = 2 * np.pi * 131 * 2 ** (step / 12) * (time + vibrato * np.sin(2 * np.pi * 5.5 * time) / 35)
        return sum(np.sin(k * phase) / k for k in range(1, 9)) * np.minimum(time / 0.02, 1) * np.exp(-fade * time)

    for count in range(int(seconds / beat) + 1):
        chord = sum(synthesize_note([0, 7, 9, 5][count // 4 % 4] + step, 0, 4) for step in (0, 4, 7))
        drum = random.normal(size=len(time)) * np.exp(-30 * time) * (count % 2)
        beats.append(2 * synthesize_note(random.choice([7, 9, 12, 14, 16, 19]), 0.015, 1) + chord + 2 * drum)
    return _scale_to_level(np.concatenate(beats)[: len(make_silence(seconds))], level)


def make_cough(seed=0):
    """Two bursts of breath through a throat's resonances, the second half voiced."""
    random = np.random.default_rng(seed)
    time = np.arange(round(0.3 * INPUT_SAMPLE_RATE)) / INPUT_SAMPLE_RATE
    bursts = [
        (random.normal(size=len(time)) + voiced * signal.sawtooth(2 * np.pi * random.uniform(150, 260) * time))
        * np.exp(-9 * time)
        for voiced in (0.5, 3)
    ]
    formants = np.array([600, 1400, 2500]) * random.uniform(0.85, 1.2)
    throat = sum(
        signal.lfilter(*signal.iirpeak(hertz, 5, INPUT_SAMPLE_RATE), np.concatenate(bursts)) for hertz in formants
    )
    return _scale_to_level(throat, 0.1)


def mix_background(sound, background, decibels):
    """`sound` with `background` that many decibels below it."""
    return sound + _scale_to_level(background[: len(sound)], sound[np.abs(sound) > 0].std() / 10 ** (decibels / 20))


def make_impulse_response(gain=0.5, delay=0.2, ring=0.4, seed=0):
    """The impulse response from a small loudspeaker to a microphone, with as much reverberation as direct sound."""
    time = np.arange(round(ring * INPUT_SAMPLE_RATE) + 2) / INPUT_SAMPLE_RATE
    response = np.random.default_rng(seed).normal(size=len(time)) * 10 ** (-3 * time / max(ring, 1e-3))
    response /= np.linalg.norm(response)
    response[0] = 1
    small = signal.lfilter(*signal.butter(2, 300, "highpass", fs=INPUT_SAMPLE_RATE), response)
    return np.r_[make_silence(delay), gain * small / np.linalg.norm(small)].astype(np.float32)
