"""Connected regions of an image: those of one color, and those that differ from another image."""

from typing import Literal, cast

import cv2
import numpy as np
import numpy.typing as npt

from memory.geometry import Box
from processors.media.images import limit_width
from processors.media.packets import Image

Mask = npt.NDArray[np.bool_]
Color = Literal["red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "white", "grey", "black"]

WORKING_WIDTH_PX = 320
"""A 30 px object at 720p is still 7 px wide at this width, and sensor noise is averaged out."""

MIN_COMPONENT_PX = 16
"""At the working width. Smaller regions are compression artifacts along edges."""

CHANGE_THRESHOLD = 30
"""Out of 255, in any channel: above compression noise and soft shadows."""

HSV_RANGES: dict[Color, tuple[tuple[int, int], tuple[int, int], tuple[int, int]]] = {
    # Hue in degrees, then saturation and value of 255.
    "red": ((-18, 14), (120, 255), (70, 255)),
    "orange": ((14, 42), (130, 255), (160, 255)),
    "yellow": ((42, 72), (100, 255), (120, 255)),
    "green": ((72, 170), (70, 255), (50, 255)),
    "blue": ((170, 260), (80, 255), (50, 255)),
    "purple": ((260, 310), (70, 255), (50, 255)),
    "pink": ((310, 355), (45, 170), (160, 255)),
    "brown": ((10, 45), (90, 255), (40, 160)),
    "white": ((0, 360), (0, 35), (205, 255)),
    "grey": ((0, 360), (0, 35), (70, 190)),
    "black": ((0, 360), (0, 255), (0, 42)),
}


def compute_color_mask(image: Image, color: Color, tolerance: int = 0) -> Mask:
    """Return the mask of `color` at the working width. `tolerance` widens each HSV bound by that many levels."""
    hue, saturation, value = cv2.split(cv2.cvtColor(limit_width(image, WORKING_WIDTH_PX), cv2.COLOR_BGR2HSV))
    (first, last), *bounds = HSV_RANGES[color]
    mask = (hue.astype(np.int16) * 2 - first + tolerance // 2) % 360 <= last - first + tolerance
    for channel, (low, high) in zip((saturation, value), bounds, strict=True):
        mask &= (channel >= max(low - tolerance, 0)) & (channel <= min(high + tolerance, 255))
    return mask


def compute_change_mask(before: Image, after: Image) -> Mask:
    """Return the mask of differences at the working width, after compensating for global brightness."""
    first = limit_width(before, WORKING_WIDTH_PX)
    second = cv2.resize(after, first.shape[1::-1], interpolation=cv2.INTER_AREA)
    old, new = (cv2.blur(image, (3, 3)).astype(np.float32) + 1 for image in (first, second))
    # Lighting and auto-exposure stay within a factor of two. A larger ratio means that the content has changed.
    gain = np.clip(np.median(old[::4, ::4].sum(2) / new[::4, ::4].sum(2)), 0.5, 2)
    return cast(Mask, np.abs(new * gain - old).max(2) > CHANGE_THRESHOLD)


def find_component_boxes(mask: Mask) -> list[Box]:
    """Return the boxes of the mask's connected components, largest first."""
    return [box for _, box in sorted(find_components(mask), reverse=True)]


def find_components(mask: Mask) -> list[tuple[int, Box]]:
    """Return the pixel count and box of each connected component of at least `MIN_COMPONENT_PX`."""
    opened = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    statistics = np.asarray(cv2.connectedComponentsWithStats(opened)[2])[1:].tolist()
    rows, columns = mask.shape
    return [
        (area, Box(left / columns, top / rows, (left + width) / columns, (top + height) / rows))
        for left, top, width, height, area in statistics
        if area >= MIN_COMPONENT_PX
    ]
