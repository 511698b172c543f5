"""Nearest-example classification of a region, weighted toward the patches in which its values differ."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from memory.geometry import Box
from processors.detection.detections import SCREENS, detect_objects, list_rows
from processors.detection.detectors import Detector
from processors.media.packets import Image
from processors.states.features import GRID_SIZE, Floats, RegionFeatures

MIN_SIMILARITY = 0.6
"""Below this, the region is unlike every example. Unrelated scenes score under 0.45."""
MIN_SIMILARITY_NEAR_PERSON = 0.68
"""Required while a person overlaps the region. A clear view of a value scores higher."""
MIN_MARGIN = 0.22
"""The lead over the second value, as a fraction of the distance between the examples of the two."""
MIN_SEPARATION = 0.12
"""Examples that are closer than this differ by little more than noise does."""
WEAK_SEPARATION = 0.3
MIN_LUMINANCE_RATIO = 1.4
"""Values closer than `WEAK_SEPARATION` are distinguished by luminance if it differs this much, as for a lamp."""
MIN_PERSON_OVERLAP = 0.15
"""The fraction of the region that a person's box must cover to be in front of it."""
MIN_PERSON_SCORE = 0.3
DETECTOR_SIZE_PX = 320

Example = tuple[str, RegionFeatures]


@dataclass(frozen=True, slots=True)
class _Comparison:
    """The features that distinguish two values."""

    weights: Floats
    separation: float
    uses_luminance: bool


class StateClassifier:
    def __init__(self, examples: Sequence[Example]) -> None:
        """`examples` must have at least two values."""
        self._examples: dict[str, list[RegionFeatures]] = {}
        for value, features in examples:
            self._examples.setdefault(value, []).append(features)
        self._comparisons = {
            frozenset((first, second)): _compare_values(self._examples[first], self._examples[second])
            for first, second in combinations(self._examples, 2)
        }

    def classify(self, features: RegionFeatures, is_occluded: Callable[[], bool]) -> str | None:
        """Return the value that beats every other, or None. `is_occluded` is called only for a weak match."""
        maps = {
            value: [_compute_similarity_map(features, example) for example in examples]
            for value, examples in self._examples.items()
        }
        for value in self._examples:
            similarity = min(
                self._score_value(value, other_value, features, maps)
                for other_value in self._examples
                if other_value != value
            )
            if similarity >= MIN_SIMILARITY_NEAR_PERSON or (similarity >= MIN_SIMILARITY and not is_occluded()):
                return value
        return None

    def _score_value(
        self, value: str, other_value: str, features: RegionFeatures, maps: dict[str, list[Floats]]
    ) -> float:
        """Return the similarity to `value` if it clearly beats `other_value`, else 0."""
        comparison = self._comparisons[frozenset((value, other_value))]
        similarity, other_similarity = (
            max(float((item * comparison.weights).sum()) for item in maps[name]) for name in (value, other_value)
        )
        if not comparison.uses_luminance:
            return similarity if similarity - other_similarity >= MIN_MARGIN * comparison.separation else 0.0
        distance, other_distance = (
            min(_compute_luminance_distance(features, region_features) for region_features in self._examples[name])
            for name in (value, other_value)
        )
        return similarity if other_distance - distance >= MIN_MARGIN * (other_distance + distance) else 0.0


def build_classifier(examples: Sequence[tuple[str, Sequence[RegionFeatures]]]) -> StateClassifier:
    """Each example has the features of the chosen frame, followed by those of frames near it.

    A nearby frame is used only if the chosen frames alone classify it as the same value, with a strong match. That
    covers a chosen frame that is atypical, such as a door in mid-swing.
    """
    chosen = [(value, frames[0]) for value, frames in examples]
    classifier = StateClassifier(chosen)
    nearby = [
        (value, features)
        for value, frames in examples
        for features in frames[1:]
        if classifier.classify(features, is_occluded=lambda: True) == value
    ]
    return StateClassifier([*chosen, *nearby])


def are_distinguishable(first: RegionFeatures, second: RegionFeatures) -> bool:
    comparison = _compare_values([first], [second])
    return comparison.uses_luminance or comparison.separation >= MIN_SEPARATION


def detect_occlusion(detector: Detector, frame: Image, box: Box) -> bool:
    """Whether a person is in front of `box`. A person who is shown on a screen is not."""
    detections = [
        detection
        for detection in list_rows(detect_objects(detector, frame, DETECTOR_SIZE_PX))
        if detection.score >= MIN_PERSON_SCORE
    ]
    screens = [detection.box for detection in detections if detection.label in SCREENS]
    people = [detection.box for detection in detections if detection.label == "person"]
    return any(
        box.fraction_inside(person) >= MIN_PERSON_OVERLAP
        and all(person.fraction_inside(screen) < 0.9 for screen in screens)
        for person in people
    )


def _compare_values(first: Sequence[RegionFeatures], second: Sequence[RegionFeatures]) -> _Comparison:
    pairs = list(product(first, second))
    distances = [1 - np.minimum(_compute_similarity_map(a, b), _compute_similarity_map(b, a)) for a, b in pairs]
    weights = np.mean(distances, axis=0) ** 2 + 1e-9
    weights /= weights.sum()
    separation = min(float((distance * weights).sum()) for distance in distances)
    luminance_distance = min(_compute_luminance_distance(a, b) for a, b in pairs)
    uses_luminance = separation < WEAK_SEPARATION and luminance_distance >= math.log(MIN_LUMINANCE_RATIO)
    return _Comparison(weights, separation, uses_luminance)


def _compute_similarity_map(features: RegionFeatures, example: RegionFeatures) -> Floats:
    """Match each patch to the example's patches within one cell of it, which tolerates a small camera shift."""
    padded = np.pad(example.patches, ((1, 1), (1, 1), (0, 0)), mode="edge")
    shifted = (
        padded[row : row + GRID_SIZE, column : column + GRID_SIZE] for row, column in product(range(3), repeat=2)
    )
    return np.asarray(
        np.max([np.einsum("ijk,ijk->ij", features.patches, item) for item in shifted], axis=0), np.float32
    )


def _compute_luminance_distance(first: RegionFeatures, second: RegionFeatures) -> float:
    return abs(math.log((first.luminance + 1) / (second.luminance + 1)))
