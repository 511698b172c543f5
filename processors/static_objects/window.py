"""One part of the view, in the background image and in the present frame, under the same illumination."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from memory.geometry import Box
from processors.background.model import BackgroundModel
from processors.background.motion_gate import compute_edge_tolerance
from processors.imaging.masks import Mask, compute_difference, estimate_quantile, resize_to_match, threshold_mask
from processors.imaging.photometry import compute_noise_floor, find_shading
from processors.media.decoder import DecodedFrame
from processors.media.images import crop_image, limit_longest_side
from processors.media.packets import Image

WINDOW_SIDES = (0.25, 0.36, 0.5, 0.7, 1.0)
"""As fractions of the frame's longer side."""
CONTEXT_SCALE = 1.6
"""A window is at least this many times as long as the region that it is chosen for."""
POSITION_STEPS = 6
"""Window origins are multiples of the side divided by this, so that detections in the background can be reused."""
WORKING_PX = 256
"""Pixels are compared at no more than this size."""


def choose_window(region: Box, frame_size: tuple[int, int]) -> Box:
    """A square window around `region`, clipped to the frame."""
    scales = [max(frame_size) / length for length in frame_size]
    needed = CONTEXT_SCALE * max(region.width / scales[0], region.height / scales[1])
    side = next((side for side in WINDOW_SIDES if side >= needed), max(WINDOW_SIDES))
    spans = []
    for center, scale in zip(region.center, scales, strict=True):
        length = min(side * scale, 1)
        start = round((center - length / 2) / length * POSITION_STEPS) * length / POSITION_STEPS
        start = min(max(start, 0), 1 - length)
        spans.append((start, start + length))
    (left, right), (top, bottom) = spans
    return Box(left, top, right, bottom)


@dataclass(frozen=True, eq=False)
class ComparisonWindow:
    box: Box
    before: Image
    after: Image
    moving: Mask
    """Pixels with recent motion."""

    @classmethod
    def crop(cls, box: Box, background: BackgroundModel, frame: DecodedFrame, moving: Mask) -> "ComparisonWindow":
        after = limit_longest_side(crop_image(frame.image, box), WORKING_PX)
        return cls(
            box,
            background.render(box, after),
            after,
            resize_to_match(crop_image(moving, box), after, cv2.INTER_NEAREST),
        )

    @cached_property
    def distance(self) -> Image:
        """The per-pixel difference, less what camera shake and compression explain on edges."""
        allowance = np.minimum(*(compute_edge_tolerance(np.ascontiguousarray(image[..., 1])) for image in self.images))
        return np.asarray(cv2.subtract(compute_difference(self.before, self.after), allowance), np.uint8)

    @cached_property
    def noise_floor(self) -> float:
        return compute_noise_floor(float(self.after.mean()), estimate_quantile(self.distance.ravel(), 1 / 3))

    @cached_property
    def changed(self) -> Mask:
        return threshold_mask(self.distance, self.noise_floor)

    @cached_property
    def changed_surface(self) -> Mask:
        """The changed pixels that a shadow or a light does not explain."""
        return self.changed & (1 - find_shading(self.before, self.after))

    @property
    def images(self) -> tuple[Image, Image]:
        return self.before, self.after
