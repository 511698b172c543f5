"""The array types of recognition."""

import cv2
import numpy as np
import numpy.typing as npt

Mask = npt.NDArray[np.bool_]
Vectors = npt.NDArray[np.float32]
Window = tuple[slice, slice]
"""Rows and columns of an image."""


def normalize_vectors(vectors: npt.ArrayLike) -> Vectors:
    """L2-normalize along the last axis."""
    values = np.asarray(vectors, np.float32)
    scaled: Vectors = values / np.maximum(np.linalg.norm(values, axis=-1, keepdims=True), np.float32(1e-6))
    return scaled


def find_mask_window(mask: Mask) -> Window:
    """The row and column slices that bound `mask`."""
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return slice(top, top + height), slice(left, left + width)


def expand_window(window: Window, margin: int) -> Window:
    rows, columns = (slice(max(side.start - margin, 0), side.stop + margin) for side in window)
    return rows, columns
