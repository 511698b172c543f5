"""Augments a cutout to resemble a camera's view: scale, rotation, background, low light and compression."""

from collections.abc import Sequence

import cv2
import numpy as np

from processors.imaging.masks import dilate_mask
from processors.imaging.photometry import RegionContrast
from processors.media.images import from_jpeg, resize_image, to_jpeg
from processors.media.packets import Image
from processors.recognition.arrays import Mask, find_mask_window
from processors.recognition.descriptors import Appearance
from processors.recognition.synthetic_data import Random, draw_surface, generate_smooth_noise

SIZES_PX = (30, 110)
"""The longer side of an augmented object: from the smallest detectable size to where more detail has no effect."""
UNMASKED_PROBABILITY = 0.15
"""Of an example that keeps its background, as a detector's box does."""
EXACT_MASK_PROBABILITY = 0.15
"""Of a mask without halo or holes, as in good light."""
SHADOW_PROBABILITY, HALO_PROBABILITY = 0.3, 0.2
"""Of a cast shadow, and of a mask that includes a border of background."""
REAL_BACKGROUND_PROBABILITY = 0.6
"""Of using one of the user's backgrounds, if there are any, instead of a synthetic surface."""


def transform_cutout(cutout: Image, size: float, angle: float, vertical_scale: float = 1) -> Image:
    """Scale `cutout` to `size` pixels, foreshorten it, and rotate it by `angle` degrees in a square."""
    small = resize_image(cutout, size / max(cutout.shape[:2]))
    side = round(size * 1.5)
    rotation = cv2.getRotationMatrix2D((0, 0), angle, 1) * (1, vertical_scale, 1)
    rotation[:, 2] = side / 2 - rotation[:, :2] @ (small.shape[1] / 2, small.shape[0] / 2)
    return np.asarray(cv2.warpAffine(small, rotation, (side, side)), np.uint8)


def paste_sprite(image: Image, sprite: Image, x: float, y: float) -> None:
    """Alpha-blend `sprite` into `image`, centered at (`x`, `y`) and clipped to the image."""
    left, top = round(x - sprite.shape[1] / 2), round(y - sprite.shape[0] / 2)
    destination = image[max(top, 0) : max(top + sprite.shape[0], 0), max(left, 0) : max(left + sprite.shape[1], 0)]
    source = sprite[max(-top, 0) :, max(-left, 0) :][: destination.shape[0], : destination.shape[1]]
    opacity = source[..., 3:] / np.float32(255)
    destination[:] = source[..., :3] * opacity + destination * (1 - opacity)


def randomize_pose(cutout: Image, size: float, random: Random) -> Image:
    """Apply a random rotation, gamma and tint. A horizontal flip approximates the object's other side."""
    mirrored = cutout[:, ::-1] if random.random() < 0.5 else cutout
    sprite = transform_cutout(mirrored, size, random.uniform(0, 360), random.uniform(0.65, 1.1))
    colors = 255 * (sprite[..., :3] / np.float32(255)) ** random.uniform(0.85, 1.25)
    sprite[..., :3] = (colors * random.uniform(0.7, 1.1) * random.normal(1, 0.03, 3)).clip(0, 255)
    return sprite


def augment_cutout(cutout: Image, random: Random, backgrounds: Sequence[Image] = ()) -> Appearance:
    """Simulate the crop and the imperfect mask that change detection would produce for this object."""
    sprite = randomize_pose(cutout, _sample_size(random), random)
    side = len(sprite)
    use_real_background = backgrounds and random.random() < REAL_BACKGROUND_PROBABILITY
    before = (
        _sample_square_crop(backgrounds[int(random.integers(len(backgrounds)))], side, random)
        if use_real_background
        else draw_surface(random, side)
    )
    after = _add_shadow(before, sprite, random) if random.random() < SHADOW_PROBABILITY else before.copy()
    paste_sprite(after, sprite, side / 2, side / 2)
    gain, quality = random.uniform(0.55, 1.1), int(random.integers(60, 100))
    before, after = (
        from_jpeg(to_jpeg(np.asarray(cv2.convertScaleAbs(image, alpha=gain), np.uint8), quality=quality))
        for image in (before, after)
    )
    true_mask = sprite[..., 3] >= sprite[..., 3].max() / 2
    coarse_mask = dilate_mask(true_mask.view(np.uint8), 4)
    changed = RegionContrast(before, after, coarse_mask).mask > 0
    use_true_mask = changed.sum() < 0.4 * true_mask.sum() or random.random() < EXACT_MASK_PROBABILITY
    mask = true_mask if use_true_mask else changed
    return _crop_to_mask(
        after, dilate_mask(mask.view(np.uint8), 1) > 0 if random.random() < HALO_PROBABILITY else mask, random
    )


def _add_shadow(surface: Image, sprite: Image, random: Random) -> Image:
    """The surface with the object's shadow on it."""
    shadow = np.roll(sprite[..., 3], random.normal(0, len(sprite) / 35, 2).round().astype(int), (0, 1))
    depth = cv2.GaussianBlur(shadow, (0, 0), random.uniform(0.5, 2.5)) * random.uniform(0.2, 0.6) / 255
    return np.asarray(surface * (1 - depth[..., None]), np.uint8)


def sample_negative(image: Image, random: Random) -> Appearance:
    """A random irregular region of `image`, like a false change from a shadow or a shifted cushion."""
    side = round(_sample_size(random))
    y, x = np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    height = generate_smooth_noise(random, side, int(random.integers(3, 8))) / 3 - x**2 - y**2
    return _crop_to_mask(_sample_square_crop(image, side, random), height > np.quantile(height, 0.55), random)


def _sample_size(random: Random) -> float:
    return float(np.exp(random.uniform(*np.log(SIZES_PX))))


def _sample_square_crop(image: Image, side: int, random: Random) -> Image:
    """At a uniformly random position."""
    large = resize_image(image, side / min(image.shape[:2])) if min(image.shape[:2]) < side else image
    top, left = (random.integers(length - side + 1) for length in large.shape[:2])
    return large[top : top + side, left : left + side]


def _crop_to_mask(pixels: Image, mask: Mask, random: Random) -> Appearance:
    window = find_mask_window(mask)
    return pixels[window], None if random.random() < UNMASKED_PROBABILITY else mask[window]
