"""OWL-ViT: boxes with region embeddings that do not depend on the phrase, so one pass can be stored and searched."""

from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.special import expit, logit

from processors.media.packets import Image
from processors.model_cache import ModelCache
from processors.open_vocabulary.runtime import Tower, resize_positions, split_into_patches
from processors.recognition.arrays import Vectors, normalize_vectors

CACHE_KEY = "owlvit-base-patch32"
MODEL = "google/owlvit-base-patch32"
PATCH_PX = 32
MAX_TEXT_TOKENS = 16
SAME_REGION_IOU = 0.5


def prepare_owlvit(models: ModelCache) -> Path:
    weights = str(models.find_local(MODEL) or MODEL)
    return models.prepare(CACHE_KEY, "processors.open_vocabulary.export:export_owlvit", weights)


def suppress_overlaps(boxes: Vectors, logits: Vectors, limit: int) -> list[int]:
    """The indices of the best `limit` xyxy boxes after non-maximum suppression, best first."""
    rectangles = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).tolist()
    return [int(i) for i in cv2.dnn.NMSBoxes(rectangles, expit(logits).tolist(), 0, SAME_REGION_IOU)[:limit]]


class OwlVit:
    """The logit of a phrase for a region is the dot product of their embeddings."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._vision, self._text = Tower(directory / "vision.xml"), Tower(directory / "text.xml")
        self._positions = np.load(directory / "positions.npy", mmap_mode="r")
        self._tokens = np.load(directory / "tokens.npy", mmap_mode="r")

    def propose_regions(self, image: Image, rows: int, columns: int) -> tuple[Vectors, Vectors]:
        """A normalized xyxy box and an embedding for each of `rows` by `columns` patches."""
        patches = split_into_patches(image, rows, columns, PATCH_PX)
        offsets, embeddings = self._vision.infer(patches, resize_positions(self._positions, rows, columns))
        y, x = np.indices((rows, columns)).reshape(2, -1) + 1
        anchors = np.stack([x, y, np.ones_like(x), np.ones_like(y)], 1) / np.array([columns, rows] * 2)
        centers, sizes = np.split(expit(offsets + logit(anchors.clip(1e-4, 1 - 1e-4))), 2, axis=1)
        return np.hstack([centers - sizes / 2, centers + sizes / 2]).clip(0, 1).astype(np.float32), embeddings

    def embed_phrase(self, phrase: str) -> Vectors:
        text = f"a photo of a {phrase}"
        *token_ids, end_id = self._tokenizer.encode(text).ids
        token_ids = [*token_ids[: MAX_TEXT_TOKENS - 1], end_id]
        causal_mask = np.triu(np.full((1, len(token_ids), len(token_ids)), -1e4, np.float32), 1)
        [embedding] = self._text.infer(self._tokens[token_ids], causal_mask)
        return np.append(normalize_vectors(embedding), np.float32(1))

    def unload_text_tower(self) -> None:
        """It takes 65 MB, and half a second to load."""
        self._text.unload()

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        return Tokenizer.from_file(str(self._directory / "tokenizer.json"))
