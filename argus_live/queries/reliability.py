"""How far an object's label can be trusted. Each model that assigns labels has its own scale of scores."""

from collections.abc import Sequence
from enum import IntEnum

from memory.labels import UNNAMED
from memory.models import Object

MIN_PLAUSIBLE_DETECTOR_SCORE, MIN_CERTAIN_DETECTOR_SCORE = 0.45, 0.7

MIN_CERTAIN_OPEN_VOCABULARY_SCORE = 0.9
"""The best of several hundred labels is often wrong below this, such as a whiteboard for a wall."""

MIN_REPORTABLE_OPEN_VOCABULARY_SCORE = 0.7

MIN_PLAUSIBLE_DISPUTED_SCORE = 0.8
"""For a label that replaced a different one of the detector. Often neither is right."""


class Reliability(IntEnum):
    GUESSED = 0
    PLAUSIBLE = 1
    """Enough for a question that presupposes the object: "did the mouse move?"."""
    CERTAIN = 2
    """Enough to prove "is there a mouse?"."""


def assess_label(obj: Object) -> Reliability:
    if obj.probable:
        return Reliability.GUESSED
    if obj.name:
        return Reliability.CERTAIN
    if obj.detector_label is None:
        min_plausible, min_certain = MIN_PLAUSIBLE_DETECTOR_SCORE, MIN_CERTAIN_DETECTOR_SCORE
    else:
        min_plausible = MIN_PLAUSIBLE_DISPUTED_SCORE if has_disputed_label(obj) else 0
        min_certain = MIN_CERTAIN_OPEN_VOCABULARY_SCORE
    if obj.confidence >= min_certain:
        return Reliability.CERTAIN
    return Reliability.PLAUSIBLE if obj.confidence >= min_plausible else Reliability.GUESSED


def is_label_reportable(obj: Object) -> bool:
    """Whether the label is likely enough to be volunteered as "what may be a vase". Otherwise it is "something"."""
    is_open_vocabulary_guess = obj.probable and obj.name is None and obj.detector_label is not None
    return not is_open_vocabulary_guess or obj.confidence >= MIN_REPORTABLE_OPEN_VOCABULARY_SCORE


def bound_mover_count(confidences: Sequence[float]) -> int:
    """Return a lower bound on the movers behind simultaneous tracks. A low score often marks a duplicate track."""
    has_plausible = any(confidence >= MIN_PLAUSIBLE_DETECTOR_SCORE for confidence in confidences)
    return max(int(has_plausible), sum(confidence >= MIN_CERTAIN_DETECTOR_SCORE for confidence in confidences))


def has_disputed_label(obj: Object) -> bool:
    return obj.name is None and obj.label != UNNAMED and obj.detector_label not in (None, UNNAMED)
