"""The open-vocabulary models' evidence on a candidate: what its crops show, and the extent of its object."""

import math
from collections.abc import Callable

from memory.geometry import MAJORITY_FRACTION, Box
from memory.labels import BODY_PARTS, PORTABLE, WEARABLE
from processors.config import CHANGES, EVIDENCE
from processors.imaging.masks import to_parent_box
from processors.media.images import crop_image
from processors.media.packets import Image
from processors.open_vocabulary.scoring import CropEmbedding, PhraseScorer, crop_with_context
from processors.static_objects.classifier import Candidate
from processors.token_bucket import TokenBucket

MAX_LOG_ODDS = 4.0
REFUND_PER_CHANGE = 4
_OBJECT_LABELS = (PORTABLE - WEARABLE) | {"potted plant"}


class CropVerifier:
    """Improbable candidates, mostly parts of people, have a budget of their own, so they cannot starve the rest."""

    def __init__(self, get_scorer: Callable[[], PhraseScorer | None]) -> None:
        self._get_scorer = get_scorer
        self._budget = TokenBucket(*CHANGES.verifier_budget)
        self._improbable_budget = TokenBucket(*CHANGES.improbable_budget)

    def verify(self, candidate: Candidate, before: Image, after: Image, time: float) -> Candidate:
        """`candidate` with the verifier's features, as far as the model is available and the budget allows."""
        is_tiny = candidate.features["small"] * candidate.features["isolated"] > EVIDENCE.max_tiny_isolated
        if (is_tiny and candidate.probability >= CHANGES.accept_probability) or (scorer := self._get_scorer()) is None:
            return candidate
        prior = max(candidate.probability, candidate.features["other_end"] / 2)
        is_improbable = prior < CHANGES.improbable_probability
        if is_improbable and candidate.features["on_person"] > MAJORITY_FRACTION:
            return candidate
        budget = self._improbable_budget if is_improbable else self._budget
        if not budget.try_acquire(time):
            return candidate.with_features(over_budget=1)
        present_image, absent_image = (after, before) if candidate.is_arrival else (before, after)
        present = scorer.embed_crop(crop_with_context(present_image, candidate.box))
        probabilities = present.label_probabilities
        body = _sum_body(present, candidate.features["in_person"])
        object_mass = sum(probabilities[label] for label in _OBJECT_LABELS | (WEARABLE if body < 0.5 else set()))
        log_odds = math.log((object_mass + 1e-6) / (1 - min(object_mass, 1) + 1e-6))
        body *= 1 - candidate.features["small"] * candidate.features["isolated"]  # A tiny blur may match any label.
        candidate = candidate.with_features(object_like=max(-1, min(log_odds / MAX_LOG_ODDS, 1)), body_like=body)
        if candidate.probability < CHANGES.tentative_probability / 2 or not self._budget.try_acquire(time):
            return candidate
        absent = scorer.embed_crop(crop_with_context(absent_image, candidate.box))
        return candidate.with_features(
            body_like_other=_sum_body(absent, candidate.features["in_person_other"]),
            same_content=4 * (float(present.vector @ absent.vector) - EVIDENCE.typical_similarity),
        )

    def list_objects(self, image: Image, window: Box, time: float) -> list[Box]:
        """The boxes of the portable objects in `window`, likeliest first."""
        if (scorer := self._get_scorer()) is None or not self._budget.try_acquire(time):
            return []
        return [to_parent_box(box, window) for box in scorer.find_portable_objects(crop_image(image, window))]

    def refund(self) -> None:
        """A change was accepted. The budget limits fruitless inferences, so that a run of real changes is all seen."""
        self._budget.refund(REFUND_PER_CHANGE)


def _sum_body(crop: CropEmbedding, person_fraction: float) -> float:
    """The probability of a body part, or of clothing as far as the crop lies in a person's box."""
    probabilities = crop.label_probabilities
    return sum(probabilities[label] for label in BODY_PARTS) + person_fraction * sum(
        probabilities[label] for label in WEARABLE
    )
