import pytest

from memory.errors import ArgusError
from processors.model_cache import ModelCache

BUILDER = "tests.processors.test_model_cache"


def build(directory, text):
    (directory / "weights").write_text(text)


def fail(directory):
    (directory / "weights").write_text("half")
    raise ConnectionError("the connection was cut")


@pytest.fixture
def notices():
    return []


@pytest.fixture
def models(tmp_path, notices, monkeypatch, request):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))
    return ModelCache(tmp_path / "cache", report=notices.append)


@pytest.mark.slow
def test_model_is_prepared_again_only_if_truncated(models, notices):
    weights = models.prepare("a/b", f"{BUILDER}:build", "first") / "weights"
    assert (models.prepare("a/b", f"{BUILDER}:build", "second") / "weights").read_text() == "first"
    weights.write_text("fi")
    assert (models.prepare("a/b", f"{BUILDER}:build", "third") / "weights").read_text() == "third"
    assert "The cached copy of a/b is incomplete." in notices


@pytest.mark.slow
def test_failed_download_reports_its_cause_and_leaves_no_partial_model(models):
    with pytest.raises(ArgusError, match="the connection was cut"):
        models.prepare("a", f"{BUILDER}:fail")
    assert not list(models.cache.rglob("weights"))
