"""Calibrated matching of phrases to image regions, and labeling of crops from the household vocabulary."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax

from memory.geometry import Box
from memory.labels import BODY_PARTS, COLORS, NON_OBJECTS, PORTABLE, VOCABULARY, disambiguate_phrase
from processors.media.packets import Image
from processors.open_vocabulary.owlvit import OwlVit, suppress_overlaps
from processors.open_vocabulary.siglip import LOGIT_SCALE, Siglip
from processors.open_vocabulary.vocabulary import OpenVocabularyModels
from processors.recognition.arrays import Vectors

SCAN_TOKENS = 576
"""OWL-ViT's native patch count, laid out in the frame's own aspect ratio."""
MAX_STORED_REGIONS = 300
CROP_MARGIN, MIN_CROP_ASPECT = 0.15, 0.75
DETECTOR_WEIGHT, VERIFIER_WEIGHT, REGION_BIAS = 0.34, 0.63, 3.1
"""The log-odds that a region shows a phrase, from OWL-ViT's logit and SigLIP's log probability."""
CROP_WEIGHT, CROP_BIAS = 1.2, 2.3
"""The same for a logged object's crop, for which there is SigLIP's log probability alone."""
MIN_COLOR_PROBABILITY = 0.6
CROP_GRID, MIN_OBJECT_LOGIT = 8, -4.0
_IS_PORTABLE = np.isin(VOCABULARY, sorted(PORTABLE))
_IS_OBJECT = ~np.isin(VOCABULARY, sorted(NON_OBJECTS))


@dataclass(frozen=True, slots=True, eq=False)
class CropEmbedding:
    vector: Vectors
    label_logits: Vectors
    """For each label of `VOCABULARY`."""

    @property
    def normalizer(self) -> float:
        return float(logsumexp(self.label_logits))

    @property
    def label_probabilities(self) -> dict[str, float]:
        return dict(zip(VOCABULARY, softmax(self.label_logits).tolist(), strict=True))

    @property
    def is_body(self) -> bool:
        return VOCABULARY[self.label_logits.argmax()] in BODY_PARTS


@dataclass(frozen=True, slots=True, eq=False)
class RegionMatch:
    box: Box
    label: str
    log_odds: float
    crop: CropEmbedding


class PhraseScorer:
    def __init__(self, models: OpenVocabularyModels) -> None:
        self._models = models
        self.embed_for_detector = lru_cache(256)(partial(_embed_for_detector, models.detector))
        self.embed_for_verifier = lru_cache(256)(partial(_embed_phrase, models.verifier))

    def scan(self, image: Image) -> tuple[Vectors, Vectors]:
        """The boxes and embeddings of the regions of `image` that are likeliest to be anything."""
        aspect = image.shape[1] / image.shape[0]
        rows = min(max(round(math.sqrt(SCAN_TOKENS / aspect)), 4), SCAN_TOKENS // 4)
        boxes, embeddings = self._models.detector.propose_regions(
            image, rows, min(round(rows * aspect), SCAN_TOKENS // 4)
        )
        top_indices = np.argsort(-(embeddings @ self._models.detector_labels.T).max(1))[:MAX_STORED_REGIONS]
        return boxes[top_indices], embeddings[top_indices]

    def find_portable_objects(self, image: Image) -> list[Box]:
        """The boxes of portable objects in a small crop, likeliest first."""
        boxes, embeddings = self._models.detector.propose_regions(image, CROP_GRID, CROP_GRID)
        logits = embeddings @ self._models.detector_labels.T
        scores = np.where(_IS_PORTABLE[logits.argmax(1)], logits.max(1), -20)
        return [
            Box(*boxes[i].tolist()) for i in suppress_overlaps(boxes, scores, CROP_GRID) if scores[i] > MIN_OBJECT_LOGIT
        ]

    def embed_crop(self, crop: Image) -> CropEmbedding:
        vector = self._models.verifier.embed_image(crop)
        return CropEmbedding(vector, LOGIT_SCALE * (self._models.verifier_labels @ vector))

    def propose_matches(self, phrase: str, boxes: Vectors, embeddings: Vectors, limit: int) -> list[tuple[Box, float]]:
        """The `limit` regions of a scan that OWL-ViT ranks highest for `phrase`, with their logits."""
        logits = embeddings @ self.embed_for_detector(phrase)
        return [(Box(*boxes[i].tolist()), float(logits[i])) for i in suppress_overlaps(boxes, logits, limit)]

    def verify_match(self, phrase: str, image: Image, box: Box, detector_logit: float) -> RegionMatch:
        crop = self.embed_crop(crop_with_context(image, box))
        logit = LOGIT_SCALE * (crop.vector @ self.embed_for_verifier(phrase))
        return RegionMatch(box, phrase, float(_combine(detector_logit, logit, crop.normalizer)), crop)

    def list_objects(self, image: Image, boxes: Vectors, embeddings: Vectors, limit: int) -> Iterator[RegionMatch]:
        """The `limit` most object-like regions of a scan, each with its best label, unless it is no object."""
        logits = embeddings @ self._models.detector_labels.T
        for index in suppress_overlaps(boxes, np.where(_IS_OBJECT[logits.argmax(1)], logits.max(1), -20), limit):
            box = Box(*boxes[index].tolist())
            crop = self.embed_crop(crop_with_context(image, box))
            log_odds = _combine(logits[index], crop.label_logits, crop.normalizer)
            if _IS_OBJECT[best := log_odds.argmax()]:
                yield RegionMatch(box, VOCABULARY[best], float(log_odds[best]), crop)

    def score_depiction(self, crop: CropEmbedding) -> float:
        """The log-odds that a crop of a person shows an picture of one."""
        depicted, real = LOGIT_SCALE * (self._models.verifier_depiction @ crop.vector)
        return float(depicted - real)

    def find_color(self, crop: CropEmbedding) -> str | None:
        probabilities = softmax(LOGIT_SCALE * (self._models.verifier_colors @ crop.vector))
        return COLORS[probabilities.argmax()] if probabilities.max() >= MIN_COLOR_PROBABILITY else None


def score_crops(similarities: Vectors, normalizers: Vectors) -> Vectors:
    """The log-odds that each stored crop shows a phrase, from its cosine similarity to that phrase."""
    return np.asarray(CROP_BIAS - CROP_WEIGHT * np.logaddexp(0, normalizers - LOGIT_SCALE * similarities), np.float32)


def crop_with_context(image: Image, box: Box) -> Image:
    height, width = image.shape[:2]
    sides = box.width * width, box.height * height
    x, y = (max(CROP_MARGIN * max(sides), (MIN_CROP_ASPECT * max(sides) - side) / 2) for side in sides)
    top, left = max(int(box.top * height - y), 0), max(int(box.left * width - x), 0)
    return image[
        min(top, height - 1) : int(box.bottom * height + y) + 1, min(left, width - 1) : int(box.right * width + x) + 1
    ]


def _embed_phrase(model: OwlVit | Siglip, phrase: str) -> Vectors:
    return model.embed_phrase(disambiguate_phrase(phrase))


def _embed_for_detector(detector: OwlVit, phrase: str) -> Vectors:
    """Only a search of the video needs this, once for each phrase, so the text tower does not stay loaded."""
    embedding = _embed_phrase(detector, phrase)
    detector.unload_text_tower()
    return embedding


def _combine(detector_logit: Any, verifier_logit: Any, normalizer: float) -> Any:
    return (
        DETECTOR_WEIGHT * detector_logit + VERIFIER_WEIGHT * -np.logaddexp(0, normalizer - verifier_logit) + REGION_BIAS
    )
