"""The model list, against a loopback copy of the format that models.dev publishes."""

import json
import os
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest

from argus_live.agent import model_catalog
from memory.errors import ArgusError
from tests.loopback import LoopbackServer


def make_catalog_entry(name, *inputs, **more):
    modalities = {"input": ["text", *inputs], "output": ["text"]}
    return {
        "id": name,
        "name": name.title(),
        "tool_call": True,
        "modalities": modalities,
        "limit": {"context": 9},
    } | more


CATALOG = {
    "anthropic": {
        "name": "Anthropic",
        "npm": "@ai-sdk/anthropic",
        "env": ["ANTHROPIC_API_KEY"],
        "models": {
            "vision_model": make_catalog_entry("vision_model", "image", cost={"input": 3, "output": 15}),
            "odd": {"name": ["not text"]},
        },
    },
    "gateway": {
        "name": "Gateway",
        "npm": "@ai-sdk/openai-compatible",
        "api": "https://gateway.example/v1",
        "models": {"text_model": make_catalog_entry("talker"), "old": make_catalog_entry("old", status="deprecated")},
    },
    "cloud": {
        "name": "Cloud",
        "npm": "@ai-sdk/amazon-bedrock",
        "models": {"vision_model": make_catalog_entry("vision_model", "image")},
    },
}


@pytest.fixture
def published(tmp_path, monkeypatch):
    path = tmp_path / "api.json"
    path.write_text(json.dumps(CATALOG))
    with LoopbackServer(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        monkeypatch.setattr(model_catalog, "URL", f"{server.url}/api.json")
        yield path


def test_supported_models_are_listed_with_vision_models_first(published, tmp_path):
    vision_model, text_model = model_catalog.search_models(tmp_path / "cache")
    assert (
        vision_model.model,
        vision_model.protocol,
        vision_model.base_url,
        vision_model.vision,
        vision_model.output_price,
    ) == (
        "vision_model",
        "anthropic",
        None,
        True,
        15,
    )
    assert (text_model.protocol, text_model.base_url, text_model.vision) == (
        "openai",
        "https://gateway.example/v1",
        False,
    )
    assert model_catalog.search_models(tmp_path / "cache", "GATE talk") == [text_model]


def test_catalog_is_cached_for_a_week_and_kept_after_a_failed_fetch(published, tmp_path):
    cache = tmp_path / "cache"
    model_catalog.search_models(cache)
    published.write_text(json.dumps({"gateway": CATALOG["gateway"]}))
    assert len(model_catalog.search_models(cache)) == 2
    os.utime(cache / "models.dev.json", (0, 0))
    assert len(model_catalog.search_models(cache)) == 1

    published.write_text("<html>Sign in to the wifi</html>")
    os.utime(cache / "models.dev.json", (0, 0))
    assert len(model_catalog.search_models(cache)) == 1
    with pytest.raises(ArgusError, match="could not be fetched"):
        model_catalog.search_models(tmp_path / "another")
