"""Localizes an enrolled object in a single image, without a change to indicate its position."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice

import cv2
import numpy as np
from scipy import ndimage

from memory.geometry import Box
from memory.observations import AppearanceDescriptor
from processors.media.images import resize_image
from processors.media.packets import Image
from processors.recognition.arrays import Mask, Vectors
from processors.recognition.augmentation import paste_sprite, randomize_pose
from processors.recognition.classifier import build_feature_row, compute_log_odds
from processors.recognition.dino import PATCH_PX
from processors.recognition.embedder import Embedder
from processors.recognition.segmentation import crop_mask, refine_mask

SEARCH_SIDES_PX = (1792, 672)
"""The image's longer side at each scale. The first finds objects of 30 to 110 px at 720p, the second up to 300."""
TILE_PX = 16 * PATCH_PX
"""The side of the tiles that are embedded."""
SYNTHETIC_TILE_COUNT = 6
"""The number of tiles on which the object is pasted twice, to fit the discriminant."""
SYNTHETIC_SIZES_PX = (50, 126)
BLUR_SCALE = 1.4
"""A pasted object is downscaled and upscaled by this factor, to match the sharpness of the image."""
MAX_PEAKS = 5
"""The number of response peaks that are segmented and classified."""
MIN_PEAK_RESPONSE = 0.4
"""Weaker peaks are skipped. The response averages 0 for background patches and 1 for the object's."""
MASK_THRESHOLDS = (0.55, 0.35)
"""Fractions of the peak response at which masks are extracted. Thin, pale parts appear only at the lower one."""
WEAK_RESPONSE_PENALTY = 2.5
"""The log-odds subtracted at a peak response of 0. The maximum over many positions inflates the classifier's score."""
MIN_LOG_ODDS = -1.0
"""Of an accepted candidate. False positives above it are nearly always other objects of the same class."""


@dataclass(frozen=True, slots=True)
class LocalizedObject:
    box: Box
    descriptor: AppearanceDescriptor
    log_odds: float
    """That this is the enrolled object."""


class ObjectLocalizer:
    """Searches one image for any number of objects. `checkpoint` is called frequently, and may raise to cancel."""

    def __init__(self, image: Image, embedder: Embedder, checkpoint: Callable[[], None] = lambda: None) -> None:
        self._scales = [_ScaleSearch(image, embedder, side, checkpoint) for side in SEARCH_SIDES_PX]

    def find(self, cutouts: Sequence[Image], classifier: Vectors) -> LocalizedObject | None:
        for scale_search in self._scales:
            if candidates := [
                candidate
                for candidate in scale_search.iter_candidates(cutouts, classifier)
                if candidate.log_odds >= MIN_LOG_ODDS
            ]:
                return max(candidates, key=lambda candidate: candidate.log_odds)
        return None


class _ScaleSearch:
    def __init__(self, image: Image, embedder: Embedder, side: int, checkpoint: Callable[[], None]) -> None:
        self._image, self._embedder, self._checkpoint = image, embedder, checkpoint
        self._scale = side / max(image.shape[:2])

    @cached_property
    def _scaled_image(self) -> Image:
        """The image at this scale, padded to whole tiles."""
        scaled = resize_image(self._image, self._scale)
        return np.pad(scaled, [(0, -side % TILE_PX) for side in scaled.shape[:2]] + [(0, 0)], "edge")

    @cached_property
    def _patch_embeddings(self) -> Vectors:
        """Every patch of the image, in rows and columns."""
        tops, lefts = (range(0, side, TILE_PX) for side in self._scaled_image.shape[:2])
        return np.vstack([np.hstack([self._embed_tile(self._crop_tile(top, left)) for left in lefts]) for top in tops])

    @cached_property
    def _covariance(self) -> Vectors:
        return np.asarray(
            np.cov(self._patch_embeddings.reshape(-1, self._patch_embeddings.shape[2]).T, dtype=np.float32)
        )

    def iter_candidates(self, cutouts: Sequence[Image], classifier: Vectors) -> Iterator[LocalizedObject]:
        weights = self._fit_discriminant(cutouts)
        response = ndimage.gaussian_filter(compute_log_odds(weights, self._patch_embeddings), 0.7)
        for _ in range(MAX_PEAKS):
            row, column = map(int, np.unravel_index(response.argmax(), response.shape))
            yield from self._evaluate_peak(row, column, weights, classifier)
            response[max(row - 6, 0) : row + 7, max(column - 6, 0) : column + 7] = -1

    def _crop_tile(self, top: int, left: int) -> Image:
        return self._scaled_image[top : top + TILE_PX, left : left + TILE_PX].copy()

    def _embed_tile(self, tile: Image) -> Vectors:
        self._checkpoint()
        return self._embedder.dino.embed_patches(tile)

    def _fit_discriminant(self, cutouts: Sequence[Image]) -> Vectors:
        """A linear discriminant (weights, then bias) that averages 0 on background patches and 1 on the object's.

        Only the image's mean and covariance are used, so the object itself may be present in it.
        """
        random, object_embeddings = np.random.default_rng(0), []
        for cutout in islice(cycle(cutouts), SYNTHETIC_TILE_COUNT):
            tile = self._crop_tile(*(random.integers(side - TILE_PX + 1) for side in self._scaled_image.shape[:2]))
            opacity = np.zeros_like(tile)
            for corner in (0.27, 0.73):
                sprite = resize_image(
                    randomize_pose(cutout, random.uniform(*SYNTHETIC_SIZES_PX) / BLUR_SCALE, random), BLUR_SCALE
                )
                paste_sprite(tile, sprite, corner * TILE_PX, corner * TILE_PX)
                paste_sprite(opacity, sprite[..., [3, 3, 3, 3]], corner * TILE_PX, corner * TILE_PX)
            fraction = resize_image(opacity[..., 0], 1 / PATCH_PX)
            object_embeddings.append(self._embed_tile(tile)[fraction >= fraction.max() / 2].mean(0))
        mean, covariance = self._patch_embeddings.mean((0, 1)), self._covariance
        mean_difference = np.mean(object_embeddings, 0) - mean
        direction = np.linalg.solve(
            covariance + np.eye(len(covariance)) * covariance.diagonal().mean(), mean_difference
        )
        return np.asarray(np.append(direction, -direction @ mean) / (direction @ mean_difference), np.float32)

    def _evaluate_peak(self, row: int, column: int, weights: Vectors, classifier: Vectors) -> Iterator[LocalizedObject]:
        center = (np.array([row, column]) + 0.5) * PATCH_PX
        top, left = (center - TILE_PX / 2).clip(0, np.subtract(self._scaled_image.shape[:2], TILE_PX)).astype(int)
        tile = self._crop_tile(top, left)
        response = cv2.resize(
            compute_log_odds(weights, self._embed_tile(tile)), tile.shape[:2], interpolation=cv2.INTER_CUBIC
        )
        if (peak := float(response.max())) < MIN_PEAK_RESPONSE:
            return
        for level in MASK_THRESHOLDS:
            labels, _ = ndimage.label(response >= peak * level)
            box, mask = self._to_image_coordinates(
                refine_mask(tile, labels == labels.flat[response.argmax()]), top, left
            )
            descriptor = self._embedder.compute_descriptor(self._image, box, mask)
            log_odds = float(compute_log_odds(classifier, build_feature_row(descriptor)))
            yield LocalizedObject(box, descriptor, log_odds - WEAK_RESPONSE_PENALTY * max(1 - peak, 0))

    def _to_image_coordinates(self, mask: Mask, top: int, left: int) -> tuple[Box, Mask]:
        """Convert a tile's mask to a box of the image and the mask within that box."""
        height, width = self._image.shape[:2]
        inverse_transform = np.array([[1, 0, left], [0, 1, top]]) / self._scale
        fraction = cv2.warpAffine(mask * np.uint8(255), inverse_transform, (width, height))
        return crop_mask(fraction >= fraction.max() / 2)
