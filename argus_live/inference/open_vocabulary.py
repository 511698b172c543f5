"""Lazy access to OWL-ViT and SigLIP 2, which Argus works without until they are prepared."""

from collections.abc import Callable
from functools import cached_property

from processors.model_cache import ModelCache
from processors.open_vocabulary.scoring import PhraseScorer
from processors.open_vocabulary.vocabulary import is_prepared, load_open_vocabulary


class OpenVocabularyProvider:
    def __init__(self, cache: ModelCache, is_enabled: Callable[[], bool]) -> None:
        self._cache, self.is_enabled = cache, is_enabled

    def prepare(self) -> None:
        """Download and convert the models if they are enabled. Blocks, and raises `ArgusError` on failure."""
        if self.is_enabled():
            load_open_vocabulary(self._cache)

    def get_scorer(self) -> PhraseScorer | None:
        """None if the models are disabled or not prepared yet."""
        return self._scorer if self.is_enabled() and is_prepared(self._cache) else None

    @cached_property
    def _scorer(self) -> PhraseScorer:
        return PhraseScorer(load_open_vocabulary(self._cache))
