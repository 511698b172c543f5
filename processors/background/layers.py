"""Stores the background under each placed object, so that its removal can be confirmed exactly."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from memory.geometry import Box
from memory.observations import ObjectDetection
from processors.config import EVIDENCE
from processors.imaging.masks import (
    Mask,
    compute_bounding_box,
    compute_difference,
    dilate_mask,
    rasterize_boxes,
    resize_to_match,
    threshold_mask,
)
from processors.imaging.photometry import compute_noise_floor, match_illumination
from processors.media.images import crop_image
from processors.media.packets import Image

MAX_LAYERS = 48


@dataclass(frozen=True, eq=False)
class Layer:
    detection: ObjectDetection | None
    """None for a change that is too large or too truncated to be an object, such as a door or a blanket."""
    region: Box
    background: Image
    mask: Mask

    @property
    def box(self) -> Box:
        return self.detection.box if self.detection else compute_bounding_box(self.mask, self.region)

    def is_occluded(self, foreground: Mask) -> bool:
        """Whether its surroundings are foreground too. After gain matching, a plain shirt resembles a bare table."""
        surroundings = crop_image(foreground & (1 - rasterize_boxes([self.box.expand(0.005)], foreground)), self.region)
        return cv2.countNonZero(surroundings) > EVIDENCE.layer_occluded_fraction * surroundings.size

    def compute_changed_fraction(self, current: Image, previous: Image) -> float:
        """The fraction of the layer's pixels that differ between two images of its region."""
        current, previous = resize_to_match(current, self.mask), resize_to_match(previous, self.mask)
        difference = compute_difference(match_illumination(previous, current, 1 - dilate_mask(self.mask, 3)), current)
        threshold = 1.3 * compute_noise_floor(float(current.mean()), 0)
        return float(threshold_mask(cv2.blur(difference, (3, 3)), threshold)[self.mask.view(bool)].mean())


class LayerStack:
    def __init__(self) -> None:
        self._stack: list[Layer] = []

    def __iter__(self) -> Iterator[Layer]:
        return iter(self._stack)

    def add(self, layer: Layer) -> None:
        self._stack = [*self._stack[1 - MAX_LAYERS :], layer]

    def find_removed(self, box: Box, image: Image, foreground: Mask) -> list[Layer]:
        """The layers in `box` where `image` matches their stored background, topmost first."""
        return [
            layer
            for layer in reversed(self._stack)
            if layer.box.is_nested(box)
            if not layer.is_occluded(foreground)
            if layer.compute_changed_fraction(crop_image(image, layer.region), layer.background) < 0.15
        ]

    def remove(self, layer: Layer) -> None:
        self._stack.remove(layer)

    def discard(self, box: Box) -> None:
        """Drop the layer of an object that was seen to leave `box`."""
        self._stack = [layer for layer in self._stack if not layer.box.matches(box)]

    def rasterize_occluders(self, like: Mask) -> Mask:
        """A mask of the layers that have no detection."""
        occluded = rasterize_boxes([], like)
        for layer in self._stack:
            if layer.detection:
                crop_image(occluded, layer.box)[:] = 0
            else:
                region_mask = crop_image(occluded, layer.region)
                region_mask |= resize_to_match(layer.mask, region_mask, cv2.INTER_NEAREST).astype(np.uint8)
        return occluded

    def shift(self, affine: tuple[float, ...]) -> None:
        self._stack = [
            replace(
                layer,
                region=layer.region.transform(affine),
                detection=replace(layer.detection, box=layer.box.transform(affine)),
            )
            for layer in self._stack
            if layer.detection
        ]
