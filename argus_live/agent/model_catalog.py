"""The models.dev catalog of providers and models, fetched on the first search and cached."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel, OnErrorOmit, TypeAdapter, ValidationError

from argus_live.settings.llm import Protocol
from memory.errors import ArgusError

URL = "https://models.dev/api.json"

CACHE_TTL_S = 7 * 24 * 3600
"""New models appear about weekly, and any id can be entered without the catalog."""

TIMEOUT_S = 15

PROTOCOLS: dict[str, Protocol] = {
    "@ai-sdk/openai": "openai",
    "@ai-sdk/openai-compatible": "openai",
    "@openrouter/ai-sdk-provider": "openai",
    "@ai-sdk/anthropic": "anthropic",
    "@ai-sdk/google": "gemini",
}
"""The catalog identifies a provider's protocol by its JavaScript SDK package."""

BUILT_IN_PROVIDERS = ("openai", "anthropic", "google")
"""The providers that need no base URL. Any other provider without one is omitted."""


@dataclass(frozen=True, slots=True)
class CatalogEntry:
    provider: str
    provider_name: str
    protocol: Protocol
    """The value for `llm.provider`."""
    base_url: str | None
    model: str
    name: str
    vision: bool
    tools: bool
    input_price: float | None
    output_price: float | None
    """In dollars per million tokens."""


class _Cost(BaseModel):
    input: float | None = None
    output: float | None = None


class _Modalities(BaseModel):
    input: list[str] = ["text"]
    output: list[str] = ["text"]


class _Model(BaseModel):
    name: str
    tool_call: bool = False
    release_date: str = ""
    status: str = ""
    modalities: _Modalities = _Modalities()
    cost: _Cost = _Cost()


class _Provider(BaseModel):
    name: str
    npm: str = ""
    api: str | None = None
    models: dict[str, OnErrorOmit[_Model]]


_CATALOG = TypeAdapter(dict[str, OnErrorOmit[_Provider]])


def search_models(cache_directory: Path, query: str = "", limit: int = 50) -> list[CatalogEntry]:
    """Return the models whose provider, id or name contain every word of `query`: vision first, then newest."""
    cache_file, words = cache_directory / "models.dev.json", query.casefold().split()
    _refresh_cache(cache_file)
    matches = [
        (release_date, entry)
        for release_date, entry in _load_entries(cache_file, cache_file.stat().st_mtime_ns)
        if all(word in f"{entry.provider_name} {entry.model} {entry.name}".casefold() for word in words)
    ]
    matches.sort(key=lambda item: (item[1].vision, item[1].provider in BUILT_IN_PROVIDERS, item[0]), reverse=True)
    return [entry for _, entry in matches[:limit]]


def _refresh_cache(cache_file: Path) -> None:
    import httpx  # The import would delay the server's start.

    if not cache_file.exists() or time.time() - cache_file.stat().st_mtime > CACHE_TTL_S:
        try:
            content = httpx.get(URL, timeout=TIMEOUT_S).raise_for_status().content
            if _CATALOG.validate_json(content):
                cache_file.parent.mkdir(parents=True, exist_ok=True)
                cache_file.with_suffix(".tmp").write_bytes(content)
                cache_file.with_suffix(".tmp").replace(cache_file)
        except (httpx.HTTPError, ValidationError):
            if cache_file.exists():
                cache_file.touch()  # Keep the stale file, so that each search does not wait for a timeout.
    if not cache_file.exists():
        raise ArgusError("The model list could not be fetched from models.dev. Type the model's id instead.")


@lru_cache(maxsize=1)
def _load_entries(cache_file: Path, mtime_ns: int) -> list[tuple[str, CatalogEntry]]:
    """Return (release date, entry) pairs. Cached, since the file is large and each keystroke triggers a search."""
    return list(_list_supported_models(_CATALOG.validate_json(cache_file.read_bytes())))


def _list_supported_models(providers: dict[str, _Provider]) -> Iterator[tuple[str, CatalogEntry]]:
    for key, provider in providers.items():
        protocol = PROTOCOLS.get(provider.npm)
        # A URL that contains a ${VARIABLE} is account-specific.
        if protocol is None or not (provider.api or key in BUILT_IN_PROVIDERS) or "${" in (provider.api or ""):
            continue
        url = None if key in BUILT_IN_PROVIDERS else provider.api
        if url and protocol == "anthropic":
            url = url.rstrip("/").removesuffix("/v1")  # Anthropic's Python SDK adds it.
        for model_id, model in provider.models.items():
            if model.status != "deprecated" and "text" in model.modalities.output:
                yield model.release_date, CatalogEntry(
                    key, provider.name, protocol, url, model_id, model.name, "image" in model.modalities.input,
                    model.tool_call, model.cost.input, model.cost.output,
                )  # fmt: skip
