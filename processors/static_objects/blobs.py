"""Connected components of a change mask, as regions to evaluate and as object proposals."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from memory.geometry import Box
from processors.config import BACKGROUND
from processors.imaging.masks import (
    Mask,
    close_mask,
    compute_bounding_box,
    dilate_mask,
    erode_mask,
    estimate_quantile,
    threshold_mask,
)
from processors.static_objects.window import ComparisonWindow

MAX_BLOBS_PER_MASK = 4


def find_components(mask: Mask) -> Iterator[Mask]:
    """Each connected component of at least `BACKGROUND.min_pixels`, largest first."""
    count, labels = cv2.connectedComponents(mask, ltype=cv2.CV_16U)
    areas = np.bincount(labels[mask.view(bool)], minlength=count)
    for index in np.argsort(-areas, kind="stable").tolist():
        if areas[index] < BACKGROUND.min_pixels:
            return
        yield (labels == index).view(np.uint8)


def propose_blobs(window: ComparisonWindow, region: Mask, selections: Sequence[Mask]) -> Iterator[Box]:
    """Boxes of the changed pixels that touch `region`, apart from shadows, and within each of `selections`."""
    region_pixels = (window.changed & region).view(bool)
    if not region_pixels.any():
        return
    strength, static_mask = estimate_quantile(window.distance[region_pixels], 0.9), 1 - window.moving
    masks = (
        close_mask(window.changed & threshold_mask(window.distance, strength / 4) & static_mask, 2),
        close_mask(dilate_mask(erode_mask(window.changed_surface & static_mask, 1), 1), 3),
        dilate_mask(
            erode_mask(close_mask(window.changed & threshold_mask(window.distance, strength / 2) & static_mask, 2), 2),
            2,
        ),
        *(
            close_mask(dilate_mask(erode_mask(window.changed_surface & static_mask & selection, 2), 2), 4)
            for selection in selections
        ),
    )
    for mask in masks:
        touching = (blob for blob in find_components(mask) if (blob & region).any())
        for blob, _ in zip(touching, range(MAX_BLOBS_PER_MASK), strict=False):
            yield compute_bounding_box(blob, window.box)
