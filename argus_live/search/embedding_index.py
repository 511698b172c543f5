"""An in-memory copy of the objects' embeddings, searched by phrase."""

import threading
from collections import OrderedDict

import numpy as np

from memory.database import Database
from memory.repositories.object_embeddings import BATCH_SIZE, INT8_SCALE, EmbeddingBatch, ObjectEmbeddingRepository
from memory.repositories.revisions import RevisionRepository
from processors.open_vocabulary.scoring import PhraseScorer, score_crops

MAX_MATCHES = 64
PHRASES_CACHED = 128
ROWS_PER_PRODUCT = 256
"""Embeddings are converted to float32 in blocks that fit the CPU cache."""


class EmbeddingIndex:
    """Thread-safe. It follows additions by any process, and drops its contents after an erasure."""

    def __init__(self, database: Database) -> None:
        self._embeddings, self._revisions = ObjectEmbeddingRepository(database), RevisionRepository(database)
        self._lock = threading.Lock()
        self._erasure_revision = -1
        self._batches: list[EmbeddingBatch] = []
        self._results = OrderedDict[str, tuple[int, dict[int, float]]]()
        """For each phrase, how many batches were searched, and the log-odds of the best descriptors in them."""

    def search(self, phrase: str, scorer: PhraseScorer) -> dict[int, float]:
        """The log-odds of the objects that match `phrase` best, by object id."""
        with self._lock:
            self._refresh()
            searched_count, best = self._results.pop(phrase, (0, {}))
            for batch in self._batches[searched_count:]:
                query = scorer.embed_for_verifier(phrase) / INT8_SCALE
                blocks = np.array_split(batch.embeddings, len(batch.embeddings) // ROWS_PER_PRODUCT + 1)
                log_odds = score_crops(np.concatenate([block @ query for block in blocks]), batch.normalizers)
                top = np.argsort(-log_odds)[:MAX_MATCHES]
                best.update(zip(batch.descriptor_ids[top].tolist(), log_odds[top].tolist(), strict=True))
            best = dict(sorted(best.items(), key=lambda item: (-item[1], -item[0]))[:MAX_MATCHES])
            self._results[phrase] = len(self._batches), best
            if len(self._results) > PHRASES_CACHED:
                self._results.popitem(last=False)
        object_ids = self._embeddings.get_object_ids(best)
        return {
            object_ids[descriptor_id]: score
            for descriptor_id, score in reversed(best.items())
            if descriptor_id in object_ids
        }

    def _refresh(self) -> None:
        revision = self._revisions.get_all()["erasures"]
        row_count = sum(len(batch.descriptor_ids) for batch in self._batches)
        is_fragmented = len(self._batches) > row_count / BATCH_SIZE + PHRASES_CACHED
        if revision != self._erasure_revision or is_fragmented:
            self._erasure_revision, self._batches = revision, []
            self._results.clear()
        self._batches += self._embeddings.read_batches(self._batches[-1].last_id if self._batches else 0)
