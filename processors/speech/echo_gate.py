"""Detects the microphone chunks that the played reference signal explains, so that they can be muted.

Cross-correlation with the reference detects the echo and estimates its delay. The echo's gain is estimated at the
reference's spectral peaks, where a second speaker has little energy. With headphones, or a browser that cancels echo,
no echo is detected and nothing is muted.
"""

from collections import deque

import numpy as np
import numpy.typing as npt

from processors.speech.audio import AudioSamples
from processors.speech.vad import CHUNK_SAMPLES

Spectrum = npt.NDArray[np.float64]
Phases = npt.NDArray[np.complexfloating]

MAX_LAG_CHUNKS = 72
"""2.3 s, which covers network buffers in both directions and a wireless loudspeaker."""
SEARCH_BLOCK_CHUNKS = 24
"""The range of lags in one correlation. A longer reference lowers the peak ratio."""
WINDOW_CHUNKS = 8
"""The length of captured audio that is correlated."""
MIN_PEAK_RATIO = 7.0
"""The correlation peak divided by the RMS around it. Unrelated speech stays below this."""
MIN_JUMP_PEAK_RATIO = 9.0
"""The same, to move the lag by more than `WINDOW_CHUNKS`. Words in one synthetic voice correlate with each other."""
JITTER_CHUNKS = 1
"""The tolerance around the estimated lag."""
GAIN_HISTORY_CHUNKS = 40
"""The gain is the median over this many chunks, so it follows a volume change within a second."""
SPEECH_BINS = slice(5, 130)
"""150 Hz to 4 kHz."""
BAND_COUNT = 5
"""The gain is estimated for each band, since a loudspeaker's frequency response is not flat."""
PEAKS_PER_BAND = 3
"""The number of reference peaks at which each band's gain is measured."""
SILENCE_THRESHOLD = 0.3
"""The spectral peak below which a chunk counts as silent: 50 dB below a full-scale tone."""
REVERB_DECAY = 0.75
"""The amplitude ratio from one chunk to the next at a reverberation time of 0.8 s."""
NEAR_END_MARGIN = 4.0
"""A bin counts as near-end speech when it exceeds the expected echo by this factor."""
MIN_NEAR_END_FRACTION = 0.5
"""A chunk passes when such bins hold this fraction of its energy."""

_FFT_SIZE = (WINDOW_CHUNKS + SEARCH_BLOCK_CHUNKS) * CHUNK_SAMPLES


class EchoGate:
    def __init__(self) -> None:
        self._captured = np.zeros(WINDOW_CHUNKS * CHUNK_SAMPLES, np.float32)
        self._reference = np.zeros((WINDOW_CHUNKS + MAX_LAG_CHUNKS) * CHUNK_SAMPLES, np.float32)
        self._reverb = np.zeros((MAX_LAG_CHUNKS + 1, SPEECH_BINS.stop - SPEECH_BINS.start))
        """The spectrum of each recent reference chunk, newest first, with modeled reverberation."""
        self.lag: int | None = None
        """The echo delay in samples. None until an echo is detected."""
        self._gains = deque[Spectrum](maxlen=GAIN_HISTORY_CHUNKS)

    def detect_echo(self, captured: AudioSamples, reference: AudioSamples) -> bool:
        """Whether the chunk `captured` is mostly echo. `reference` was played at the same time."""
        self._captured = np.r_[self._captured[CHUNK_SAMPLES:], captured]
        self._reference = np.r_[self._reference[CHUNK_SAMPLES:], reference]
        self._reverb = np.vstack(
            [np.maximum(_compute_spectrum(reference), REVERB_DECAY * self._reverb[0]), self._reverb[:-1]]
        )
        if self._reverb.max() < SILENCE_THRESHOLD:
            return False
        spectrum = _compute_spectrum(captured)
        if spectrum.max() >= SILENCE_THRESHOLD:
            self._estimate_lag()
        return self.lag is not None and self._is_echo(spectrum, self.lag)

    def _estimate_lag(self) -> None:
        captured = _compute_phases(self._captured)
        block_starts = (
            min_lag
            for min_lag in range(0, MAX_LAG_CHUNKS, SEARCH_BLOCK_CHUNKS)
            if self._reverb[min_lag : min_lag + SEARCH_BLOCK_CHUNKS + 1].max() >= SILENCE_THRESHOLD
        )
        peak_ratio, lag = max(self._correlate(captured, min_lag * CHUNK_SAMPLES) for min_lag in block_starts)
        is_jump = self.lag is not None and abs(lag - self.lag) > WINDOW_CHUNKS * CHUNK_SAMPLES
        if peak_ratio > (MIN_JUMP_PEAK_RATIO if is_jump else MIN_PEAK_RATIO):
            self.lag = lag
            if is_jump:
                self._gains.clear()

    def _correlate(self, captured: Phases, min_lag: int) -> tuple[float, int]:
        """Return the peak ratio and its lag, by GCC-PHAT (Knapp and Carter, 1976)."""
        reference = _compute_phases(self._reference[: len(self._reference) - min_lag][-_FFT_SIZE:])
        correlation = np.abs(np.fft.irfft(reference * captured.conj(), _FFT_SIZE))[
            SEARCH_BLOCK_CHUNKS * CHUNK_SAMPLES :: -1
        ]
        lag = int(correlation.argmax())
        neighborhood = correlation[max(lag - CHUNK_SAMPLES, 0) : lag + CHUNK_SAMPLES]
        return float(correlation[lag] / (np.sqrt(np.mean(neighborhood**2)) + 1e-12)), min_lag + lag

    def _is_echo(self, captured: Spectrum, lag: int) -> bool:
        end = len(self._reference) - lag
        reference = _compute_spectrum(self._reference[end - CHUNK_SAMPLES : end]).reshape(BAND_COUNT, -1)
        if reference.max() > SILENCE_THRESHOLD:
            peaks = np.argsort(reference)[:, -PEAKS_PER_BAND:]
            self._gains.append(np.take_along_axis(captured.reshape(BAND_COUNT, -1) / (reference + 1e-9), peaks, 1))
        if not self._gains:
            return False
        gains = np.hstack(self._gains)
        lag_chunks = round(lag / CHUNK_SAMPLES)
        reference_envelope = self._reverb[max(lag_chunks - JITTER_CHUNKS, 0) : lag_chunks + JITTER_CHUNKS + 1].max(
            axis=0
        )
        expected = reference_envelope * np.repeat(
            np.maximum(np.median(gains, axis=1), np.median(gains)), reference.shape[1]
        )
        return bool(
            (captured[captured > NEAR_END_MARGIN * expected] ** 2).sum() < MIN_NEAR_END_FRACTION * (captured**2).sum()
        )


def _compute_spectrum(chunk: AudioSamples) -> Spectrum:
    return np.abs(np.fft.rfft(chunk * np.hanning(CHUNK_SAMPLES)))[SPEECH_BINS]


def _compute_phases(samples: AudioSamples) -> Phases:
    """Return the spectrum within `SPEECH_BINS`, normalized to unit magnitude."""
    # Taper the ends, whose discontinuities would cause spurious correlation peaks.
    ramp = np.minimum(np.arange(len(samples), dtype=np.float32) / (CHUNK_SAMPLES / 8), 1)
    spectrum = np.fft.rfft(samples * ramp * ramp[::-1], _FFT_SIZE)[: SPEECH_BINS.stop * _FFT_SIZE // CHUNK_SAMPLES]
    spectrum[: SPEECH_BINS.start * _FFT_SIZE // CHUNK_SAMPLES] = 0
    phases: Phases = spectrum / (np.abs(spectrum) + 1e-9)
    return phases
