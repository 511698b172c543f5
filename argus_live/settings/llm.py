"""LLM provider and budget settings."""

import re
from typing import Literal

from pydantic import Field, SecretStr, field_validator

from argus_live.settings.base import Section

Protocol = Literal["openai", "anthropic", "gemini"]

ENDPOINTS: dict[Protocol, str] = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "gemini": "https://generativelanguage.googleapis.com",
}

OLLAMA_PORT = 11434
OLLAMA_DEFAULT_CONTEXT_TOKENS = 4096
MIN_CONTEXT_TOKENS = 4096
"""The smallest context that holds the compact prompt, a memory block and a tool result."""


class LlmSettings(Section):
    """LLM provider and budget settings."""

    provider: Protocol = "openai"
    """The protocol. `openai` also serves OpenRouter, Ollama, llama.cpp and any other compatible endpoint."""
    model: str | None = Field(default=None, min_length=1, max_length=200)
    """The model's id. Without one, no LLM is used and nothing is sent anywhere."""
    base_url: str | None = Field(default=None, max_length=500)
    """The endpoint, if not the provider's own: `http://127.0.0.1:11434/v1` for Ollama."""
    api_key: SecretStr | None = None
    """The key. It is read from Argus's settings alone, never from `OPENAI_API_KEY` or the like."""
    always: bool = False
    """Send every question to the LLM, even those that the direct answerer understands."""
    vision: bool = True
    """Whether the model may be sent pictures."""
    tools: bool = True
    """Whether the model can call tools. Without them it answers from the memory block."""
    context_tokens: int | None = Field(default=None, ge=MIN_CONTEXT_TOKENS)
    """The model's context size. Unset, it is 4,096 on Ollama's port, and elsewhere is learned from an overflow."""
    max_output_tokens: int = Field(default=16_000, ge=256)
    """The most tokens in one reply, reasoning included."""
    timeout_s: float = Field(default=60, gt=0, le=600)
    """How long the provider may stay silent before the direct answerer replies in its place."""
    max_steps: int = Field(default=12, ge=1, le=50)
    """The most requests to the model for one question, and for each sub-agent."""
    max_video_s: float = Field(default=600, gt=0)
    """The seconds of video that one question may rewind before Argus asks."""
    max_frames: int = Field(default=30, ge=1, le=2000)
    """The pictures that one question may send to the model before Argus asks."""
    max_dollars: float = Field(default=0.5, gt=0)
    """What one question may cost, sub-agents included, before Argus asks."""
    max_tokens: int = Field(default=200_000, ge=1000)
    """What stands in for `max_dollars` where the model's price is unknown."""
    input_price: float | None = Field(default=None, ge=0)
    """Dollars for a million input tokens, if Argus does not know the model's price or has it wrong."""
    output_price: float | None = Field(default=None, ge=0)
    """Dollars for a million output tokens. It counts only together with `input_price`."""

    @field_validator("base_url")
    @classmethod
    def _validate_base_url(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"https?://(\[[0-9a-fA-F:]+\]|[\w.-]+)(:\d{1,5})?(/[^\s?#]*)?", url):
            raise ValueError("give an address such as http://127.0.0.1:11434/v1, with no password or key in it")
        return url or None

    @field_validator("api_key")
    @classmethod
    def _validate_api_key(cls, key: SecretStr | None) -> SecretStr | None:
        """Reject an invalid header value here, because the HTTP library would include the key in its error."""
        text = key.get_secret_value().strip() if key else ""
        if not (text.isascii() and text.isprintable()):
            raise ValueError("a key is one line of plain letters, digits and signs")
        return SecretStr(text) if text else None

    @property
    def endpoint(self) -> str:
        return (self.base_url or ENDPOINTS[self.provider]).rstrip("/")

    @property
    def assumed_context_tokens(self) -> int | None:
        """Ollama truncates an oversized request without an error, so its default size is assumed in advance."""
        is_ollama = re.match(rf"https?://[^/]+:{OLLAMA_PORT}(/|$)", self.endpoint)
        return self.context_tokens or (OLLAMA_DEFAULT_CONTEXT_TOKENS if is_ollama else None)
