"""Photometric tests of a changed region: object or illumination, and arrival or removal."""

from dataclasses import dataclass
from functools import cached_property, reduce
from statistics import fmean
from typing import Any, cast

import cv2
import numpy as np
import numpy.typing as npt

from memory.geometry import Box
from processors.config import BACKGROUND, EVIDENCE
from processors.imaging.masks import (
    Mask,
    close_mask,
    compute_difference,
    dilate_mask,
    erode_mask,
    estimate_quantile,
    resize_to_match,
    threshold_mask,
)
from processors.media.images import crop_image, limit_longest_side
from processors.media.packets import Image

BLACK_LEVEL = 8
"""Added before dividing one brightness by another, so that noise in the dark is not a large ratio."""
MIN_TEXTURE_PIXELS = 100
COMPARISON_PX = 320


def detect_skin(image: Image) -> Mask:
    """Pixels whose hue could be skin of any tone (Chai and Ngan's chroma range). Wood passes too."""
    return threshold_mask(cv2.inRange(cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb), (30, 137, 77), (255, 180, 127)), 0)


def find_shading(before: Image, after: Image) -> Mask:
    """Pixels whose change a shadow or a light explains: the hue and the local texture are the same."""
    logs = [cv2.log(cv2.blur(item, (3, 3)) + np.float32(2 * BLACK_LEVEL)) for item in (before, after)]
    blue, green, red = cv2.split(logs[1] - logs[0])
    tint = np.maximum(np.abs(red - green), np.abs(blue - green))
    texture = cv2.blur(np.abs(green - cv2.blur(green, (7, 7))), (5, 5))
    is_shading = (np.abs(green) < BACKGROUND.max_shading_stops * np.log(2)) & (tint < BACKGROUND.max_shading_tint)
    return cast(Mask, (is_shading & (texture < BACKGROUND.max_shading_texture)).view(np.uint8))


def measure_colorfulness(image: Image) -> float:
    """The spread of the image's chromaticity. A uniform tint does not contribute."""
    blue, green, red = cv2.resize(image, (32, 18)).reshape(-1, 3).T + np.float32(BLACK_LEVEL)
    return float(max((blue / green).std(), (red / green).std()))


def match_illumination(image: Image, like: Image, where: Mask) -> Image:
    """Scale `image` to the illumination that `like` has in the mask `where`."""
    if not where.any():
        return image
    sampled = tuple(axis[:: len(axis) // 256 * 2 + 1] for axis in where.nonzero())
    gain = np.float32(
        estimate_quantile((like[sampled] + np.float32(BLACK_LEVEL)) / (image[sampled] + np.float32(BLACK_LEVEL)), 0.5)
    )
    return cast(Image, ((image + np.float32(BLACK_LEVEL)) * gain - BLACK_LEVEL).clip(0, 255).astype(np.uint8))


def compute_correlation(before: Image, after: Image, max_shift_px: int = 0, where: Mask | None = None) -> float:
    """The normalized cross-correlation of two patches, at the best shift of up to `max_shift_px`."""
    if max_shift_px and min(after.shape[:2]) > 4 * max_shift_px:
        inner = np.s_[max_shift_px:-max_shift_px, max_shift_px:-max_shift_px]
        after, where = after[inner], None if where is None else where[inner]
    correlations = cv2.matchTemplate(before, after, cv2.TM_CCOEFF_NORMED, mask=where)
    return float(np.nan_to_num(correlations, nan=0, posinf=0, neginf=0).max())  # A flat patch has no pattern.


def is_same_content(reference: Image, image: Image, box: Box) -> bool:
    """Whether two frames of one view, of any sizes, show the same object in `box`."""
    expected = limit_longest_side(crop_image(reference, box.expand(0.005)), COMPARISON_PX // 4)
    actual = resize_to_match(crop_image(image, box.expand(0.005)), expected, cv2.INTER_AREA)
    is_close = cv2.mean(compute_difference(expected, actual))[0] < compute_noise_floor(float(actual.mean()), 0)
    blurred = [cast(Image, cv2.blur(item, (3, 3))) for item in (expected, actual)]
    return is_close or compute_correlation(blurred[0], blurred[1]) > EVIDENCE.same_content_correlation


def measure_changed_fraction(reference: Image, image: Image) -> float:
    """The fraction of a frame that differs from `reference`. 0 if nothing as large as an object does."""
    expected = limit_longest_side(reference, COMPARISON_PX)
    actual = resize_to_match(image, expected, cv2.INTER_AREA)
    changed = threshold_mask(compute_difference(expected, actual), compute_noise_floor(float(actual.mean()), 0))
    return float(erode_mask(changed, 1).mean())


@dataclass(frozen=True)
class RegionContrast:
    """One region with a margin, before and after a change, under the same illumination."""

    before: Image
    after: Image
    coarse_mask: Mask
    """The initial estimate of the changed pixels."""

    @cached_property
    def mask(self) -> Mask:
        """The pixels that changed, without the faint halo of shadow and compression."""
        difference, inside = self._difference, self.coarse_mask.view(bool)
        noise = estimate_quantile(difference[~inside], 0.5) if not inside.all() else 0
        threshold = max(compute_noise_floor(float(self.after.mean()), noise), 0.27 * self._strength)
        count, labels, stats, _ = cv2.connectedComponentsWithStats(
            close_mask(threshold_mask(difference, threshold) & self.coarse_mask, 1)
        )
        areas = stats[1:, cv2.CC_STAT_AREA]
        return (
            np.isin(labels, 1 + np.flatnonzero(areas >= areas.max() / 12)).view(np.uint8)
            if count > 1
            else 0 * self.coarse_mask
        )

    @property
    def texture_correlation(self) -> float:
        """Of the fine detail inside the change. Sunlight keeps the floor's texture, and an object hides it."""
        if (core := erode_mask(self.mask, 4).view(bool)).sum() < MIN_TEXTURE_PIXELS:
            return 0
        greens = (image[..., 1].astype(np.float32) for image in (self.before, self.after))
        before, after = ((green - cv2.blur(green, (7, 7)))[core] for green in greens)
        return float(before @ after / (np.linalg.norm(before) * np.linalg.norm(after) + 1))

    @cached_property
    def arrival_score(self) -> float:
        """Positive for an arrival and negative for a removal. See `EVIDENCE.reliable_arrival_score`.

        An object has an edge along the boundary of the change, and colors that its surroundings lack.
        """
        if not self._boundary.any():
            return 0
        edges = [
            float(_compute_gradient_magnitude(image)[self._boundary].mean()) + 1 for image in (self.after, self.before)
        ]
        color_distances = [self._measure_color_distance(image) + 2 for image in (self.after, self.before)]
        return float(np.log(edges[0] / edges[1]) + np.log(color_distances[0] / color_distances[1])) / 2

    @cached_property
    def _difference(self) -> Image:
        return compute_difference(self.before, self.after)

    @cached_property
    def _strength(self) -> float:
        return float(estimate_quantile(self._difference[self.coarse_mask.view(bool)], 0.92))

    @cached_property
    def _boundary(self) -> npt.NDArray[np.bool_]:
        solid = close_mask(self.mask, 1)
        return (dilate_mask(solid, 1) - erode_mask(solid, 2)).view(bool)

    def _measure_color_distance(self, image: Image) -> float:
        """The distance from the changed pixels' colors to the nearest surrounding colors."""
        surroundings = image[(dilate_mask(self.mask, 8) - dilate_mask(self.mask, 2)).view(bool)]
        inside = image[self.mask.view(bool)]
        if not len(surroundings):
            return 0
        inside_samples, surrounding_samples = (
            pixels[:: len(pixels) // 80 + 1].astype(np.int16) for pixels in (inside, surroundings)
        )
        blue, green, red = np.abs(surrounding_samples.T[:, :, None] - inside_samples.T[:, None])
        return fmean(estimate_quantile(np.maximum(np.maximum(blue, green), red), 0.08))


def _compute_gradient_magnitude(image: npt.NDArray[Any]) -> npt.NDArray[np.float32]:
    """In levels per pixel, for the channel with the largest gradient."""
    gradient_x, gradient_y = (cv2.Sobel(image, cv2.CV_32F, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1)))
    return cast(npt.NDArray[np.float32], reduce(np.maximum, cv2.split(cv2.magnitude(gradient_x, gradient_y))))


def compute_noise_floor(brightness: float, noise: float) -> float:
    """The minimum difference, in 8-bit levels, that counts as a change. It is lower in dim images with little noise."""
    return min(max(min(5 + brightness / 12, 15), 4 * noise), 255)
