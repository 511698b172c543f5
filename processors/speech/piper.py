"""Local text to speech with Piper.

A Piper voice is one network that outputs a whole sentence at once. Most of its work is in the flow and the vocoder,
which have short receptive fields. The model is therefore split before each. The vocoder runs block by block, and the
flow for the first block before the rest, so the first audio comes several times sooner.
"""

import asyncio
import json
import re
import shutil
from collections.abc import AsyncGenerator, Iterator
from concurrent.futures import Executor
from itertools import dropwhile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from piper_tts import PiperConfig, PiperVoice

from memory.errors import ArgusError
from processors.model_cache import ModelCache
from processors.speech.audio import OUTPUT_SAMPLE_RATE, AudioSamples, Resampler, to_frame
from processors.speech.onnx_session import create_session

DEFAULT_VOICE = "en_US-ljspeech-medium"
VOICE_REPOSITORY = "rhasspy/piper-voices"

BLOCK_STEPS = (16, 24, 48, 96)
"""Vocoder steps (about 12 ms each) in successive blocks. Short first blocks lower the latency."""
CONTEXT_STEPS = 16
"""The vocoder's receptive field on each side. With it, the blocks concatenate to the unsplit output."""
FLOW_CONTEXT_STEPS = 32
"""The same for the flow."""
TARGET_RMS = 0.07
"""The level to which a voice is normalized, leaving headroom for Opus's overshoot."""
SILENCE_THRESHOLD = 0.01
"""Relative to full scale. Leading samples below it are trimmed."""
LEAD_IN_S = 0.02
"""The silence kept before the first audible sample. More would soften a consonant's onset but delay every reply."""


def prepare_piper(models: ModelCache, voice: str = DEFAULT_VOICE) -> Path:
    """Return the directory that holds the voice's encoder, flow, vocoder and configuration."""
    if local_file := models.find_local(f"{voice}.onnx"):
        return models.prepare(
            f"piper-{voice}-{local_file.stat().st_mtime:.0f}-parts", f"{__name__}:split_voice", str(local_file)
        )
    if not re.fullmatch(r"[a-z]+_[A-Z]+-\w+-\w+", voice):
        raise ArgusError(f"{voice!r} is not the name of a Piper voice. Use one such as {DEFAULT_VOICE}.")
    return models.prepare(f"piper-{voice}-parts", f"{__name__}:download_voice", voice)


def download_voice(directory: Path, voice: str) -> None:
    """Runs in the child process of `ModelCache.prepare`."""
    from huggingface_hub import hf_hub_download

    locale, name, quality = voice.split("-")
    file = f"{locale.split('_')[0]}/{locale}/{name}/{quality}/{voice}.onnx"
    hf_hub_download(VOICE_REPOSITORY, f"{file}.json")
    split_voice(directory, hf_hub_download(VOICE_REPOSITORY, file))


def split_voice(directory: Path, file: str) -> None:
    """Runs in the child process of `ModelCache.prepare`."""
    import onnx

    shutil.copy(f"{file}.json", directory / "voice.json")
    model = onnx.load(file)
    nodes = model.graph.node
    steps = next(node.input[0] for node in nodes if "dec.conv_pre.weight" in node.input)
    mask = next(node.input[1] for node in nodes if steps in node.output)
    # The flow's input is the prior's mean plus its scaled noise, which is the model's last random sample.
    noise_node = [node for node in nodes if node.op_type == "RandomNormalLike"][-1]
    while noise_node.op_type != "Add":
        noise_node = next(node for node in nodes if noise_node.output[0] in node.input)
    prior = noise_node.output[0]
    for name in (prior, mask, steps):
        model.graph.value_info.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None] * 3))
    inputs, extractor = [model_input.name for model_input in model.graph.input], onnx.utils.Extractor(model)
    speaker = [*{"sid"}.intersection(inputs)]
    onnx.save(extractor.extract_model(inputs, [prior]), directory / "encoder.onnx")
    onnx.save(extractor.extract_model([prior, mask, *speaker], [steps]), directory / "flow.onnx")
    onnx.save(extractor.extract_model([steps, *speaker], ["output"]), directory / "vocoder.onnx")


class Piper:
    """Thread-safe. A voice with several speakers uses its first."""

    def __init__(self, models: ModelCache, voice: str = DEFAULT_VOICE, thread_count: int = 1) -> None:
        directory = prepare_piper(models, voice)
        self._encoder, self._flow, self._vocoder = (
            create_session(directory / f"{part}.onnx", thread_count) for part in ("encoder", "flow", "vocoder")
        )
        self.config = PiperConfig.from_dict(json.loads((directory / "voice.json").read_bytes()))
        self._phonemizer = PiperVoice(self._encoder, self.config)
        self._speaker = {"sid": np.zeros(1, np.int64)} if self.config.num_speakers > 1 else {}
        self._gain = TARGET_RMS / np.concatenate(list(self._generate_blocks("Argus 1 2 3", 1))).std()

    def synthesize(self, text: str, speed: float = 1.0, lead_in: float = LEAD_IN_S) -> Iterator[AudioSamples]:
        """Yield `text` as blocks at `OUTPUT_SAMPLE_RATE`, with leading silence trimmed."""
        resampler, rate = Resampler(OUTPUT_SAMPLE_RATE), self.config.sample_rate
        resampled = (resampler(to_frame(block * self._gain, rate)) for block in self._generate_blocks(text, speed))
        blocks = dropwhile(lambda samples: np.abs(samples).max(initial=0) <= SILENCE_THRESHOLD, resampled)
        if (first_block := next(blocks, None)) is not None:
            yield first_block[
                max(int(np.argmax(np.abs(first_block) > SILENCE_THRESHOLD)) - round(lead_in * OUTPUT_SAMPLE_RATE), 0) :
            ]
            yield from blocks

    def _generate_blocks(self, text: str, speed: float) -> Iterator[AudioSamples]:
        config, block_sizes = self.config, iter(BLOCK_STEPS)
        scales = np.array([config.noise_scale, config.length_scale / speed, config.noise_w_scale], np.float32)
        for sentence in filter(None, self._phonemizer.phonemize(text)):
            ids = np.array([self._phonemizer.phonemes_to_ids(sentence)], np.int64)
            model_input = {"input": ids, "input_lengths": np.array([ids.size], np.int64), "scales": scales}
            [prior] = self._encoder.run(None, model_input | self._speaker)
            steps, end = prior[..., :0], 0
            while end < prior.shape[-1]:
                start, end = end, end + next(block_sizes, BLOCK_STEPS[-1])
                if steps.shape[-1] < min(end + CONTEXT_STEPS, prior.shape[-1]):
                    # The first block needs only the start of the flow's output.
                    steps = self._run_flow(prior, end + CONTEXT_STEPS if start == 0 else prior.shape[-1])
                left_context = min(start, CONTEXT_STEPS)
                block_steps = steps[..., start - left_context : end + CONTEXT_STEPS]
                [samples] = self._vocoder.run(None, {self._vocoder.get_inputs()[0].name: block_steps} | self._speaker)
                yield samples.ravel()[
                    left_context * config.hop_length : (left_context + end - start) * config.hop_length
                ]

    def _run_flow(self, prior: NDArray[np.float32], step_count: int) -> NDArray[np.float32]:
        """Return the first `step_count` steps of the vocoder's input."""
        prior = prior[..., : step_count + FLOW_CONTEXT_STEPS]
        prior_input, mask_input, *_ = self._flow.get_inputs()
        inputs = {prior_input.name: prior, mask_input.name: np.ones_like(prior[:, :1])}
        steps: NDArray[np.float32] = self._flow.run(None, inputs | self._speaker)[0]
        return steps[..., :step_count]


class PiperSynthesizer:
    """A `SpeechSynthesizer` that runs Piper off the event loop."""

    def __init__(self, piper: Piper, speed: float, executor: Executor) -> None:
        self._piper, self._speed, self._executor = piper, speed, executor

    async def synthesize(self, text: str) -> AsyncGenerator[AudioSamples, None]:
        blocks = self._piper.synthesize(text, self._speed)
        while (samples := await asyncio.wrap_future(self._executor.submit(lambda: next(blocks, None)))) is not None:
            yield samples

    async def aclose(self) -> None:
        """The model stays loaded for other sessions."""
