"""Registers the background to the frame after camera motion or a large illumination change."""

import math
from typing import Any, cast

import cv2
import numpy as np
import numpy.typing as npt

from processors.config import BACKGROUND
from processors.imaging.masks import Mask
from processors.media.packets import Image

MIN_EDGE_GRADIENT = 70
"""The Sobel response, which is four times the edge's step in gray levels."""
TILES = (6, 8)

Warp = npt.NDArray[np.float32]


def is_blank(gray: Image) -> bool:
    return float(cv2.meanStdDev(gray)[1][0, 0]) < BACKGROUND.blank_contrast


class EdgeMap:
    """An image's strong edges and their directions, which are invariant to shadows and lighting."""

    def __init__(self, gray: Image) -> None:
        self._brightness = cv2.mean(gray)[0] + 1
        gradient_x, gradient_y = cv2.spatialGradient(gray)
        strength = cv2.add(cv2.convertScaleAbs(gradient_x), cv2.convertScaleAbs(gradient_y))
        self._indices = np.flatnonzero(strength > MIN_EDGE_GRADIENT * min(self._brightness / 90, 1) + 8)[::2]
        self._gradients = np.stack([gradient_x.ravel()[self._indices], gradient_y.ravel()[self._indices]]).astype(
            np.float32
        )
        rows, columns = np.divmod(self._indices, gray.shape[1])
        self._tiles = rows * TILES[0] // gray.shape[0] * TILES[1] + columns * TILES[1] // gray.shape[1]

    def measure_displacement(self, gray: Image, scene_mask: Mask) -> float:
        """Of the tiles that have edges within `scene_mask`, the fraction in which `gray` lacks them."""
        gradients = np.stack([gradient.ravel()[self._indices] for gradient in cv2.spatialGradient(gray)])
        expected = (self._gradients**2).sum(0) * min(cv2.mean(gray)[0] / self._brightness, 1)
        is_scene = scene_mask.ravel()[self._indices] > 0
        lost = is_scene & ((gradients * self._gradients).sum(0) < BACKGROUND.min_gradient_ratio * expected)
        edge_counts, lost_counts = (
            np.bincount(self._tiles[selected], minlength=math.prod(TILES)) for selected in (is_scene, lost)
        )
        is_informative = edge_counts > gray.size / len(edge_counts) / 150
        return float(
            (lost_counts > BACKGROUND.displaced_edge_fraction * edge_counts)[is_informative].sum()
            / max(is_informative.sum(), len(edge_counts) / 5)
        )


def estimate_warp(old: Image, new: Image, is_scene: Mask) -> Warp | None:
    """The Euclidean transform, in pixels, from `old` to `new`, fitted where `is_scene`. None if they do not match."""
    before, after = _compute_edge_image(old), _compute_edge_image(new)
    (x, y), _ = cv2.phaseCorrelate(before, after)
    min_correlation = (
        BACKGROUND.min_unshifted_correlation if math.hypot(x, y) < 1 else BACKGROUND.min_aligned_correlation
    )
    if max(abs(x) / old.shape[1], abs(y) / old.shape[0]) > BACKGROUND.max_shift_fraction:
        x = y = 0
    try:
        criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-4)
        initial_warp = np.array([[1, 0, x], [0, 1, y]], np.float32)
        correlation, warp = cv2.findTransformECC(
            before, after, initial_warp, cv2.MOTION_EUCLIDEAN, criteria, is_scene, 3
        )
    except cv2.error:  # Raised when the fit does not converge.
        return None
    return cast(Warp, warp) if correlation > min_correlation else None


def warp_image(old: Image, warp: Warp, small: Image, new: Image) -> Image:
    """Transform `old` by `warp`, which was estimated at the size of `small`. Borders are filled from `new`."""
    scaled = warp * np.array([1, 1, old.shape[1] / small.shape[1]], np.float32)
    return cast(Image, cv2.warpAffine(old, scaled, old.shape[1::-1], new.copy(), borderMode=cv2.BORDER_TRANSPARENT))


def normalize_warp(warp: Warp, small: Image) -> tuple[float, ...]:
    """Convert `warp` from pixels to coordinates from 0 to 1."""
    height, width = small.shape[:2]
    return tuple((warp * [[1, height / width, 1 / width], [width / height, 1, 1 / height]]).ravel().tolist())


def _compute_edge_image(image: Image) -> npt.NDArray[Any]:
    """Edges are preserved by changes that alter brightness, such as a switch to infrared."""
    gray = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return np.sqrt(cv2.magnitude(cv2.Sobel(gray, cv2.CV_32F, 1, 0), cv2.Sobel(gray, cv2.CV_32F, 0, 1)))
