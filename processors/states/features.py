"""A region's crop with its exposure normalized, and the DINOv2 features of that crop."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import numpy.typing as npt

from memory.geometry import Box
from processors.media.images import crop_image, limit_longest_side
from processors.media.packets import Image
from processors.recognition.dino import EMBEDDING_SIZE, PATCH_PX, Dino

GRID_SIZE = 8
"""Patches along each side of the crop."""
SIGNATURE_SIZE = 16
"""Cells along each side of the thumbnail that detects change. Averaging over a cell removes sensor noise."""
TARGET_LUMINANCE = 115.0
MAX_GAIN = 8.0
MAX_REGION_AREA = 0.75
"""A larger region leaves too little of the picture to measure the lighting by."""
FRAME_SIDE_PX = 480

Floats = npt.NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class RegionSample:
    time: float
    frame: Image
    """The whole picture, at most `FRAME_SIDE_PX` on its longer side."""
    crop: Image
    """Scaled by the gain that brings the rest of the picture to `TARGET_LUMINANCE`, which cancels dimming."""
    luminance: float
    """The mean of the region before that gain."""

    @cached_property
    def signature(self) -> Floats:
        return np.asarray(cv2.resize(self.crop, (SIGNATURE_SIZE,) * 2, interpolation=cv2.INTER_AREA), np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class RegionFeatures:
    patches: Floats
    """A unit vector for each cell of a `GRID_SIZE` grid."""
    luminance: float


def encode_features(features: Sequence[RegionFeatures]) -> bytes:
    return np.array([np.append(item.patches, item.luminance) for item in features], "<f2").tobytes()


def decode_features(data: bytes) -> list[RegionFeatures]:
    rows = np.frombuffer(data, "<f2").astype(np.float32).reshape(-1, GRID_SIZE * GRID_SIZE * EMBEDDING_SIZE + 1)
    return [RegionFeatures(row[:-1].reshape(GRID_SIZE, GRID_SIZE, EMBEDDING_SIZE), float(row[-1])) for row in rows]


def sample_region(image: Image, box: Box, timestamp: float) -> RegionSample:
    frame = limit_longest_side(image, FRAME_SIDE_PX)
    crop = cv2.resize(crop_image(image, box), (GRID_SIZE * PATCH_PX,) * 2, interpolation=cv2.INTER_AREA)
    luminance, gain = _compute_luminance(np.asarray(crop, np.uint8)), 1.0
    if box.area <= MAX_REGION_AREA:
        surrounding_luminance = (_compute_luminance(frame) - luminance * box.area) / (1 - box.area)
        gain = TARGET_LUMINANCE / max(surrounding_luminance, TARGET_LUMINANCE / MAX_GAIN)
    return RegionSample(timestamp, frame, np.asarray(cv2.convertScaleAbs(crop, alpha=gain), np.uint8), luminance)


def extract_features(dino: Dino, sample: RegionSample) -> RegionFeatures:
    return RegionFeatures(dino.embed_patches(sample.crop), sample.luminance)


def _compute_luminance(image: Image) -> float:
    return float(np.mean(cv2.mean(image)[:3]))
