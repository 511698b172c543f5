"""Exports Whisper as two int8 ONNX graphs whose cost follows the utterance's length. It imports PyTorch.

Whisper expects 30 s of input, and makes errors without the padding. The padding's keys and values hardly depend on the
speech, so they are computed here once, and averaged in groups: an attention bias of log(n) gives a group the weight of
its n frames.
"""

import json
import math
import tempfile
from collections.abc import Callable
from itertools import chain
from pathlib import Path

import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoTokenizer, WhisperFeatureExtractor, WhisperForConditionalGeneration

PADDING_STRIDE = 20
"""The frames, of 20 ms each, in a group."""
REFERENCE_SAMPLES = 10_000
REFERENCE_LEVEL = 0.05
"""The padding is taken from after this much noise. Whisper scales its input by the loudest frame, so it needs one."""
LOG_MEL_RANGE = 8.0
"""Whisper's dynamic range, in powers of ten."""
ENGLISH_VOCABULARY_SIZE = 51864
"""A multilingual model has more tokens."""

Memory = tuple[Tensor, Tensor]
"""What an attention layer attends to: its transposed keys, and its values."""


def _split_heads(states: Tensor, attention: nn.Module) -> Tensor:
    """From (frames, features) to (heads, frames, head features)."""
    return states.reshape(-1, attention.num_heads, attention.head_dim).transpose(0, 1)


def _project_memory(attention: nn.Module, states: Tensor) -> Memory:
    keys, values = (_split_heads(project(states), attention) for project in (attention.k_proj, attention.v_proj))
    return keys.transpose(1, 2), values


def _join_memories(first: Memory, second: Memory) -> Memory:
    return torch.cat([first[0], second[0]], 2), torch.cat([first[1], second[1]], 1)


def _attend(attention: nn.Module, states: Tensor, memory: Memory, bias: Tensor) -> Tensor:
    keys, values = memory
    queries = _split_heads(attention.q_proj(states) * attention.scaling, attention)
    context = (queries @ keys + bias).softmax(-1) @ values
    return attention.out_proj(context.transpose(0, 1).reshape(-1, attention.embed_dim))


def _feed_forward(layer: nn.Module, states: Tensor) -> Tensor:
    return layer.fc2(functional.gelu(layer.fc1(layer.final_layer_norm(states))))


class UtteranceEncoder(nn.Module):  # type: ignore[misc]
    """From samples to the decoder's cross-attention bias, and each decoder layer's cross-attention keys and values."""

    def __init__(self, model: WhisperForConditionalGeneration, extractor: WhisperFeatureExtractor) -> None:
        super().__init__()
        self.encoder, self.decoder_layers = model.model.encoder, model.model.decoder.layers
        self.hop_length = extractor.hop_length
        basis = torch.fft.rfft(torch.diag(torch.hann_window(extractor.n_fft))).T
        self.fourier_kernels = torch.cat([basis.real, basis.imag])[:, None].contiguous()
        self.mel_kernels = torch.tensor(extractor.mel_filters.T, dtype=torch.float32).repeat(1, 2)[..., None]

        reference = torch.zeros(extractor.n_samples - 1)
        noise = torch.randn(REFERENCE_SAMPLES, generator=torch.Generator().manual_seed(0))
        reference[:REFERENCE_SAMPLES] = REFERENCE_LEVEL * noise
        frames = self._embed_frames(reference)
        self.padding_positions = torch.arange(0, len(frames), PADDING_STRIDE) + PADDING_STRIDE // 2
        self.padding = [
            (keys.unflatten(2, (-1, PADDING_STRIDE)).mean(3), values.unflatten(1, (-1, PADDING_STRIDE)).mean(2))
            for keys, values in self._encode_frames(frames, torch.zeros(1), lambda _, memory: memory)
        ]

    def forward(self, samples: Tensor) -> list[Tensor]:
        frames = self._embed_frames(samples)
        padding_bias = torch.where(self.padding_positions < frames.shape[0], -math.inf, math.log(PADDING_STRIDE))
        bias = torch.cat([padding_bias, torch.zeros_like(frames[:, 0])])
        memories = self._encode_frames(frames, bias, lambda index, memory: _join_memories(self.padding[index], memory))
        return [bias, *chain.from_iterable(memories[len(self.encoder.layers) :])]

    def _embed_frames(self, samples: Tensor) -> Tensor:
        padding = self.fourier_kernels.shape[-1] // 2
        spectrum = functional.conv1d(samples[None, None], self.fourier_kernels, stride=self.hop_length, padding=padding)
        log_mel = functional.conv1d(spectrum * spectrum, self.mel_kernels).clamp(min=1e-10).log10()
        features = (torch.maximum(log_mel, log_mel.max() - LOG_MEL_RANGE) + 4) / 4
        frames = functional.gelu(self.encoder.conv2(functional.gelu(self.encoder.conv1(features))))[0].T
        return frames + self.encoder.embed_positions.weight[: frames.shape[0]]

    def _encode_frames(self, states: Tensor, bias: Tensor, pad: Callable[[int, Memory], Memory]) -> list[Memory]:
        """Return the memory of each encoder layer and then of each decoder layer. `pad` receives its index."""
        memories: list[Memory] = []
        for layer in self.encoder.layers:
            normalized = layer.self_attn_layer_norm(states)
            memories.append(pad(len(memories), _project_memory(layer.self_attn, normalized)))
            states = states + _attend(layer.self_attn, normalized, memories[-1], bias)
            states = states + _feed_forward(layer, states)
        states = self.encoder.layer_norm(states)
        for layer in self.decoder_layers:
            memories.append(pad(len(memories), _project_memory(layer.encoder_attn, states)))
        return memories


class TokenDecoder(nn.Module):  # type: ignore[misc]
    """Appends tokens to one key-value cache. `token_bias` masks what each may attend to, so beams share the cache."""

    def __init__(self, model: WhisperForConditionalGeneration) -> None:
        super().__init__()
        self.decoder, self.output_projection = model.model.decoder, model.proj_out

    def forward(
        self,
        tokens: Tensor,
        positions: Tensor,
        output_rows: Tensor,
        token_bias: Tensor,
        frame_bias: Tensor,
        *caches: Tensor,
    ) -> list[Tensor]:
        """Return the log-probabilities after `output_rows`, then the token cache. `caches` is audio, then tokens."""
        memories = list(zip(caches[::2], caches[1::2], strict=True))
        states = self.decoder.embed_tokens(tokens) + self.decoder.embed_positions.weight[positions]
        new_cache: list[Tensor] = []
        for layer, audio, earlier in zip(self.decoder.layers, memories, memories[len(memories) // 2 :], strict=False):
            normalized = layer.self_attn_layer_norm(states)
            memory = _join_memories(earlier, _project_memory(layer.self_attn, normalized))
            new_cache += memory
            states = states + _attend(layer.self_attn, normalized, memory, token_bias)
            states = states + _attend(layer.encoder_attn, layer.encoder_attn_layer_norm(states), audio, frame_bias)
            states = states + _feed_forward(layer, states)
        return [self.output_projection(self.decoder.layer_norm(states[output_rows])).log_softmax(-1), *new_cache]


def _export_graph(module: nn.Module, inputs: dict[str, Tensor], output_names: list[str], file: Path) -> None:
    """The weights are external data, which ONNX Runtime maps: an unused token's embedding is never resident."""
    axes = {name: {axis: f"{name}_{axis}" for axis in range(value.ndim)} for name, value in inputs.items()}
    with tempfile.TemporaryDirectory(dir=file.parent) as directory:
        float_file = str(Path(directory) / file.name)
        torch.onnx.export(
            module.eval(), tuple(inputs.values()), float_file, input_names=list(inputs), output_names=output_names,
            dynamic_axes=axes, opset_version=20, dynamo=False,
        )  # fmt: skip
        # Without `reduce_range`, the products saturate on an x86 CPU that lacks VNNI.
        quantize_dynamic(
            float_file, file, ["MatMul"], per_channel=True, reduce_range=True, use_external_data_format=True
        )


def export_whisper(directory: Path, model_name: str) -> None:
    """Runs in the child process of `ModelCache.prepare`."""
    model = WhisperForConditionalGeneration.from_pretrained(model_name, dtype=torch.float32).requires_grad_(False)
    AutoTokenizer.from_pretrained(model_name).backend_tokenizer.save(str(directory / "tokenizer.json"))
    metadata = {
        "is_multilingual": model.config.vocab_size > ENGLISH_VOCABULARY_SIZE,
        "suppressed_tokens": model.generation_config.suppress_tokens or [],
    }
    (directory / "metadata.json").write_text(json.dumps(metadata), encoding="utf-8")

    encoder = UtteranceEncoder(model, WhisperFeatureExtractor.from_pretrained(model_name))
    samples = torch.zeros(REFERENCE_SAMPLES)
    frame_bias, *caches = encoder(samples)
    audio_cache = {f"audio_{index}": cache for index, cache in enumerate(caches)}
    _export_graph(encoder, {"samples": samples}, ["frame_bias", *audio_cache], directory / "encoder.onnx")

    token_cache = {f"token_{index}": cache.clone() for index, cache in enumerate(caches)}
    inputs = {name: torch.arange(2) for name in ("tokens", "positions", "output_rows")}
    inputs |= {"token_bias": torch.zeros(2, len(frame_bias) + 2), "frame_bias": frame_bias} | audio_cache | token_cache
    output_names = ["log_probs", *(f"new_{name}" for name in token_cache)]
    _export_graph(TokenDecoder(model), inputs, output_names, directory / "decoder.onnx")
