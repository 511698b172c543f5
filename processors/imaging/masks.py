"""Binary masks and their bounding boxes."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

import cv2
import numpy as np
import numpy.typing as npt

from memory.geometry import Box
from processors.media.images import crop_image
from processors.media.packets import Image

Mask = npt.NDArray[np.uint8]
Polygon = Sequence[tuple[float, float]]
"""Vertices from 0 to 1."""


def compute_fill_fraction(mask: Mask, box: Box) -> float:
    """The fraction of `box` that `mask` fills."""
    inside = crop_image(mask, box)
    return cv2.countNonZero(inside) / inside.size


def estimate_quantile(values: npt.NDArray[Any], fraction: float) -> Any:
    """Along the first axis, from a few hundred samples. `np.quantile` spends far longer on input validation."""
    sample = np.sort(values[:: len(values) // 512 * 2 + 1], axis=0, kind="stable")
    return sample[min(int(fraction * len(sample)), len(sample) - 1)].tolist()


def rasterize_boxes(boxes: Iterable[Box], like: npt.NDArray[Any]) -> Mask:
    mask = np.zeros(like.shape[:2], np.uint8)
    for box in boxes:
        crop_image(mask, box)[:] = 1
    return mask


def rasterize_polygons(polygons: Iterable[Polygon], like: npt.NDArray[Any]) -> Mask:
    mask = np.zeros(like.shape[:2], np.uint8)
    for polygon in polygons:
        cv2.fillPoly(mask, [np.round(np.array(polygon) * like.shape[1::-1]).astype(np.int32)], (1,))
    return mask


def compute_bounding_box(mask: Mask, within: Box = Box(0, 0, 1, 1)) -> Box:
    """The box around a mask that itself spans the box `within`."""
    x, y, width, height = cv2.boundingRect(mask)
    return to_parent_box(
        Box(x / mask.shape[1], y / mask.shape[0], (x + width) / mask.shape[1], (y + height) / mask.shape[0]), within
    )


def to_parent_box(box: Box, within: Box) -> Box:
    """Convert `box` from the coordinates of the crop `within` to those of the full image."""
    left, right = (within.left + x * within.width for x in (box.left, box.right))
    top, bottom = (within.top + y * within.height for y in (box.top, box.bottom))
    return Box(left, top, right, bottom)


def to_local_box(box: Box, within: Box) -> Box:
    """The inverse of `to_parent_box`, clipped to the crop."""
    origins, lengths = (within.left, within.top) * 2, (within.width, within.height) * 2
    rows = zip(box, origins, lengths, strict=True)
    return Box(*(min(max((value - origin) / length, 0), 1) for value, origin, length in rows))


def threshold_mask(values: npt.NDArray[Any], threshold: float | npt.NDArray[Any]) -> Mask:
    return cast(Mask, np.greater(values, threshold).view(np.uint8))


def dilate_mask(mask: Mask, pixels: int) -> Mask:
    return cast(Mask, cv2.dilate(mask, np.ones((2 * pixels + 1,) * 2, np.uint8)))


def erode_mask(mask: Mask, pixels: int) -> Mask:
    return cast(Mask, cv2.erode(mask, np.ones((2 * pixels + 1,) * 2, np.uint8)))


def close_mask(mask: Mask, pixels: int) -> Mask:
    """Morphological closing, which bridges gaps of up to twice `pixels`."""
    return erode_mask(dilate_mask(mask, pixels), pixels)


def resize_to_match(
    image: npt.NDArray[Any], like: npt.NDArray[Any], method: int = cv2.INTER_LINEAR
) -> npt.NDArray[Any]:
    return cv2.resize(image, (like.shape[1], like.shape[0]), interpolation=method)


def compute_difference(first: Image, second: Image) -> Image:
    """The per-pixel maximum of the brightness difference and the differences of the color channels.

    A color difference is limited to that of the pixel's neighborhood, which suppresses noise and color fringes.
    """
    blurred_difference = cv2.absdiff(cv2.blur(first, (5, 5)), cv2.blur(second, (5, 5)))
    blue, green, red = cv2.split(cv2.min(cv2.absdiff(first, second), blurred_difference))
    brightness = cv2.absdiff(cv2.cvtColor(first, cv2.COLOR_BGR2GRAY), cv2.cvtColor(second, cv2.COLOR_BGR2GRAY))
    return cast(Image, cv2.max(cv2.max(blue, green), cv2.max(red, brightness)))
