"""The word error rate of local recognition on real recordings, clean and in a simulated room.

python -m benchmarks.word_errors RECORDINGS_DIRECTORY NOISE.wav

Each recording is a WAV file named by its transcript, as in `tests/wav/en` of OHF-Voice/speech-to-phrase.
"""

import sys
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.signal import fftconvolve

from argus_live.core.time.numbers import convert_number_words
from argus_live.voice.hints import COMMON_QUERY_NAMES
from argus_live.voice.language_prior import create_bias
from argus_live.voice.text_rules import normalize_text
from processors.speech.audio import INPUT_SAMPLE_RATE
from tests.sounds import load_recording, load_whisper, make_impulse_response, mix_background

REVERBERATION_S = 0.4
SIGNAL_TO_NOISE_DB = 10
HINTS = ("Argus", *COMMON_QUERY_NAMES)
"""The hints of an empty memory."""


def split_words(text):
    return convert_number_words(normalize_text(text.replace("%", " percent"))).split()


def list_conditions(directory, noise_path):
    """Return (transcript, samples) pairs by condition. Files that start with `oov_` have no transcript."""
    paths = sorted(path for path in directory.glob("*.wav") if not path.name.startswith("oov_"))
    clean, noise = [(path.stem, load_recording(path)) for path in paths], load_recording(noise_path)
    degraded = []
    for index, (text, samples) in enumerate(clean):
        reverberant = fftconvolve(samples, make_impulse_response(1, 0, REVERBERATION_S, seed=index))
        mixed = mix_background(reverberant, np.roll(noise, -index * 3 * INPUT_SAMPLE_RATE), SIGNAL_TO_NOISE_DB)
        degraded.append((text, np.clip(mixed, -1, 1).astype(np.float32)))
    return {"clean": clean, "reverberation and noise": degraded}


def recognize_with_default_bias(samples):
    return next((hypothesis.text for hypothesis in load_whisper().recognize(samples, create_bias(HINTS))), "")


def print_word_errors(conditions, recognize):
    for condition, recordings in conditions.items():
        error_count = word_count = 0
        for expected, samples in recordings:
            transcript = recognize(samples)
            if distance := Levenshtein.distance(split_words(transcript), split_words(expected)):
                print(f"  {expected!r}: {transcript!r}")
            error_count, word_count = error_count + distance, word_count + len(split_words(expected))
        print(f"{condition}: {error_count} of {word_count} words, {error_count / word_count:.1%}", flush=True)


if __name__ == "__main__":
    print_word_errors(list_conditions(*map(Path, sys.argv[1:])), recognize_with_default_bias)
