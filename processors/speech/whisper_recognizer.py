"""Streaming recognition with a model that takes whole utterances."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor

import numpy as np
from onnxruntime import RunOptions

from processors.speech.audio import INPUT_SAMPLE_RATE, AudioSamples
from processors.speech.protocols import NO_BIAS, RecognitionBias, Transcript
from processors.speech.utterance_whisper import UtteranceWhisper


class WhisperRecognizer:
    """A `SpeechRecognizer` that decodes the whole utterance on each request, and cancels an outdated decoding."""

    def __init__(self, whisper: UtteranceWhisper, executor: Executor) -> None:
        self._whisper, self._executor, self._bias = whisper, executor, NO_BIAS
        self._utterance: list[AudioSamples] = []
        self._decode_requested, self._run_options = asyncio.Event(), RunOptions()

    def set_bias(self, bias: RecognitionBias) -> None:
        self._whisper.prepare_bias(bias)
        self._bias = bias

    def reset(self) -> None:
        self._utterance, self._run_options.terminate = [], True
        self._decode_requested.clear()

    def add(self, samples: AudioSamples) -> None:
        self._utterance.append(samples)

    def request_partial(self) -> None:
        self._run_options.terminate = True
        self._decode_requested.set()

    def flush(self) -> None:
        self._decode_requested.set()

    async def run(self, on_transcript: Callable[[Transcript], None], on_error: Callable[[str], None]) -> None:
        while await self._decode_requested.wait():
            self._decode_requested.clear()
            samples, self._run_options = np.concatenate(self._utterance), RunOptions()
            job = self._executor.submit(self._whisper.recognize, samples, self._bias, self._run_options)
            hypotheses = await asyncio.wrap_future(job)
            if not self._run_options.terminate:
                text = hypotheses[0].text if hypotheses else ""
                on_transcript(Transcript(text, len(samples) / INPUT_SAMPLE_RATE, hypotheses=tuple(hypotheses)))
