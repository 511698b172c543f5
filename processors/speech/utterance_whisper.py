"""Low-latency recognition of one utterance, with the graphs of `whisper_export`."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession, RunOptions
from onnxruntime.capi.onnxruntime_pybind11_state import Fail
from tokenizers import Tokenizer

from processors.model_cache import ModelCache
from processors.speech.audio import INPUT_SAMPLE_RATE, AudioSamples
from processors.speech.beam_search import BeamSearch, LogProbs, score_uniformly
from processors.speech.onnx_session import create_session
from processors.speech.protocols import NO_BIAS, Hypothesis, RecognitionBias
from processors.speech.whisper_models import DEFAULT_MODEL, ENGLISH_MODEL, get_language_code, select_utterance_model

MAX_DURATION_S = 29
"""Longer audio is truncated, to fit Whisper's 30 s of position embeddings."""
TRAILING_SILENCE_S = 2.5
"""Appended to the utterance. With under a second, multilingual Whisper-base truncates a short question."""
ENGLISH_MODEL_TRAILING_SILENCE_S = 0.3
"""Enough for `ENGLISH_MODEL`."""
MAX_TOKENS_PER_S = 10
"""Twice the rate of fast English. It ends a decoder's repetition loop."""
MAX_TOKENS = 220
"""The limit for the prompt, and for the transcript. The decoder has 448 positions."""
UNCACHED_PROMPT_TOKENS = 22
"""The prompt ends with the first hints. Only tokens that attend to the utterance let the decoder copy a rare name."""
HINT_TERMINATOR = ", etc."
"""Whisper takes the prompt's last word as already transcribed, and would omit it from the start of an utterance."""
MIN_MEAN_LOG_PROB = -1.6
"""If every hypothesis has a lower mean token log-probability, they are hallucinations."""
MIN_NOISE_MEAN_LOG_PROB = -0.6
MAX_NO_SPEECH_PROB = 0.6
"""Above this "no speech" probability, which is OpenAI's value, `MIN_NOISE_MEAN_LOG_PROB` is the threshold."""

Tensors = list[NDArray[np.float32]]


def prepare_utterance_whisper(models: ModelCache, model: str, language: str) -> Path:
    model = select_utterance_model(models, model, language)
    builder = "processors.speech.whisper_export:export_whisper"
    return models.prepare(f"{model}-onnx", builder, str(models.find_local(model) or model))


class _DecoderState:
    """The token cache of one utterance, and the part of it that belongs to each beam."""

    def __init__(self, decoder: InferenceSession, audio: Tensors, cache: Tensors, options: RunOptions | None) -> None:
        self.cache = cache
        self._decoder, self._audio, self._options = decoder, audio, options
        self._input_names = [graph_input.name for graph_input in decoder.get_inputs()]
        self._mask = np.ones((1, cache[-1].shape[1]), bool)

    def append_prefix(self, tokens: Sequence[int], output_rows: Sequence[int]) -> LogProbs:
        """Append `tokens` to the only beam."""
        length = self._mask.shape[1]
        log_probs = self._run(tokens, np.tri(len(tokens), length + len(tokens), length, bool), output_rows)
        self._mask = self._mask[-1:]
        return log_probs

    def extend_beams(self, parent_indices: Sequence[int], tokens: Sequence[int]) -> LogProbs:
        mask = np.hstack([self._mask[list(parent_indices)], np.eye(len(tokens), dtype=bool)])
        return self._run(tokens, mask, range(len(tokens)))

    def _run(self, tokens: Sequence[int], mask: NDArray[np.bool_], output_rows: Sequence[int]) -> LogProbs:
        indices = (np.array(values, np.int64) for values in (tokens, mask.sum(axis=1) - 1, output_rows))
        inputs = (*indices, np.where(mask, np.float32(0), np.float32(-np.inf)), *self._audio, *self.cache)
        log_probs: LogProbs
        log_probs, *self.cache = self._decoder.run(
            None, dict(zip(self._input_names, inputs, strict=True)), self._options
        )
        self._mask = mask
        return log_probs


class UtteranceWhisper:
    """Thread-safe. Its worker threads inherit the priority of the constructing thread."""

    def __init__(
        self, models: ModelCache, model: str = DEFAULT_MODEL, language: str = "en", thread_count: int = 1
    ) -> None:
        directory = prepare_utterance_whisper(models, model, language)
        is_english_model = select_utterance_model(models, model, language) == ENGLISH_MODEL
        self._trailing_silence_s = ENGLISH_MODEL_TRAILING_SILENCE_S if is_english_model else TRAILING_SILENCE_S
        metadata = json.loads((directory / "metadata.json").read_bytes())
        self._tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
        special_ids = {
            token.content.strip("<|>"): index for index, token in self._tokenizer.get_added_tokens_decoder().items()
        }
        task = [get_language_code(language, special_ids if metadata["is_multilingual"] else ["en"]), "transcribe"]
        start_names = ["startoftranscript", *(task if metadata["is_multilingual"] else []), "notimestamps"]
        self._start_tokens = [special_ids[name] for name in start_names]
        self._prompt_token, self._end_token = special_ids["startofprev"], special_ids["endoftext"]
        self._no_speech_token = special_ids["notimestamps"] - 1  # Its name differs between the models.
        self._suppressed_tokens = [token for token in metadata["suppressed_tokens"] if token < self._end_token]
        # A control token's name in the prompt is text.
        self._tokenizer.encode_special_tokens = True
        self._encoder = create_session(directory / "encoder.onnx", thread_count)
        self._decoder = create_session(directory / "decoder.onnx", thread_count)
        self._get_prompt_cache = lru_cache(maxsize=2)(self._encode_prompt)

    def prepare_bias(self, bias: RecognitionBias) -> tuple[Tensors, list[int]]:
        """Return the prompt's token cache and its uncached end. An early call takes its cost out of the latency."""
        hint_text = f" {', '.join(reversed(bias.hints))}{HINT_TERMINATOR}" if bias.hints else ""
        text = f" {bias.example_text}".rstrip() + hint_text
        tokens = self._tokenizer.encode(text, add_special_tokens=False).ids[-MAX_TOKENS:]
        tokens = [self._prompt_token, *tokens] if tokens else []
        return self._get_prompt_cache(tuple(tokens[:-UNCACHED_PROMPT_TOKENS])), tokens[-UNCACHED_PROMPT_TOKENS:]

    def recognize(
        self, samples: AudioSamples, bias: RecognitionBias = NO_BIAS, options: RunOptions | None = None
    ) -> list[Hypothesis]:
        """Return the hypotheses for `samples`, best first. Setting `options.terminate` returns none, promptly."""
        try:
            return self._decode_audio(samples, bias, options)
        except Fail:
            if options and options.terminate:
                return []
            raise

    def _decode_audio(
        self, samples: AudioSamples, bias: RecognitionBias, options: RunOptions | None
    ) -> list[Hypothesis]:
        prompt_cache, prompt_end = self.prepare_bias(bias)
        state = _DecoderState(self._decoder, self._encode_audio(samples, options), prompt_cache, options)
        prefix = prompt_end + self._start_tokens
        log_probs = state.append_prefix(prefix, [len(prompt_end), len(prefix) - 1])
        # Without a language model to reward real sentences, a beam search prefers a truncation of unclear speech.
        search = BeamSearch(self._tokenizer.decode, bias.score_text or score_uniformly, is_greedy=not bias.score_text)
        hypotheses = search.find_hypotheses(
            self._select_text_tokens(log_probs[1:]),
            lambda parent_indices, tokens: self._select_text_tokens(state.extend_beams(parent_indices, tokens)),
            min(round(MAX_TOKENS_PER_S * (len(samples) / INPUT_SAMPLE_RATE + 1)), MAX_TOKENS),
        )
        may_be_noise = np.exp(log_probs[0, self._no_speech_token]) > MAX_NO_SPEECH_PROB
        threshold = MIN_NOISE_MEAN_LOG_PROB if may_be_noise else MIN_MEAN_LOG_PROB
        return hypotheses if any(self._compute_mean_log_prob(item) >= threshold for item in hypotheses) else []

    def _compute_mean_log_prob(self, hypothesis: Hypothesis) -> float:
        """The mean over its tokens, the end token included."""
        return hypothesis.log_prob / (len(self._tokenizer.encode(f" {hypothesis.text}", add_special_tokens=False)) + 1)

    def _select_text_tokens(self, log_probs: LogProbs) -> LogProbs:
        log_probs[:, self._suppressed_tokens] = -np.inf
        return log_probs[:, : self._end_token + 1]

    def _encode_audio(self, samples: AudioSamples, options: RunOptions | None = None) -> Tensors:
        padded = np.pad(samples.astype(np.float32), (0, round(self._trailing_silence_s * INPUT_SAMPLE_RATE)))
        return list(self._encoder.run(None, {"samples": padded[: MAX_DURATION_S * INPUT_SAMPLE_RATE]}, options))

    def _encode_prompt(self, tokens: tuple[int, ...]) -> Tensors:
        """Return the cache of `tokens`, with noise in place of the utterance."""
        noise = np.random.default_rng(0).normal(0, 0.03, INPUT_SAMPLE_RATE // 2).astype(np.float32)
        audio = self._encode_audio(noise)
        empty_cache = [
            part
            for keys, values in zip(audio[1::2], audio[2::2], strict=True)
            for part in (keys[..., :0], values[:, :0])
        ]
        state = _DecoderState(self._decoder, audio, empty_cache, None)
        if tokens:
            state.append_prefix(tokens, [0])
        return state.cache
