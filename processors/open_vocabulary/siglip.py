"""SigLIP 2: unit embeddings of image crops and of text in one space."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from processors.media.packets import Image
from processors.model_cache import ModelCache
from processors.open_vocabulary.runtime import Tower, resize_positions, split_into_patches
from processors.recognition.arrays import Vectors, normalize_vectors

CACHE_KEY = "siglip2-base-patch16-224"
MODEL = "google/siglip2-base-patch16-224"
PATCH_PX = 16
GRID = 10
"""Patches along each side of a crop. Crops are mostly smaller than these 160 px; the native 14 costs twice as much."""
LOGIT_SCALE = 112.0
"""The model's learned temperature, from cosine similarity to logit."""
TEXT_TOKENS = 64
"""The model was trained on text padded to this length, and reads its last position."""


def prepare_siglip(models: ModelCache) -> Path:
    weights = str(models.find_local(MODEL) or MODEL)
    return models.prepare(CACHE_KEY, "processors.open_vocabulary.export:export_siglip", weights)


class Siglip:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._vision, self._text = Tower(directory / "vision.xml"), Tower(directory / "text.xml")
        self._positions, self._text_positions, self._tokens = (
            np.load(directory / f"{name}.npy", mmap_mode="r") for name in ("positions", "text_positions", "tokens")
        )

    def embed_image(self, image: Image) -> Vectors:
        patches = split_into_patches(image, GRID, GRID, PATCH_PX)
        return normalize_vectors(self._vision.infer(patches, resize_positions(self._positions, GRID, GRID))[0])

    def embed_phrase(self, phrase: str) -> Vectors:
        text = f"a photo of a {phrase}."
        token_ids = [*self._tokenizer.encode(text.lower())[: TEXT_TOKENS - 1], self._tokenizer.eos_id()]
        token_ids += [self._tokenizer.pad_id()] * (TEXT_TOKENS - len(token_ids))
        return normalize_vectors(self._text.infer(self._tokens[token_ids], self._text_positions)[0])

    @cached_property
    def _tokenizer(self) -> Any:
        from sentencepiece import SentencePieceProcessor

        return SentencePieceProcessor(model_file=str(self._directory / "tokenizer.model"))
