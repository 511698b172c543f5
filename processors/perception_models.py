"""The models that one pipeline runs."""

from collections.abc import Callable
from dataclasses import dataclass

from processors.detection.detectors import Detector
from processors.open_vocabulary.scoring import PhraseScorer
from processors.recognition.embedder import Embedder


@dataclass(frozen=True)
class PerceptionModels:
    detector: Detector
    embedder: Embedder
    get_scorer: Callable[[], PhraseScorer | None] = lambda: None
    """Returns None while the open-vocabulary models are being prepared, or are turned off."""
