"""Motion detection by differencing consecutive processed frames."""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from memory.geometry import CONTAINED_FRACTION, Box
from processors.config import BACKGROUND
from processors.imaging.masks import (
    Mask,
    Polygon,
    compute_fill_fraction,
    estimate_quantile,
    rasterize_polygons,
    threshold_mask,
)
from processors.imaging.photometry import compute_noise_floor
from processors.media.decoder import DecodedFrame
from processors.media.images import crop_image
from processors.media.packets import Image


def compute_edge_tolerance(gray: Image) -> Image:
    """The tolerated difference at each pixel. Camera jitter and codec ringing affect edges."""
    gradient = cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return cast(Image, cv2.convertScaleAbs(gradient, alpha=BACKGROUND.edge_tolerance))


class MotionGate:
    def __init__(self, first_frame: DecodedFrame, masks: Sequence[Polygon] = ()) -> None:
        self._previous = first_frame.gray
        self.motion_mask: Mask = np.zeros_like(first_frame.gray)
        self.moved_at = np.full(first_frame.gray.shape, first_frame.time)
        """When each pixel last moved."""
        self.last_motion_at = first_frame.time
        self.has_global_change = False
        """Whether the latest frame differs as a whole, as after a cut. The motion mask takes that for noise."""
        self.edge_tolerance = compute_edge_tolerance(first_frame.gray)
        self.ignored_boxes: list[Box] = []
        """Screens and depictions of people, in which motion is ignored."""
        self.exclusion_mask = rasterize_polygons(masks, first_frame.gray)
        """The areas that the user masked."""

    def has_motion(self, frame: DecodedFrame) -> bool:
        motion_mask = self._compute_motion_mask(cv2.absdiff(frame.gray, self._previous), cv2.mean(frame.gray)[0])
        return cv2.countNonZero(motion_mask) >= BACKGROUND.min_pixels

    def update(self, frame: DecodedFrame) -> bool:
        """Process the next frame, and return whether it has motion."""
        difference, brightness = cv2.absdiff(frame.gray, self._previous), cv2.mean(frame.gray)[0]
        self.has_global_change = cv2.sumElems(difference)[0] / difference.size > compute_noise_floor(brightness, 0)
        self.motion_mask, self._previous = self._compute_motion_mask(difference, brightness), frame.gray
        if cv2.countNonZero(self.motion_mask) < BACKGROUND.min_pixels:
            return False
        np.copyto(self.moved_at, frame.time, where=self.motion_mask.view(bool))
        self.last_motion_at = frame.time
        return True

    def get_moved_fraction(self, box: Box, since: float) -> float:
        """The fraction of `box` that has had motion after `since`."""
        times = crop_image(self.moved_at, box)
        return np.count_nonzero(times > since) / times.size

    def is_excluded(self, box: Box) -> bool:
        return compute_fill_fraction(self.exclusion_mask, box) > CONTAINED_FRACTION

    def _compute_motion_mask(self, difference: cv2.typing.MatLike, brightness: float) -> Mask:
        threshold = compute_noise_floor(brightness, estimate_quantile(difference.ravel(), 0.5))
        moving = threshold_mask(cv2.subtract(difference, self.edge_tolerance), int(threshold))
        for box in self.ignored_boxes:
            crop_image(moving, box)[:] = 0
        return moving & (1 - self.exclusion_mask)
