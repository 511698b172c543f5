from functools import partial

import numpy as np
import pytest

from memory.repositories.whitening_axes import pin_whitening_axes
from processors.model_cache import ModelCache
from processors.recognition import embedder
from processors.recognition.classifier import compute_log_odds, train_classifier
from processors.recognition.dino import EMBEDDING_SIZE
from processors.recognition.embedder import Embedder
from processors.recognition.pretraining import PretrainedFeatures
from processors.recognition.whitening import Whitening


def fit_features(views):
    whitening = Whitening.fit(views)
    rows = whitening.apply(views.reshape(-1, views.shape[2]))
    return PretrainedFeatures(whitening, rows, train_classifier([rows[:20]], [rows[20:]]))


def test_stored_descriptors_match_after_the_cache_is_rebuilt_with_other_rounding(app_context, tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    views = random.normal(size=(100, 2, EMBEDDING_SIZE + 24)).astype(np.float32)
    original, rebuilt = fit_features(views), fit_features(views + random.normal(0, 1e-4, views.shape).astype("f4"))
    samples = random.normal(size=(20, views.shape[2])).astype(np.float32)

    def load_features(cached):
        monkeypatch.setattr(embedder, "load_pretrained", lambda *_, **__: cached)
        return Embedder(ModelCache(tmp_path), resolve_axes=partial(pin_whitening_axes, app_context.database)).prepare()

    stored_rows, unaligned_rows = load_features(original).whitening.apply(samples), rebuilt.whitening.apply(samples)
    assert (stored_rows == original.whitening.apply(samples)).all()
    assert np.abs(unaligned_rows - stored_rows).max() > 0.05

    aligned = load_features(rebuilt)
    rows = aligned.whitening.apply(samples)
    assert rows == pytest.approx(stored_rows, abs=1e-3)
    assert rows @ aligned.negative_rows.T == pytest.approx(unaligned_rows @ rebuilt.negative_rows.T, abs=1e-3)
    expected_log_odds = compute_log_odds(rebuilt.keys_classifier, unaligned_rows)
    assert compute_log_odds(aligned.keys_classifier, rows) == pytest.approx(expected_log_odds, abs=1e-2)
