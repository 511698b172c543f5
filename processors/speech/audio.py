"""The audio sample format of the speech models, and conversions to and from it."""

from fractions import Fraction

import av
import numpy as np
import numpy.typing as npt

AudioSamples = npt.NDArray[np.float32]
"""Mono samples from -1 to 1."""

INPUT_SAMPLE_RATE = 16_000
"""In Hz, for recognition: the rate that Silero and Whisper were trained on."""
OUTPUT_SAMPLE_RATE = 48_000
"""In Hz, for synthesis: the rate of Opus."""


def to_pcm(samples: AudioSamples) -> bytes:
    """Encode as 16-bit little-endian PCM."""
    return (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


def from_pcm(pcm: bytes) -> AudioSamples:
    return np.frombuffer(pcm, "<i2").astype(np.float32) / np.float32(32768)


def to_frame(samples: AudioSamples, rate: int, position: int = 0) -> av.AudioFrame:
    """Return a frame whose presentation timestamp is `position` samples."""
    frame = av.AudioFrame.from_ndarray(np.frombuffer(to_pcm(samples), "<i2")[None], format="s16", layout="mono")
    frame.sample_rate, frame.time_base, frame.pts = rate, Fraction(1, rate), position
    return frame


class Resampler:
    """Converts a stream of frames of any layout and rate to mono samples at `rate`."""

    def __init__(self, rate: int) -> None:
        # Downmixing to s16 preserves the level. Downmixing stereo to float would add 3 dB.
        self._resampler = av.AudioResampler(format="s16", layout="mono", rate=rate)

    def __call__(self, frame: av.AudioFrame | None) -> AudioSamples:
        """Resample `frame`. `None` ends the stream and returns the buffered samples."""
        return from_pcm(b"".join(part.to_ndarray().tobytes() for part in self._resampler.resample(frame)))
