"""Extracts an object's features without its background. A row is its embedding followed by its color histogram."""

import cv2
import numpy as np
from scipy import ndimage

from processors.media.images import limit_longest_side, resize_image
from processors.media.packets import Image
from processors.recognition.arrays import Mask, Vectors, find_mask_window, normalize_vectors
from processors.recognition.dino import PATCH_PX, Dino

INPUT_PX = 10 * PATCH_PX
"""Objects are embedded at this size. Smaller confuses look-alikes, and larger only costs more."""
FILL_LEVEL = 124
"""The gray level that replaces the background."""

Appearance = tuple[Image, Mask | None]
"""An object's crop, and its mask if that is known."""


def extract_features(dino: Dino, pixels: Image, mask: Mask | None) -> Vectors:
    if mask is None or not mask.any():
        mask = np.ones(pixels.shape[:2], bool)
    if max(mask.shape) > INPUT_PX:
        pixels, fraction = (
            limit_longest_side(pixels, INPUT_PX),
            limit_longest_side(mask * np.uint8(255), INPUT_PX),
        )
        mask = fraction >= fraction.max() / 2
    return np.concatenate([dino.embed_image(_build_model_input(pixels, mask)), _compute_color_histogram(pixels, mask)])


def _compute_interior_weights(mask: Mask) -> Vectors:
    """How far inside `mask` each pixel is, from 0 to 1. The boundary of a mask is mostly background."""
    depth: Vectors = ndimage.gaussian_filter(mask.astype(np.float32), 1, mode="constant") * mask
    return depth


def _build_model_input(pixels: Image, mask: Mask) -> Image:
    """The masked object, with normalized brightness, centered in a gray square."""
    gain = np.clip(200 / max(float(np.percentile(pixels[mask].max(1), 95)), 1), 0.8, 1.8)
    inner = _compute_interior_weights(mask) > 0.75
    sample_mask = inner if inner.sum() > mask.sum() / 4 else mask
    masked = np.where(sample_mask[..., None], cv2.convertScaleAbs(pixels, alpha=gain), np.uint8(FILL_LEVEL))[
        find_mask_window(mask)
    ]
    height, width = masked.shape[:2]
    side = round(max(height, width) * 1.3)
    square = np.full((side, side, 3), FILL_LEVEL, np.uint8)
    top, left = (side - height) // 2, (side - width) // 2
    square[top : top + height, left : left + width] = masked
    return resize_image(square, INPUT_PX / side)


def _compute_color_histogram(pixels: Image, mask: Mask) -> Vectors:
    """A histogram of two color axes and, coarsely, brightness; square-rooted, so that a dot product compares two."""
    object_pixels = (
        pixels[mask].astype(np.float32) + 12
    )  # The offset keeps noise in dark pixels from counting as color.
    blue, green, red = (object_pixels / object_pixels.sum(1, keepdims=True)).T
    brightness = np.log(object_pixels.mean(1) / 60) / 1.3
    axes = np.stack([np.tanh(8 * (red - green)), np.tanh(4 * (red + green) - 8 * blue), brightness.clip(-1, 1)], 1)
    counts = np.histogramdd(axes, (9, 9, 4), [(-1, 1)] * 3, weights=_compute_interior_weights(mask)[mask] ** 4)[0]
    return normalize_vectors(np.sqrt(ndimage.gaussian_filter(counts, 0.5)).ravel())
