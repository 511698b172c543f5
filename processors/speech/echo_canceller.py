"""Linear echo cancellation: a partitioned-block frequency-domain Kalman filter (Kuech, Mabande and Enzner, 2014).

It subtracts the estimated echo and applies no suppression, so speech over a reply stays intact for recognition.
WebRTC's AEC3 has no such output in its Python bindings, and its suppressor removes syllables (docs/benchmarks.md).
"""

import math
from collections import deque

import numpy as np
import numpy.typing as npt
from numpy.lib.stride_tricks import sliding_window_view

from processors.speech.audio import AudioSamples
from processors.speech.echo_gate import MAX_LAG_CHUNKS
from processors.speech.vad import CHUNK_SAMPLES

Spectra = npt.NDArray[np.complexfloating]

PARTITION_COUNT = 16
"""The filter's length in chunks: 0.5 s of reverberation."""
LEAD_SAMPLES = CHUNK_SAMPLES // 4
"""The filter taps before the estimated lag, for sound that arrives before the strongest path."""
INITIAL_VARIANCE = 0.5
"""The prior power of the first partition's response, for an echo about as loud as the reference."""
VARIANCE_DECAY = 0.65
"""The ratio of successive partitions' prior power, at a reverberation time of 1 s."""
PROCESS_NOISE = 0.002
"""The expected change of the echo path per chunk, relative to its power. More tracks faster and cancels less."""
NOISE_SMOOTHING = 0.5
"""The weight of the previous chunks in the residual's power spectrum, which slows adaptation during double talk."""

ENVELOPE_DECAY = 0.6
"""The ratio by which the echo's energy envelope can fall per chunk."""
MIN_ECHO_ENERGY = 1e-4
"""The energy of a chunk's estimated echo below which it counts as silent: 67 dB below full scale."""
LEAKAGE_HISTORY_CHUNKS = 100
"""Leakage is the residual's energy relative to the echo's envelope. Its history is longer than a question."""
MIN_LEAKAGE_HISTORY_CHUNKS = 30
"""The history that is required before double talk is detected."""
LEAKAGE_PERCENTILE = 30
"""Below the median, since double talk raises part of the history."""
LEAKAGE_MARGIN = 12.0
"""Double talk exceeds the usual leakage by this factor."""
MIN_DOUBLE_TALK_LEAKAGE = 0.15
"""It also exceeds this, which a loudspeaker's distortion does not."""
MAX_RESIDUAL_FRACTION = 0.9
"""A residual with more of the captured energy may come from a misaligned filter."""
MAX_RESIDUAL_CORRELATION = 0.5
"""A residual that correlates more with the estimated echo comes from a change of volume."""
MAX_CANCELLED_FRACTION = 0.1
"""A chunk counts as cancelled if the residual has less than this fraction of the captured energy."""
CONVERGENCE_WINDOW_CHUNKS = 30
MIN_CANCELLED_CHUNKS = 6
"""Double talk can start only after this many cancelled chunks in that window. Otherwise the path may have changed."""
ONSET_CHUNKS = 2
"""The consecutive double-talk chunks that start the hangover."""
HANGOVER_CHUNKS = 10
"""How long double talk is then assumed to continue, so that weak syllables are kept."""


class EchoCanceller:
    def __init__(self) -> None:
        self._reference = np.zeros((MAX_LAG_CHUNKS + PARTITION_COUNT + 1) * CHUNK_SAMPLES, np.float32)
        self._weights: Spectra = np.zeros((PARTITION_COUNT, CHUNK_SAMPLES + 1), np.complex128)
        self._variance = INITIAL_VARIANCE * VARIANCE_DECAY ** np.indices(self._weights.shape)[0]
        self._residual_power = np.zeros(CHUNK_SAMPLES + 1)
        self._detector = _DoubleTalkDetector()

    @property
    def is_converged(self) -> bool:
        """Whether the residual's echo is usually too weak to disturb recognition."""
        return self._detector.usual_leakage < MAX_CANCELLED_FRACTION

    def cancel_echo(
        self, captured: AudioSamples, reference: AudioSamples, lag: int | None
    ) -> tuple[AudioSamples, bool]:
        """Return `captured` without the echo of `reference`, and whether it has near-end speech over that echo.

        `lag` is the echo's delay in samples, or None if there is no echo. The filter is relative to `lag`, so it stays
        valid when a buffer changes the delay.
        """
        self._reference = np.r_[self._reference[CHUNK_SAMPLES:], reference]
        if lag is None:
            return captured, False
        aligned = self._reference[: len(self._reference) - max(lag - LEAD_SAMPLES, 0)]
        blocks = sliding_window_view(aligned, 2 * CHUNK_SAMPLES)[::-CHUNK_SAMPLES][:PARTITION_COUNT]
        echo = np.zeros_like(captured)
        if blocks.any():
            spectra = np.fft.rfft(blocks)
            echo = np.fft.irfft((spectra * self._weights).sum(axis=0))[CHUNK_SAMPLES:].astype(np.float32)
            self._update_weights(spectra, captured - echo)
        residual = captured - echo
        is_double_talk = self._detector.detect_double_talk(captured, echo)
        is_improved = residual @ residual < captured @ captured
        return residual if is_improved or is_double_talk else captured, is_double_talk

    def _update_weights(self, spectra: Spectra, residual: AudioSamples) -> None:
        error = np.fft.rfft(np.r_[np.zeros_like(residual), residual])
        self._residual_power += (1 - NOISE_SMOOTHING) * (np.abs(error) ** 2 - self._residual_power)
        power = np.abs(spectra) ** 2
        # The factors of 2 are the ratio of the FFT's size to the chunk's.
        step_size = self._variance / ((self._variance * power).sum(axis=0) + 2 * self._residual_power + 1e-9)
        # Truncating the update keeps the convolution linear rather than circular.
        update = np.fft.irfft(step_size * spectra.conj() * error)[:, :CHUNK_SAMPLES]
        self._weights = self._weights + np.fft.rfft(update, 2 * CHUNK_SAMPLES)
        self._variance *= (1 - PROCESS_NOISE) * (1 - step_size * power / 2)
        self._variance += PROCESS_NOISE * np.abs(self._weights) ** 2


class _DoubleTalkDetector:
    """Detects a residual that is well above the filter's usual leakage, and that an inexact filter does not explain."""

    def __init__(self) -> None:
        self._leakages = deque[float](maxlen=LEAKAGE_HISTORY_CHUNKS)
        self._is_cancelled = deque[bool](maxlen=CONVERGENCE_WINDOW_CHUNKS)
        self._envelope = 0.0
        self._consecutive_count = self._hangover_count = 0
        self.usual_leakage = math.inf
        """Infinite until there is enough history."""

    def detect_double_talk(self, captured: AudioSamples, echo: AudioSamples) -> bool:
        is_detected = self._classify_chunk(captured, echo)
        self._consecutive_count = self._consecutive_count + 1 if is_detected else 0
        if self._consecutive_count >= ONSET_CHUNKS or (is_detected and self._hangover_count):
            self._hangover_count = HANGOVER_CHUNKS
        else:
            self._hangover_count = max(self._hangover_count - 1, 0)
        return is_detected or self._hangover_count > 0

    def _classify_chunk(self, captured: AudioSamples, echo: AudioSamples) -> bool:
        residual = captured - echo
        captured_energy, residual_energy, echo_energy = (float(part @ part) for part in (captured, residual, echo))
        self._envelope = max(echo_energy, ENVELOPE_DECAY * self._envelope)
        has_echo = echo_energy >= MIN_ECHO_ENERGY
        self._is_cancelled.append(has_echo and residual_energy < MAX_CANCELLED_FRACTION * captured_energy)
        if not has_echo:
            return False
        leakage = residual_energy / self._envelope
        self._leakages.append(leakage)
        if len(self._leakages) >= MIN_LEAKAGE_HISTORY_CHUNKS:
            self.usual_leakage = float(np.percentile(self._leakages, LEAKAGE_PERCENTILE))
        return bool(
            (self._hangover_count or sum(self._is_cancelled) >= MIN_CANCELLED_CHUNKS)
            and leakage > MIN_DOUBLE_TALK_LEAKAGE
            and leakage > LEAKAGE_MARGIN * self.usual_leakage
            and residual_energy < MAX_RESIDUAL_FRACTION * captured_energy
            and (residual @ echo) ** 2 < MAX_RESIDUAL_CORRELATION**2 * residual_energy * echo_energy
        )
