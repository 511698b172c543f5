"""Sentence embeddings: MiniLM on ONNX Runtime."""

import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from processors.model_cache import ModelCache

MODEL = "Xenova/all-MiniLM-L6-v2"
FILES = ("onnx/model_quantized.onnx", "tokenizer.json")

MAX_TOKENS = 128
"""The length that the model was trained on, and more than a caption or a slide holds."""


def fetch(directory: Path) -> None:
    """Runs in the child process of `ModelCache.prepare`."""
    from huggingface_hub import hf_hub_download

    for name in FILES:
        (directory / name).parent.mkdir(exist_ok=True)
        shutil.copy(hf_hub_download(MODEL, name), directory / name)


class SentenceEmbedder:
    """Thread-safe and cheap to construct: the model is loaded once, on first use."""

    def __init__(self, models: ModelCache) -> None:
        self._models = models

    def embed(self, sentences: Sequence[str]) -> npt.NDArray[np.float32]:
        """Return one unit vector per sentence."""
        session, tokenizer = _load_model(
            self._models.find_local(MODEL) or self._models.prepare(MODEL, f"{__name__}:fetch")
        )
        means = []
        # The model is dynamically quantized, so batching would change each sentence's vector.
        for sentence in sentences:
            ids = np.array([tokenizer.encode(sentence).ids], np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            means.append(session.run(None, inputs)[0][0].mean(axis=0))
        return np.array([mean / np.linalg.norm(mean) for mean in means], np.float32)


@cache
def _load_model(directory: Path) -> tuple[Any, Any]:
    import onnxruntime
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    network, vocabulary = (str(directory / name) for name in FILES)
    tokenizer = Tokenizer.from_file(vocabulary)
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"]), tokenizer
