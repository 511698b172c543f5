"""Trains a classifier for each enrollment, scores the logged objects' descriptors, and assigns names."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from typing import TypeVar

import numpy as np

from argus_live.core.context import AppContext
from memory.association.name_assignment import NameAssigner
from memory.repositories.enrollment_examples import ExampleRepository
from memory.repositories.enrollments import EnrollmentRepository
from memory.repositories.event_writer import EventWriter
from processors.media.images import from_jpeg
from processors.recognition.arrays import Vectors
from processors.recognition.classifier import compute_log_odds, train_classifier
from processors.recognition.embedder import Embedder

T = TypeVar("T")

PROBABLE_KEYS_LOG_ODDS = 0.5
"""The log-odds from which an unenrolled object is labeled as keys. It is above 0 because most objects are not keys."""
CERTAIN_KEYS_LOG_ODDS = 2.5
"""A guess below this is withdrawn if a recent one exceeds it by as much: there is rarely more than one set of keys."""
MIN_RESCORED_LOG_ODDS, SMALL_CROP_PX, UNMASKED_LOG_ODDS = -6.0, 96, -1.0
"""From the first, a crop up to that size is also scored unmasked, with a penalty for what its background may add."""


class EnrollmentClassifier:
    def __init__(self, app_context: AppContext, embedder: Embedder) -> None:
        self._database, self._embedder = app_context.database, embedder
        self._examples, self._name_assigner = (
            ExampleRepository(app_context.database),
            NameAssigner(app_context.database),
        )
        self._score_crop = lru_cache(256)(self._compute_crop_score)

    def classify_objects(self, object_ids: Collection[int]) -> None:
        """Assign or withdraw the names of `object_ids`, based on their stored descriptors."""
        if not object_ids or not any(self._examples.iter_descriptors(object_ids)):
            return
        self._embedder.prepare()
        with self._database.transaction():
            guesses = self._guess_keys({*object_ids, *self._name_assigner.list_guessed_objects()})
            min_log_odds = min(max(guesses.values(), default=0) - CERTAIN_KEYS_LOG_ODDS, CERTAIN_KEYS_LOG_ODDS)
            self._name_assigner.assign_guessed_label([item for item, score in guesses.items() if score >= min_log_odds])
            self._name_assigner.withdraw_guess([item for item, score in guesses.items() if score < min_log_odds])
            if self._store_matches(object_ids):
                self._name_assigner.assign_names()

    def apply_and_retrain(self, apply_change: Callable[[], T]) -> T:
        """Commit `apply_change` together with classifiers for the examples that result, and judge the past again.

        Training holds no lock: the change is first applied only to read its examples, and rolled back. It is applied
        again after training, which is repeated if another writer has changed the examples meanwhile.
        """
        synthetic_rows = self._embedder.pretrained.negative_rows
        trained_keys, classifiers = None, dict[int, Vectors]()
        while True:
            with self._database.savepoint() as roll_back:
                result, example_keys = apply_change(), self._examples.list_keys()
                if example_keys == trained_keys:
                    for enrollment_id, weights in classifiers.items():
                        self._examples.set_classifier(enrollment_id, weights)
                    self._store_matches(None)
                    self._name_assigner.assign_names()
                    return result
                positive_rows, negative_rows = (
                    self._examples.load_vectors(synthetic_rows.shape[1], is_positive=is_positive)
                    for is_positive in (True, False)
                )
                roll_back()
            trained_keys, classifiers = example_keys, {}
            for enrollment_id, positives in positive_rows.items():
                others = [rows for other, groups in positive_rows.items() if other != enrollment_id for rows in groups]
                negatives = [
                    synthetic_rows,
                    *negative_rows.get(enrollment_id, []),
                    *([np.vstack(others)] if others else []),
                ]
                classifiers[enrollment_id] = train_classifier(positives, negatives)

    def predict_name(self, rows: Vectors, min_log_odds: float) -> str | None:
        """The enrolled name that best fits `rows` of one object, if any reaches `min_log_odds`."""
        scores = {
            enrollment_id: compute_log_odds(weights, rows).mean()
            for enrollment_id, weights in self._examples.load_classifiers().items()
        }
        best = max(scores, key=scores.__getitem__, default=None)
        return EnrollmentRepository(self._database).get_name(best) if best and scores[best] >= min_log_odds else None

    def _guess_keys(self, object_ids: Collection[int]) -> dict[int, float]:
        """The log-odds of those of `object_ids` that are probably keys."""
        [scores] = self._score_objects([self._embedder.pretrained.keys_classifier], object_ids, MIN_RESCORED_LOG_ODDS)
        for object_id, score in scores.items():
            if score < CERTAIN_KEYS_LOG_ODDS:
                oldest = EventWriter(self._database).list_descriptors(object_id)[-1]
                scores[object_id] = max(score, self._score_crop(oldest.crop))
        return {object_id: score for object_id, score in scores.items() if score >= PROBABLE_KEYS_LOG_ODDS}

    def _compute_crop_score(self, jpeg: bytes) -> float:
        """The log-odds of keys from a small crop without its mask, which may have lost the blades."""
        if max((crop := from_jpeg(jpeg)).shape) > SMALL_CROP_PX:
            return MIN_RESCORED_LOG_ODDS
        rows = self._embedder.compute_feature_rows([(crop, None)])
        return float(compute_log_odds(self._embedder.pretrained.keys_classifier, rows)[0]) + UNMASKED_LOG_ODDS

    def _store_matches(self, object_ids: Collection[int] | None) -> bool:
        """Store the match scores of `object_ids` (None: all objects). Returns whether names must be reassigned."""
        if not (classifiers := self._examples.load_classifiers()):
            return False
        scores = self._score_objects([*classifiers.values()], object_ids, self._name_assigner.compute_threshold())
        changed = [
            self._name_assigner.store_scores(enrollment_id, item, object_ids)
            for enrollment_id, item in zip(classifiers, scores, strict=True)
        ]
        return any(changed)

    def _score_objects(
        self, classifiers: Sequence[Vectors], object_ids: Collection[int] | None, min_log_odds: float
    ) -> list[dict[int, float]]:
        """For each classifier, the objects that reach `min_log_odds`.

        A score is the average of the maximum and the mean over an object's descriptors, so that no single view decides.
        """
        weights = np.stack(classifiers, 1)
        batches = [
            (owners, compute_log_odds(weights, rows)) for owners, rows in self._examples.iter_descriptors(object_ids)
        ]
        if not batches:
            return [{} for _ in classifiers]
        owners, log_odds = (np.concatenate(parts) for parts in zip(*batches, strict=True))
        order = owners.argsort()
        ids, starts, counts = np.unique(owners[order], return_index=True, return_counts=True)
        scores = (
            np.maximum.reduceat(log_odds[order], starts) + np.add.reduceat(log_odds[order], starts) / counts[:, None]
        ) / 2
        return [
            dict(zip(ids[item >= min_log_odds].tolist(), item[item >= min_log_odds].tolist(), strict=True))
            for item in scores.T
        ]
