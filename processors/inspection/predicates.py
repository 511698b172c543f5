"""Predicates over a frame, for the temporal search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from rapidfuzz import fuzz, utils

from processors.inspection.color_and_diff import (
    Color,
    compute_change_mask,
    compute_color_mask,
    find_component_boxes,
    find_components,
)
from processors.media.packets import Image
from processors.text.ocr import TextReader

BACKGROUND_TOLERANCE = 24
"""Without it, noise would move background pixels near the color's bounds in and out of the mask."""

MIN_TEXT_SIMILARITY = 85
"""Allows one misread letter in seven."""


@dataclass(frozen=True, slots=True)
class FramePredicate:
    score: Callable[[Image], float]
    """Scores an image. A Boolean predicate returns 0 or 1."""
    max_evaluations: int | None = None
    """For a predicate that runs a model: after this many evaluations, no finer pass is made."""


def build_color_predicate(color: Color, samples: Sequence[Image]) -> FramePredicate:
    """Score by the largest component of `color`.

    Pixels with it in the first, last and most `samples` are background.
    """
    masks = [compute_color_mask(sample, color, BACKGROUND_TOLERANCE).astype(np.uint8) for sample in samples]
    stack = np.array([cv2.resize(mask, masks[0].shape[::-1]) for mask in masks])
    background = cv2.dilate(stack[0] & stack[-1] & (stack.mean(0) > 0.5), np.ones((5, 5), np.uint8))

    def measure_area(image: Image) -> float:
        mask = compute_color_mask(image, color)
        return max(
            (pixels for pixels, _ in find_components(mask & (cv2.resize(background, mask.shape[::-1]) == 0))), default=0
        )

    return FramePredicate(measure_area)


def build_change_predicate(reference: Image) -> FramePredicate:
    return FramePredicate(lambda image: bool(find_component_boxes(compute_change_mask(reference, image))))


def build_text_predicate(text: str) -> FramePredicate:
    requested = utils.default_process(text).replace(" ", "")

    def contains_text(image: Image) -> bool:
        recognized = utils.default_process("".join(line.text for line in TextReader().read(image))).replace(" ", "")
        # `partial_ratio` searches for the shorter string in the longer, whichever that is.
        similarity = fuzz.partial_ratio if len(recognized) >= len(requested) else fuzz.ratio
        return similarity(requested, recognized) >= MIN_TEXT_SIMILARITY

    return FramePredicate(contains_text, max_evaluations=40)


def build_detection_predicate(is_detected: Callable[[Image], bool]) -> FramePredicate:
    """`is_detected` runs the detector, which takes about a twentieth of the time of OCR."""
    return FramePredicate(is_detected, max_evaluations=400)
