"""Splits microphone frames into chunks, removes the echo of playback, and runs voice activity detection."""

from collections.abc import Sequence
from dataclasses import dataclass

import av
import numpy as np

from processors.speech.audio import INPUT_SAMPLE_RATE, AudioSamples, Resampler
from processors.speech.echo_canceller import EchoCanceller
from processors.speech.echo_gate import EchoGate
from processors.speech.vad import CHUNK_SAMPLES, VoiceActivityDetector


@dataclass(frozen=True, slots=True)
class AudioChunk:
    samples: AudioSamples
    is_speech: bool
    is_playback: bool
    """Whether a reply was being played during this chunk."""


class AudioPreprocessor:
    """Stateful: use one instance for each pair of microphone and loudspeaker."""

    def __init__(self) -> None:
        self._vad, self._echo_remover = VoiceActivityDetector(), EchoRemover()
        self._microphone, self._loudspeaker = _ChunkBuffer(), _ChunkBuffer()

    @property
    def echo_delay(self) -> float | None:
        """The estimated loudspeaker-to-microphone delay in seconds, or None until an echo is detected."""
        return self._echo_remover.delay

    def process(self, frame: av.AudioFrame | float, played_frames: Sequence[av.AudioFrame] = ()) -> list[AudioChunk]:
        """`frame` is audio, or a duration of silence in seconds. `played_frames` is the speech played since."""
        for played_frame in played_frames:
            self._loudspeaker.add(played_frame)
        self._microphone.add(frame)
        chunks = []
        while (captured := self._microphone.pop_chunk()) is not None:
            reference = self._loudspeaker.pop_chunk()
            samples, gated_samples = self._echo_remover.remove_echo(
                captured, np.zeros_like(captured) if reference is None else reference
            )
            chunks.append(AudioChunk(samples, self._vad.is_speech(gated_samples), reference is not None))
        return chunks


class EchoRemover:
    """Subtracts the echo, and mutes the residual of each chunk that has no near-end speech."""

    def __init__(self) -> None:
        self._gate, self._canceller = EchoGate(), EchoCanceller()

    @property
    def delay(self) -> float | None:
        return None if self._gate.lag is None else self._gate.lag / INPUT_SAMPLE_RATE

    def remove_echo(self, captured: AudioSamples, reference: AudioSamples) -> tuple[AudioSamples, AudioSamples]:
        """Return the chunk for recognition, and that for the VAD. `reference` was played during `captured`.

        The gate also mutes a question's first syllables, so recognition bypasses it once the echo is well cancelled.
        """
        is_echo = self._gate.detect_echo(captured, reference)
        residual, is_double_talk = self._canceller.cancel_echo(captured, reference, self._gate.lag)
        gated = np.zeros_like(captured) if is_echo and not is_double_talk else residual
        return residual if self._canceller.is_converged else gated, gated


class _ChunkBuffer:
    def __init__(self) -> None:
        self._resampler = Resampler(INPUT_SAMPLE_RATE)
        self._buffer: AudioSamples = np.zeros(0, np.float32)

    def add(self, frame: av.AudioFrame | float) -> None:
        samples = (
            self._resampler(frame)
            if isinstance(frame, av.AudioFrame)
            else np.zeros(round(frame * INPUT_SAMPLE_RATE), np.float32)
        )
        self._buffer = np.concatenate([self._buffer, samples])

    def pop_chunk(self) -> AudioSamples | None:
        if len(self._buffer) < CHUNK_SAMPLES:
            return None
        chunk, self._buffer = self._buffer[:CHUNK_SAMPLES], self._buffer[CHUNK_SAMPLES:]
        return chunk
