"""Matching a logged object against a rule's description, such as "red parcel", with SigLIP."""

from functools import lru_cache

import numpy as np

from argus_live.alerts.description import parse_description
from argus_live.alerts.matching import resolve_subject
from argus_live.core.context import AppContext
from argus_live.inference.open_vocabulary import OpenVocabularyProvider
from argus_live.queries.entity_resolver import Vocabulary
from memory.errors import ArgusError
from memory.labels import MOVERS
from memory.models import Event, Object
from memory.repositories.enrollments import EnrollmentRepository
from memory.repositories.revisions import RevisionRepository
from processors.media.images import from_jpeg
from processors.open_vocabulary.scoring import CropEmbedding, PhraseScorer, crop_with_context, score_crops

MIN_LOG_ODDS = -1.6
"""The score at which search calls an object that was put down a probable match."""
EMBEDDING_CACHE_SIZE = 512
PICTURE_EVENT_COUNT = 10
"""How many of a tracked object's newest events are searched for the largest bounding box."""


class AppearanceMatcher:
    """For one thread. It runs a model, so it must not be called inside a transaction."""

    def __init__(self, app_context: AppContext, models: OpenVocabularyProvider) -> None:
        self._app_context, self._models = app_context, models
        self._get_embedding = lru_cache(EMBEDDING_CACHE_SIZE)(self._compute_embedding)
        self._erasure_revision = -1

    def is_ready(self) -> bool:
        return self._models.get_scorer() is not None

    def matches(self, phrase: str, candidate: Event | Object, vocabulary: Vocabulary) -> bool:
        """Return whether `candidate` looks like `phrase`. If `phrase` has been taught since, only its name counts."""
        if (entity := vocabulary.resolve(phrase)).is_enrolled:
            return entity.matches(candidate)
        description, scorer = parse_description(phrase, vocabulary), self._models.get_scorer()
        object_id = candidate.object if isinstance(candidate, Event) else candidate.id
        is_in_category = description.category.matches(candidate)
        # The detector's labels of movers are reliable, and those of static objects are not.
        is_eligible = is_in_category if description.category.is_mover else candidate.label not in MOVERS
        if object_id is None or scorer is None or not is_eligible:
            return False
        self._clear_cache_after_erasure()
        if (embedding := self._get_embedding(scorer, object_id)) is None:
            return False
        phrases = [description.phrase]
        if description.color and (color := scorer.find_color(embedding)):
            if color != description.color:
                return False
            if resolve_subject(description.without_color, vocabulary).matches(candidate):
                return True
            phrases.append(description.without_color)
        normalizer = np.array(embedding.normalizer, np.float32)
        similarities = (embedding.vector @ scorer.embed_for_verifier(text) for text in phrases)
        return any(score_crops(similarity, normalizer) >= MIN_LOG_ODDS for similarity in similarities)

    def _clear_cache_after_erasure(self) -> None:
        revision = RevisionRepository(self._app_context.database).get_all()["erasures"]
        if revision != self._erasure_revision:
            self._erasure_revision = revision
            self._get_embedding.cache_clear()

    def _compute_embedding(self, scorer: PhraseScorer, object_id: int) -> CropEmbedding | None:
        """A mover has no stored crop, so it is cropped from an event's thumbnail. None if there is no usable image."""
        event_log = self._app_context.event_log
        try:
            if jpeg := EnrollmentRepository(self._app_context.database).get_crop(object_id):
                return scorer.embed_crop(from_jpeg(jpeg))
            events = event_log.list_events(object_id=object_id, newest_first=True, limit=PICTURE_EVENT_COUNT)
            views = [(event.box, event.picture) for event in events if event.box and event.picture]
            for box, picture_id in sorted(views, key=lambda view: -view[0].area):
                if jpeg := event_log.get_picture(picture_id):
                    return scorer.embed_crop(crop_with_context(from_jpeg(jpeg), box))
        except ArgusError:
            pass  # The stored JPEG is damaged.
        return None
