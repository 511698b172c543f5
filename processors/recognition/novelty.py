"""Segments an object that a person has just lifted into view."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy import ndimage

from processors.imaging.photometry import detect_skin
from processors.media.images import limit_longest_side
from processors.media.packets import Image
from processors.recognition.arrays import Mask
from processors.recognition.dino import PATCH_PX, Dino
from processors.recognition.segmentation import apply_mask, crop_mask, segment_box

PATCH_COUNT = 900
"""The number of patches into which each image is divided."""
MIN_NOVELTY = 0.3
"""The minimum cosine distance of a novel patch from every earlier patch. Clothing that only moved is closer."""
MIN_PEAK_NOVELTY = 0.45
"""The minimum peak distance within an object. A turned head or a new fold stays below it."""
CORE_NOVELTY_RATIO = 0.55
"""As a fraction of the peak distance. Patches around an object are novel too, but less so."""
MAX_SKIN_HUE_DEGREES = 32
"""Brass has the chroma of skin, but a hue yellower than this."""
MIN_PATCHES = 3
MAX_AREA = 0.25
"""As a fraction of the image. A larger region is another person."""


def extract_novel_object(current: Image, earlier: Sequence[Image], dino: Dino) -> Image | None:
    """A cutout of the non-skin region of `current` that is absent from the `earlier` images of the same person.

    `earlier` is ordered oldest first. If nothing is novel, its latest images are excluded one by one, since they may
    already show the object.
    """
    scale = np.sqrt(PATCH_COUNT / (current.shape[0] * current.shape[1]))
    size = [max(round(side * scale), 1) * PATCH_PX for side in current.shape[1::-1]]
    patches, *before = (
        dino.embed_patches(np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8))
        for image in (current, *earlier)
    )
    novelties = np.minimum.accumulate([1 - (patches @ item.reshape(-1, item.shape[2]).T).max(2) for item in before])
    pixels = limit_longest_side(current, 2 * max(size))
    hand = _segment_hand(pixels)
    for novelty in novelties[::-1]:
        novelty_map = np.asarray(cv2.resize(novelty, pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC))
        labels, count = ndimage.label(ndimage.binary_opening((novelty_map > MIN_NOVELTY) & ~hand, iterations=2))
        if not count:
            continue
        coarse_mask = labels == 1 + np.argmax(
            ndimage.sum_labels(novelty_map - MIN_NOVELTY, labels, range(1, count + 1))
        )
        if (
            MIN_PATCHES / PATCH_COUNT <= coarse_mask.mean() <= MAX_AREA
            and novelty_map[coarse_mask].max() >= MIN_PEAK_NOVELTY
        ):
            core = coarse_mask & (novelty_map > CORE_NOVELTY_RATIO * novelty_map[coarse_mask].max())
            mask = segment_box(pixels, crop_mask(core)[0], dino)
            # A copper key has the color of skin, but a hand extends beyond the object.
            mask &= ~ndimage.binary_propagation(hand & ~coarse_mask, mask=hand)
            if mask.any():
                return apply_mask(pixels, mask)
    return None


def _segment_hand(pixels: Image) -> Mask:
    hue = cv2.cvtColor(pixels, cv2.COLOR_BGR2HSV)[..., 0] * 2.0
    hand: Mask = ndimage.binary_opening(
        (detect_skin(pixels) > 0) & ~((hue > MAX_SKIN_HUE_DEGREES) & (hue < 180)), iterations=3
    )
    return hand
