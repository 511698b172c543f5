"""The models behind state regions, loaded on first use."""

from collections.abc import Callable
from functools import partial

from memory.repositories.states import StateReading, StateRegion, StateRepository
from processors.detection.detectors import Detector
from processors.media.images import to_jpeg
from processors.recognition.dino import Dino
from processors.states.classifier import build_classifier, detect_occlusion
from processors.states.features import RegionFeatures, RegionSample, decode_features, extract_features
from processors.states.tracker import StateEstimate

Classify = Callable[[RegionSample], str | None]


class StateModels:
    def __init__(self, repository: StateRepository, dino: Dino, get_detector: Callable[[], Detector]) -> None:
        self._repository, self._dino, self._get_detector = repository, dino, get_detector

    def extract_features(self, sample: RegionSample) -> RegionFeatures:
        return extract_features(self._dino, sample)

    def build_classifier(self, region: StateRegion) -> Classify:
        examples = self._repository.list_examples(region.id).values()
        classifier = build_classifier([(example.value, decode_features(example.features)) for example in examples])

        def is_occluded(sample: RegionSample) -> bool:
            return detect_occlusion(self._get_detector(), sample.frame, region.box)

        return lambda sample: classifier.classify(self.extract_features(sample), partial(is_occluded, sample))


def build_reading(estimate: StateEstimate, timestamp: float) -> StateReading:
    return StateReading(timestamp, estimate.value, to_jpeg(estimate.since.frame) if estimate.value else None)
