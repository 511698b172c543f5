"""The background model, and illumination-invariant foreground segmentation."""

from functools import lru_cache
from typing import Any, cast

import cv2
import numpy as np
import numpy.typing as npt

from memory.geometry import Box
from processors.background.motion_gate import compute_edge_tolerance
from processors.background.registration import EdgeMap
from processors.config import BACKGROUND
from processors.imaging.masks import (
    Mask,
    compute_bounding_box,
    compute_difference,
    dilate_mask,
    estimate_quantile,
    rasterize_boxes,
    resize_to_match,
    threshold_mask,
)
from processors.imaging.photometry import BLACK_LEVEL, compute_noise_floor, measure_colorfulness
from processors.media.decoder import DecodedFrame
from processors.media.images import crop_image
from processors.media.packets import Image

ILLUMINATION_CELLS = 40
"""The number of cells along the longer side of the grid on which illumination is estimated."""
ILLUMINATION_KERNEL_SIZE = 11
"""The median filter's size, in cells. A change under a fifth of the frame's width is not treated as illumination."""
STEPS_PER_STOP = 48
"""Brightness ratios are quantized to a byte, with this many steps per doubling."""
GAINS = np.exp2((np.arange(256, dtype=np.float32) - 128) / STEPS_PER_STOP)
STOPS = np.round(np.log2(np.arange(256) + BLACK_LEVEL) * STEPS_PER_STOP).astype(np.int16)
SATURATION_LEVEL = 248


class BackgroundModel:
    def __init__(self, image: Image, small: Image, time: float) -> None:
        self.image, self.refreshed_at = image, time
        self.foreground: Mask = np.zeros(small.shape[:2], np.uint8)
        """The pixels of the latest compared frame that differ from the background."""
        self._excess: npt.NDArray[Any] = self.foreground
        self._thresholds: npt.NDArray[Any] = self.foreground
        self._saturated: Mask | None = None
        self._edge_map: EdgeMap | None = None
        self.illumination_drift = 0.0
        """The illumination change since the background was refreshed, in stops."""
        self._gain = np.ones(small.shape, np.float32)
        scale = ILLUMINATION_CELLS / max(small.shape)
        self._cells = max(round(small.shape[1] * scale), 1), max(round(small.shape[0] * scale), 1)
        self._set_small_image(small)

    def update_foreground(self, frame: DecodedFrame, people: list[Box]) -> None:
        """Segment the foreground of `frame`, compensating for spatially smooth illumination changes."""
        steps = (self._measure_illumination(frame.small) - self._log_illumination + 128).clip(0, 255).astype(np.uint8)
        is_scene = rasterize_boxes(people, steps) == 0
        median_steps = estimate_quantile(
            steps[is_scene] if np.count_nonzero(is_scene) > is_scene.size / 10 else steps.reshape(-1, 3), 0.5
        )
        steps[~is_scene] = median_steps
        steps = cast(Image, cv2.blur(cv2.medianBlur(steps, ILLUMINATION_KERNEL_SIZE), (3, 3)))
        self.illumination_drift = max(abs(step - 128) for step in median_steps) / STEPS_PER_STOP
        self._gain = resize_to_match(GAINS[steps], frame.small)
        expected = _apply_gain(self.small, self._gain)
        if self._saturated is not None:  # A lamp or window may stay saturated while the rest dims.
            cv2.copyTo(cv2.max(expected, frame.small), self._saturated, expected)
        difference, self._gray = compute_difference(expected, frame.small), frame.gray
        thresholds = _build_threshold_table(
            round(cv2.mean(frame.gray)[0]), estimate_quantile(difference.ravel(), 1 / 3)
        )
        self._excess, self._thresholds = cv2.subtract(difference, self.edge_tolerance), cv2.LUT(frame.gray, thresholds)
        self.foreground = threshold_mask(self._excess, self._thresholds)

    def is_faint(self, blob: Mask) -> bool:
        """Whether no pixel of `blob` differs by more than twice the foreground threshold."""
        blob_pixels = blob.view(bool)
        return not (self._excess[blob_pixels] // 2 > self._thresholds[blob_pixels]).any()

    def measure_displacement(self, scene_mask: Mask) -> float:
        """The fraction of the scene whose strong edges are displaced. It is high after camera motion."""
        if cv2.countNonZero(self.foreground) < self.foreground.size / 100:
            return 0
        if self._edge_map is None:
            self._edge_map = EdgeMap(cast(Image, cv2.cvtColor(self.small, cv2.COLOR_BGR2GRAY)))
        displaced = self._edge_map.measure_displacement(self._gray, scene_mask)
        # Against a plain wall, a few removed objects may account for most of the edges.
        is_local_change = (
            displaced < BACKGROUND.full_displacement_fraction
            and cv2.countNonZero(self.foreground & scene_mask) < BACKGROUND.local_change_fraction * self.foreground.size
        )
        return min(displaced, 0.5) if is_local_change else displaced

    def has_color_mode_changed(self, frame: DecodedFrame) -> bool:
        """Whether the camera has switched between color and monochrome night mode."""
        if not self.foreground.any():
            return False
        min_colorfulness, max_colorfulness = sorted(measure_colorfulness(image) for image in (self.small, frame.small))
        return (
            min_colorfulness < BACKGROUND.max_monochrome_colorfulness
            and max_colorfulness > 3 * BACKGROUND.max_monochrome_colorfulness
        )

    def refresh(self, frame: DecodedFrame, keep_mask: Mask) -> None:
        """Replace the background with `frame`. Pixels in `keep_mask` are only adjusted to its illumination."""
        image, small = frame.image.copy(), frame.small.copy()
        if keep_mask.any():
            for new, old in ((image, self.image), (small, self.small)):
                cv2.copyTo(
                    _apply_gain(old, resize_to_match(self._gain, old)),
                    resize_to_match(keep_mask, old, cv2.INTER_NEAREST),
                    new,
                )
        self.image, self.refreshed_at, self.illumination_drift = image, frame.time, 0
        self.foreground = self.foreground & keep_mask
        self._gain = np.ones_like(self._gain)
        self._set_small_image(small)

    def absorb(self, frame: DecodedFrame, mask: Mask) -> None:
        """Copy the pixels of `frame` in `mask` into the background, converted to the background's illumination."""
        box, small = compute_bounding_box(mask), self.small.copy()
        for old, new in (
            (crop_image(self.image, box), crop_image(frame.image, box)),
            (crop_image(small, box), crop_image(frame.small, box)),
        ):
            selected = resize_to_match(crop_image(mask, box), old, cv2.INTER_NEAREST).view(bool)[..., None]
            np.copyto(old, _apply_gain(new, 1 / resize_to_match(crop_image(self._gain, box), old)), where=selected)
        self.foreground = self.foreground & (1 - mask)
        self._set_small_image(small)

    def render(self, box: Box, like: Image) -> Image:
        """The background inside `box` at the size of `like`, under the illumination of the frame last compared."""
        return _apply_gain(
            resize_to_match(crop_image(self.image, box), like, cv2.INTER_AREA),
            resize_to_match(crop_image(self._gain, box), like),
        )

    def _set_small_image(self, small: Image) -> None:
        self.small, self._log_illumination = small, self._measure_illumination(small)
        gray = cast(Image, cv2.cvtColor(small, cv2.COLOR_BGR2GRAY))
        self.edge_tolerance, self._gray = compute_edge_tolerance(gray), gray
        self._edge_map = None
        saturated = threshold_mask(gray, SATURATION_LEVEL)
        self._saturated = dilate_mask(saturated, 1) if saturated.any() else None

    def _measure_illumination(self, small: Image) -> npt.NDArray[np.int16]:
        return STOPS[cast(Image, cv2.resize(cv2.blur(small, (5, 5)), self._cells))]


@lru_cache(256)
def _build_threshold_table(brightness: int, noise: float) -> Image:
    """The foreground threshold for each gray level. Dark areas of a bright frame get the low-light threshold."""
    return np.array([compute_noise_floor(min(level + 10, brightness), noise) for level in range(256)], np.uint8)


def _apply_gain(image: Image, gain: npt.NDArray[np.float32]) -> Image:
    scaled = (image + np.float32(BLACK_LEVEL)) * gain
    return cast(Image, cv2.convertScaleAbs(np.maximum(scaled, BLACK_LEVEL, out=scaled), beta=-BLACK_LEVEL))
