"""Whether a box shows the same object in two images of one camera view."""

from functools import lru_cache

import cv2

from memory.geometry import Box
from memory.observations import Presence
from processors.config import EVIDENCE
from processors.imaging.masks import compute_fill_fraction, dilate_mask, rasterize_boxes, resize_to_match, to_local_box
from processors.imaging.photometry import RegionContrast, compute_correlation, is_same_content, match_illumination
from processors.media.images import crop_image, from_jpeg, limit_longest_side

MARGIN = 0.25
"""The context around a box, relative to its longer side. It is also the largest nudge."""
WINDOW_PX = 96

_decode_jpeg = lru_cache(maxsize=2)(from_jpeg)


def check_presence(reference_jpeg: bytes, jpeg: bytes, box: Box) -> Presence:
    """What has become, in `jpeg`, of the object that `reference_jpeg` shows in `box`. Their sizes may differ."""
    images = _decode_jpeg(reference_jpeg), _decode_jpeg(jpeg)
    window = box.expand(MARGIN * max(box.width, box.height))
    crops, local_box = [crop_image(image, window) for image in images], to_local_box(box, window)
    like = limit_longest_side(min(crops, key=lambda crop: crop.size), WINDOW_PX)
    before, after = (resize_to_match(crop, like, cv2.INTER_AREA) for crop in crops)
    inside = dilate_mask(rasterize_boxes([local_box], like), 1)
    contrast = RegionContrast(match_illumination(before, after, 1 - inside), after, inside)
    if compute_fill_fraction(contrast.mask, local_box) < EVIDENCE.max_identical_fill:
        return Presence.IDENTICAL
    template = crop_image(before, local_box.expand(MARGIN / 4))
    if compute_correlation(after, template) >= EVIDENCE.min_present_correlation or is_same_content(*images, box):
        return Presence.PRESENT
    if abs(contrast.arrival_score) < EVIDENCE.reliable_arrival_score:
        return Presence.REPLACED
    return Presence.COVERED if contrast.arrival_score > 0 else Presence.REMOVED
