"""Foreground segmentation. A cutout is a BGRA image whose alpha channel is the mask."""

from typing import Any

import cv2
import numpy as np
import numpy.typing as npt
from scipy import ndimage

from memory.geometry import Box
from processors.media.images import limit_longest_side, resize_image
from processors.media.packets import Image
from processors.recognition.arrays import Mask, Vectors, expand_window, find_mask_window, normalize_vectors
from processors.recognition.dino import PATCH_PX, Dino

WORKING_PX = 448
"""The longer side of a photo or a cutout, which exceeds the object's resolution in any camera frame."""
GRID, BOX_GRID = 28, 18
"""The number of patches along the longer side of a photo, and of a box with its margin."""
BLANK_LEVELS = 16
"""A photo whose range of levels is no larger than this is blank."""
FEATURELESS_LEVELS, FEATURELESS_GRID = 15, 32
"""The residual below which a box holds no object, and its grid size. Most walls are below 13, objects above 20."""
PLAIN_LEVELS = 30
"""A border whose colors are mostly this close to their median is a plain surface, even if unevenly lit."""
PLAIN_QUANTILE, CLUTTERED_QUANTILE = 0.9, 0.95
"""The quantile of a patch's similarities to the border. The maximum is unsuitable: the subject may touch the border."""
MIN_SALIENCY_RATIO = 0.72
"""In clutter, the minimum saliency relative to the most salient patches. A higher value loses thin parts."""
MIN_CORE_SIMILARITY, MIN_CORE_SALIENCY_RATIO = 0.5, 0.86
"""A patch belongs to a neighboring object if both its similarity to the subject's core and its saliency relative to
that core are below these values.
"""
MIN_COMPONENT_FRACTION = 0.01
"""Connected components under this fraction of the mask are discarded."""
CENTER_PRIOR_SIGMA = 0.3
"""Of the Gaussian prior on the subject's position, as a fraction of the image."""


def extract_subject(photo: Image, dino: Dino) -> Image | None:
    """A cutout of the subject of `photo`, or None if nothing is salient.

    An existing alpha channel is used as the mask.
    """
    pixels = np.ascontiguousarray(photo[..., :3])
    if photo.shape[2] == 4 and (photo[..., 3] < 128).mean() > 0.05:
        mask = photo[..., 3] >= 128
    elif np.ptp(pixels, axis=(0, 1)).max() > BLANK_LEVELS:
        mask = refine_mask(pixels, _find_salient_region(pixels, dino, GRID))
    else:
        return None
    return apply_mask(pixels, mask) if mask.any() else None


def is_featureless(image: Image, box: Box) -> bool:
    """Whether `box` and a margin around it show only a smooth gradient, such as a lit wall."""
    rows, columns = box.expand(min(box.width, box.height) / 8).to_slices(image.shape[1], image.shape[0])
    samples = cv2.resize(image[rows, columns], (FEATURELESS_GRID, FEATURELESS_GRID), interpolation=cv2.INTER_AREA)
    colors = samples.reshape(-1, 3).astype(np.float64)
    y, x = np.indices(samples.shape[:2]).reshape(2, -1) / FEATURELESS_GRID
    basis = np.stack([np.ones_like(x), x, y, x * y, x * x, y * y], axis=1)
    residuals = colors - basis @ np.linalg.lstsq(basis, colors, rcond=None)[0]
    return bool(np.percentile(np.abs(residuals).max(axis=1), 98) < FEATURELESS_LEVELS)


def segment_box(image: Image, box: Box, dino: Dino) -> Mask:
    """The mask of the object in the approximate `box`, or of the whole box if nothing is salient."""
    rows, columns = box.to_slices(image.shape[1], image.shape[0])
    object_mask = np.zeros(image.shape[:2], bool)
    object_mask[rows, columns] = True
    context = expand_window((rows, columns), max(object_mask[rows, columns].shape) // 4 + 2)
    scale = BOX_GRID * PATCH_PX / max(object_mask[context].shape)
    pixels, within = (
        resize_image(image[context], scale),
        resize_image(object_mask[context] * np.uint8(255), scale) > 127,
    )
    mask = refine_mask(pixels, _find_salient_region(pixels, dino, BOX_GRID) & within)
    found = object_mask[context] & (
        cv2.resize(mask * np.uint8(255), object_mask[context].shape[::-1], interpolation=cv2.INTER_AREA) > 127
    )
    if found.sum() > object_mask.sum() / 20:
        object_mask[context] = found
    return object_mask


def crop_mask(object_mask: Mask) -> tuple[Box, Mask]:
    """The bounding box of a full-image mask, and the mask within that box."""
    height, width = object_mask.shape
    rows, columns = find_mask_window(object_mask)
    return Box(columns.start / width, rows.start / height, columns.stop / width, rows.stop / height), object_mask[
        rows, columns
    ]


def apply_mask(pixels: Image, mask: Mask) -> Image:
    """A cutout of `pixels`, cropped to `mask`."""
    window = find_mask_window(mask)
    cutout: Image = np.dstack([pixels[window], mask[window] * np.uint8(255)])
    return limit_longest_side(cutout, WORKING_PX)


def refine_mask(pixels: Image, coarse_mask: Mask) -> Mask:
    """Refine `coarse_mask`, which must be accurate to about a twelfth of its size, to the object's edges."""
    if not coarse_mask.any() or coarse_mask.all():
        return coarse_mask
    radius = max(round(np.sqrt(coarse_mask.sum()) / 6), 2)
    window = expand_window(find_mask_window(coarse_mask), 4 * radius)
    refined = np.zeros_like(coarse_mask)
    refined[window] = _run_grabcut(pixels[window], coarse_mask[window], radius)
    # GrabCut can erase an object that has its background's colors.
    return refined if refined.sum() > coarse_mask.sum() / 4 else coarse_mask


def _run_grabcut(pixels: Image, coarse_mask: Mask, radius: int) -> Mask:
    labels = np.where(ndimage.distance_transform_edt(~coarse_mask) > radius, cv2.GC_BGD, cv2.GC_PR_BGD).astype(np.uint8)
    # GrabCut retains initial foreground, so colors that are common in the background are not marked as foreground.
    # The noise widens the color model of a uniform background, so that it includes JPEG artifacts.
    pixels = (pixels + np.random.default_rng(0).normal(0, 3, pixels.shape)).clip(0, 255).astype(np.uint8)
    bins = (pixels // 16).astype(np.intp) @ (256, 16, 1)
    inside, outside = (
        np.bincount(bins[selection], minlength=4096) / selection.sum() for selection in (coarse_mask, ~coarse_mask)
    )
    labels[coarse_mask & (2 * inside >= outside)[bins]] = cv2.GC_PR_FGD
    cv2.setRNGSeed(0)
    cv2.grabCut(pixels, labels, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 3, cv2.GC_INIT_WITH_MASK)
    components, _ = ndimage.label(labels == cv2.GC_PR_FGD)
    areas = np.bincount(components.ravel())
    refined: Mask = (components > 0) & (areas[components] > MIN_COMPONENT_FRACTION * areas[1:].sum())
    return refined


def _find_salient_region(pixels: Image, dino: Dino, grid: int) -> Mask:
    """The largest connected region near the center whose patches are dissimilar to the image's border."""
    height, width = pixels.shape[:2]
    rows, columns = (max(round(grid * side / max(height, width)), 4) for side in (height, width))
    patches = dino.embed_patches(np.asarray(cv2.resize(pixels, (columns * PATCH_PX, rows * PATCH_PX)), np.uint8))
    border_distance = np.abs(_get_border(pixels) - np.median(_get_border(pixels), axis=0)).max(1)
    is_plain = np.quantile(border_distance, 0.7) < PLAIN_LEVELS
    saliency = 1 - np.quantile(
        patches @ _get_border(patches).T, PLAIN_QUANTILE if is_plain else CLUTTERED_QUANTILE, axis=2
    )
    levels = _upsample_scores(saliency, pixels)
    is_salient = levels > cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0]
    if not is_plain:
        weighted_saliency = saliency * _compute_center_prior(rows, columns) ** 2
        core = weighted_saliency >= np.quantile(weighted_saliency, 0.96)
        is_similar = (
            _upsample_scores(patches @ normalize_vectors(patches[core].mean(0)), pixels) > 255 * MIN_CORE_SIMILARITY
        )
        is_salient &= levels > MIN_SALIENCY_RATIO * np.quantile(levels, 0.99)
        is_salient &= is_similar | (levels > 255 * MIN_CORE_SALIENCY_RATIO * np.median(saliency[core]))
    labels, count = ndimage.label(is_salient)
    weights = ndimage.sum_labels(levels * _compute_center_prior(height, width), labels, range(1, max(count, 1) + 1))
    subject: Mask = labels == 1 + np.argmax(weights)
    return subject


def _upsample_scores(scores: Vectors, like: Image) -> Image:
    """Convert per-patch scores from 0 to 1 to per-pixel levels from 0 to 255."""
    levels = (scores.clip(0, 1) * 255).astype(np.uint8)
    return np.asarray(cv2.resize(levels, like.shape[1::-1], interpolation=cv2.INTER_CUBIC), np.uint8)


def _compute_center_prior(rows: int, columns: int) -> Vectors:
    y, x = np.ogrid[-0.5 : 0.5 : rows * 1j, -0.5 : 0.5 : columns * 1j]
    return np.asarray(np.exp(-(x**2 + y**2) / (2 * CENTER_PRIOR_SIGMA**2)), np.float32)


def _get_border(grid: npt.NDArray[Any]) -> npt.NDArray[Any]:
    return np.concatenate([grid[0], grid[-1], grid[1:-1, 0], grid[1:-1, -1]])
