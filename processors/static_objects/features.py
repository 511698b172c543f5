"""The evidence that a box holds an object in one image and not in the other.

Arrivals and removals are symmetric. The *present* image is the one that would show the object: the frame for an
arrival, the background for a removal. The *absent* image is the other.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from memory.geometry import Box
from memory.labels import FURNITURE, MOVERS
from processors.config import EVIDENCE
from processors.detection.detections import Detection
from processors.imaging.masks import (
    Mask,
    compute_fill_fraction,
    dilate_mask,
    estimate_quantile,
    threshold_mask,
    to_local_box,
)
from processors.imaging.photometry import RegionContrast, compute_correlation, detect_skin
from processors.static_objects.color_models import Histogram, PersonColorModel, compute_histogram
from processors.static_objects.window import ComparisonWindow

Features = dict[str, float]


@dataclass(frozen=True, slots=True)
class ImageEvidence:
    """What is known of the background, or of the frame."""

    people: Mask
    detections: Sequence[Detection]
    """YOLO's, and the objects known to rest there."""


@dataclass(frozen=True, eq=False)
class PixelEvidence:
    """Photometric measurements of one box, which serve both directions."""

    contrast: RegionContrast
    crop_box: Box
    """The part of the window that `contrast` covers."""
    shared: Features
    skin_fractions: tuple[float, float]
    person_scores: tuple[float, float]
    """Each before and after."""

    def compute_histogram(self, *, is_arrival: bool) -> Histogram:
        """Of the changed pixels in the present image."""
        image = self.contrast.after if is_arrival else self.contrast.before
        return compute_histogram(image[self.contrast.mask.view(bool)])

    def get_features(self, *, is_arrival: bool) -> Features:
        direction = self.contrast.arrival_score if is_arrival else -self.contrast.arrival_score
        present_skin, absent_skin = self.skin_fractions[:: -1 if is_arrival else 1]
        present_color, absent_color = self.person_scores[:: -1 if is_arrival else 1]
        return self.shared | {
            "person_color": present_color,
            "person_color_other": absent_color,
            "outline": max(math.tanh(direction), 0),
            "outline_other": max(math.tanh(-2 * direction), 0),
            "skin": max(present_skin - absent_skin, 0),
        }


def measure_pixels(window: ComparisonWindow, person_colors: PersonColorModel, box: Box) -> PixelEvidence | None:
    """None if too little changed in `box` to measure."""
    height, width = window.changed.shape
    rows, columns = to_local_box(box, window.box).to_slices(width, height)
    ring_px = max(
        round(EVIDENCE.ring_fraction * math.sqrt((rows.stop - rows.start) * (columns.stop - columns.start))), 4
    )
    inside = np.zeros_like(window.changed)
    inside[rows, columns] = 1
    margin = ring_px + 6
    top, left = max(rows.start - margin, 0), max(columns.start - margin, 0)
    bottom, right = min(rows.stop + margin, height), min(columns.stop + margin, width)
    crop = np.s_[top:bottom, left:right]
    inside, changed, distance = inside[crop], window.changed[crop], window.distance[crop]
    if cv2.countNonZero(changed & inside) < cv2.countNonZero(inside) / 6:
        return None
    contrast = RegionContrast(window.before[crop], window.after[crop], dilate_mask(inside, 1))
    if not contrast.mask.any():
        return None
    strength = max(estimate_quantile(distance[inside.view(bool)], 0.9), 1)
    ring = (dilate_mask(inside, ring_px + 1) - dilate_mask(inside, 1)).view(bool)
    strong = changed & threshold_mask(distance, strength / 3)
    shared = {
        "fill": min(float(strong[inside.view(bool)].mean()), 0.6) / 0.6,
        "spill": math.sqrt(float(strong[ring].mean())) if ring.any() else 1.0,
        "surface_spill": math.sqrt(float((strong & window.changed_surface[crop])[ring].mean())) if ring.any() else 1.0,
        "surface": float(window.changed_surface[crop][contrast.mask.view(bool)].mean()),
        "strength": math.tanh(math.log(strength / window.noise_floor) / 1.5),
        "same_pattern": max(
            compute_correlation(window.before[rows, columns], window.after[rows, columns], max_shift_px=2), 0
        )
        ** 2,
        "motion": math.sqrt(float(window.moving[crop].mean())),
    }
    shared["same_texture"] = max(2 * contrast.texture_correlation - 1, 0)
    shared["shading"] = max(1 - 4 * shared["surface"], 0)
    shared["ambiguous"] = max(1 - abs(contrast.arrival_score) / EVIDENCE.clear_outline, 0)
    object_pixels = contrast.mask.view(bool)
    before_skin, after_skin = (float(detect_skin(image[crop])[object_pixels].mean()) for image in window.images)
    before_color, after_color = (
        float(person_colors.score_pixels(image[crop][object_pixels]).mean()) for image in window.images
    )
    crop_box = Box(left / width, top / height, right / width, bottom / height)
    return PixelEvidence(contrast, crop_box, shared, (before_skin, after_skin), (before_color, after_color))


def measure_detections(box: Box, present: ImageEvidence, absent: ImageEvidence) -> Features:
    def match_object(evidence: ImageEvidence) -> float:
        objects = (detection for detection in evidence.detections if detection.label not in MOVERS | FURNITURE)
        return max((detection.score * _score_overlap(box, detection.box) for detection in objects), default=0)

    def match_person(evidence: ImageEvidence) -> float:
        people_and_pets = (
            detection for detection in evidence.detections if detection.label in ("person", "cat", "dog")
        )
        return max(
            [
                compute_fill_fraction(evidence.people, box),
                *(min(2 * person.score, 1) * box.fraction_inside(person.box) for person in people_and_pets),
            ]
        )

    furniture = (detection for detection in (*present.detections, *absent.detections) if detection.label in FURNITURE)
    return {
        "detected": match_object(present),
        "detected_other": match_object(absent),
        "in_person": match_person(present),
        "in_person_other": match_person(absent),
        "furniture": max((detection.score * _score_overlap(box, detection.box) for detection in furniture), default=0),
    }


def _score_overlap(box: Box, other: Box) -> float:
    """0 up to an IoU of 0.25, rising to 1 at 0.65."""
    return min(max(box.iou(other) - 0.25, 0) / 0.4, 1)
