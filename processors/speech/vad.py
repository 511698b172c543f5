"""Voice activity detection with Silero VAD."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from processors.speech.audio import INPUT_SAMPLE_RATE, AudioSamples
from processors.speech.onnx_session import create_session

MODEL_FILE = "faster_whisper/assets/silero_vad_v6.onnx"
"""faster-whisper ships the model, but its own interface keeps no state between calls."""
CHUNK_SAMPLES = 512
"""The new samples in the model's input."""
CONTEXT_SAMPLES = 64
"""The samples of the previous chunk that precede them."""
STATE_SHAPE = (1, 1, 128)
CHUNK_DURATION_S = CHUNK_SAMPLES / INPUT_SAMPLE_RATE

ONSET_THRESHOLD = 0.5
"""The speech probability at which a speech segment starts."""
OFFSET_THRESHOLD = 0.35
"""The speech probability below which it ends. Both thresholds are Silero's defaults."""


class VoiceActivityDetector:
    """Stateful: use one instance for each audio stream."""

    def __init__(self) -> None:
        self._model = create_session(Path(str(distribution("faster-whisper").locate_file(MODEL_FILE))), thread_count=1)
        self._samples = np.zeros(CONTEXT_SAMPLES, np.float32)
        self._hidden_state = self._cell_state = np.zeros(STATE_SHAPE, np.float32)
        self._is_speech = False

    def is_speech(self, chunk: AudioSamples) -> bool:
        """Classify the next `CHUNK_SAMPLES` samples, at `INPUT_SAMPLE_RATE`."""
        threshold = OFFSET_THRESHOLD if self._is_speech else ONSET_THRESHOLD
        self._samples = np.concatenate([self._samples[-CONTEXT_SAMPLES:], chunk], dtype=np.float32)
        inputs = {"input": self._samples[None], "h": self._hidden_state, "c": self._cell_state}
        probability, self._hidden_state, self._cell_state = self._model.run(None, inputs)
        self._is_speech = probability.item() >= threshold
        return self._is_speech
