import pytest

from argus_live.settings import Settings
from processors.model_cache import ModelCache
from processors.recognition import pretraining
from processors.recognition.classifier import compute_log_odds
from processors.recognition.dino import Dino
from processors.recognition.pretraining import SampleCounts, load_pretrained


@pytest.mark.slow
def test_reduced_parameters_are_used_only_while_the_full_ones_are_not_cached(tmp_path, monkeypatch):
    monkeypatch.setattr(pretraining, "REDUCED_COUNTS", SampleCounts(keys=3, others=3, negatives=2))
    shared_models, models = ModelCache(Settings().cache), ModelCache(tmp_path)
    full_row_count = len(load_pretrained(shared_models).negative_rows)
    dino_directory = Dino(shared_models).prepare()
    (tmp_path / dino_directory.name).symlink_to(dino_directory)

    reduced = load_pretrained(models, allow_reduced=True)
    is_keys = compute_log_odds(reduced.keys_classifier, reduced.negative_rows) > 0
    assert is_keys.tolist() == [True] * 6 + [False] * 8
    assert not models.contains(pretraining.CACHE_KEY)

    (tmp_path / pretraining.CACHE_KEY).symlink_to(shared_models.cache / pretraining.CACHE_KEY)
    assert len(load_pretrained(models, allow_reduced=True).negative_rows) == full_row_count
