"""Re-identification. Appearance, label, size, position and continuity each add to the log-odds of a match."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from memory.association.config import ASSOCIATION
from memory.association.object_state import ObjectState, ObjectStateStore
from memory.geometry import Box
from memory.labels import UNNAMED
from memory.observations import AppearanceDescriptor, ObjectDetection

EMBEDDING_WEIGHT, COLOR_WEIGHT, BIAS = 14.0, 7.0, -5.2
"""Log-odds per unit of cosine similarity, which is near 0 for unrelated objects and 0.5 for one object, rotated."""


def compute_similarity(a: AppearanceDescriptor, b: AppearanceDescriptor) -> float:
    """The approximate probability, at an even prior, that both descriptors are of the same object."""
    log_odds = (
        EMBEDDING_WEIGHT * float(a.embedding @ b.embedding)
        + COLOR_WEIGHT * float(a.color_histogram @ b.color_histogram)
        + BIAS
    )
    return 1 / (1 + math.exp(-log_odds))


RECENT_REMOVAL_LOG_ODDS = 3.5
"""A placed object is usually the one that was just removed."""
TENTATIVE_REMOVAL_LOG_ODDS = 2.5
ABSENT_LOG_ODDS = -0.5
HANDHELD_RETURN_LOG_ODDS = 0.5
SAME_POSITION_LOG_ODDS = 1.5
"""Objects tend to be returned to their previous position."""
SAME_LABEL_LOG_ODDS, OTHER_LABEL_LOG_ODDS = 2.0, -2.0
MIN_APPEARANCE_LOG_ODDS = -2.0
"""The lower bound for detections with one label: a detector's box includes background, which a mask does not."""
SIZE_MISMATCH_LOG_ODDS = -3.0


@dataclass(frozen=True, slots=True)
class ObjectMatch:
    state: ObjectState
    log_odds: float
    is_doubtful: bool


def score_object_match(detection: ObjectDetection, state: ObjectState, object_store: ObjectStateStore) -> float:
    """The log-odds that `detection` is the object `state`, from label, size, appearance and position."""
    is_same_position = state.source == object_store.source and state.box.iou(detection.box) > ASSOCIATION.removal_iou
    return SAME_POSITION_LOG_ODDS * is_same_position + score_appearance_match(detection, state, object_store)


def score_appearance_match(detection: ObjectDetection, state: ObjectState, object_store: ObjectStateStore) -> float:
    """The same without the position."""
    return _score_match(detection, state.label, state.box, object_store.list_descriptors(state))


def score_detection_match(detection: ObjectDetection, other: ObjectDetection) -> float:
    return _score_match(detection, other.label, other.box, [other.descriptor])


def _score_match(
    detection: ObjectDetection, label: str, box: Box, descriptors: Sequence[AppearanceDescriptor]
) -> float:
    similarity = min(
        max([1e-6, *(compute_similarity(detection.descriptor, descriptor) for descriptor in descriptors)]), 1 - 1e-4
    )
    log_odds = math.log(similarity / (1 - similarity))
    if UNNAMED not in (label, detection.label):
        log_odds = (
            max(log_odds, MIN_APPEARANCE_LOG_ODDS) + SAME_LABEL_LOG_ODDS
            if label == detection.label
            else log_odds + OTHER_LABEL_LOG_ODDS
        )
    sides = sorted(max(b.width, b.height) for b in (box, detection.box))
    excess = sides[1] / max(ASSOCIATION.max_size_ratio * sides[0], 1e-3)
    return log_odds + (SIZE_MISMATCH_LOG_ODDS * excess if excess > 1 else 0)


def select_best_match(scored: Iterable[tuple[float, ObjectState]]) -> ObjectMatch | None:
    ranked = sorted(scored, key=lambda pair: (-pair[0], -pair[1].changed_at))
    if not ranked or ranked[0][0] <= 0:
        return None
    runner_up = max(ranked[1][0], 0) if len(ranked) > 1 else 0
    return ObjectMatch(ranked[0][1], ranked[0][0], ranked[0][0] - runner_up < ASSOCIATION.min_match_margin)


def find_overlapping_object(
    detection: ObjectDetection, states: Iterable[ObjectState], min_iou: float
) -> ObjectState | None:
    """The object at the position of `detection`. If the labels are equal, one box may also be a part of the other."""

    def compute_overlap(state: ObjectState) -> float:
        containment = max(state.box.fraction_inside(detection.box), detection.box.fraction_inside(state.box))
        return max(state.box.iou(detection.box), 0.6 * containment if state.label == detection.label != UNNAMED else 0)

    nearest = max(states, key=compute_overlap, default=None)
    return nearest if nearest and compute_overlap(nearest) >= min_iou else None
