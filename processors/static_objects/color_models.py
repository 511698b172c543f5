"""Color histograms: of the people in view, to find their pixels in their boxes, and of one object, to find it again."""

from functools import cache

import numpy as np
import numpy.typing as npt

from processors.imaging.masks import Mask
from processors.media.packets import Image

BINS_PER_CHANNEL = 10
MEMORY_FRAMES = 40
"""The histograms are moving averages over about this many updates."""
RARE_FRACTION = 0.01
"""Added to each bin's frequency in the scene, so that a small carried object's colors are not a person's."""
MIN_PIXELS, SCENE_STRIDE = 50, 4
_LOGS = np.log(np.arange(256, dtype=np.float32) + 16)
MAIN_COLOR_FRACTION = 0.015
_BRIGHTNESS_KERNEL = sum(np.eye(BINS_PER_CHANNEL, k=offset) * weight for offset, weight in ((-1, 1), (0, 2), (1, 1)))

Histogram = npt.NDArray[np.float64]


class PersonColorModel:
    """Tells people's pixels from the scene's. It is never stored, nor used to tell one person from another."""

    def __init__(self) -> None:
        self._counts = np.zeros((2, BINS_PER_CHANNEL**3))
        """Of people's pixels, and of the scene's."""

    def update(self, image: Image, person_pixels: Mask, scene_pixels: Mask) -> None:
        sampled = np.s_[::SCENE_STRIDE, ::SCENE_STRIDE]
        groups = image[person_pixels.view(bool)], image[sampled][scene_pixels[sampled] > 0]
        if len(groups[0]) >= MIN_PIXELS:
            self._counts *= 1 - 1 / MEMORY_FRAMES
            self._counts += [np.bincount(_to_bins(pixels), minlength=self._counts.shape[1]) for pixels in groups]

    def score_pixels(self, pixels: Image) -> npt.NDArray[np.float64]:
        """The probability, at even odds, that each BGR pixel is a person's rather than the scene's."""
        person, scene = self._counts / np.maximum(self._counts.sum(1, keepdims=True), 1)
        scores: npt.NDArray[np.float64] = (person / (person + scene + RARE_FRACTION)).take(_to_bins(pixels))
        return scores


def compute_histogram(pixels: Image) -> Histogram:
    """Normalized, and smoothed along brightness, which changes as an object is carried through the room."""
    counts = np.bincount(_to_bins(pixels), minlength=BINS_PER_CHANNEL**3).reshape(BINS_PER_CHANNEL, -1)
    smoothed: Histogram = (_BRIGHTNESS_KERNEL @ counts).ravel().astype(np.float64)
    return smoothed / max(float(smoothed.sum()), 1)


def compare_histograms(first: Histogram, second: Histogram) -> float:
    """The Bhattacharyya coefficient, from 0 to 1."""
    return float(np.sqrt(first * second).sum())


def back_project(histogram: Histogram, image: Image) -> Mask:
    """The pixels of `image` that have one of the main colors of `histogram`."""
    mask: Mask = (histogram > MAIN_COLOR_FRACTION).view(np.uint8).take(_to_bins(image))
    return mask


def _to_bins(pixels: Image) -> npt.NDArray[np.uint16]:
    """Bins of log brightness and two log color ratios, which separate dark clothing from dark scenery."""
    green = pixels[..., 1].astype(np.uint16) << 8
    first, second = _build_bin_tables()
    bins: npt.NDArray[np.uint16] = first.take(green | pixels[..., 2]) + second.take(green | pixels[..., 0])
    return bins


@cache
def _build_bin_tables() -> tuple[npt.NDArray[np.uint16], npt.NDArray[np.uint16]]:
    """The two terms of a bin index: for each pair of green and red levels, and of green and blue levels."""
    green, other = _LOGS[:, None], _LOGS
    brightness, ratio = (
        (axis * BINS_PER_CHANNEL + 0.5).astype(np.intp).clip(0, BINS_PER_CHANNEL - 1).astype(np.uint16)
        for axis in ((green - _LOGS[0]) / (_LOGS[-1] - _LOGS[0]), 0.5 + (other - green) * 0.9)
    )
    return (brightness * BINS_PER_CHANNEL + ratio) * BINS_PER_CHANNEL, ratio
