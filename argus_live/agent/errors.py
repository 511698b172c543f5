"""The failures of an LLM request from which the agent loop can recover."""

from typing import Literal

from memory.errors import ArgusError

Capability = Literal["tools", "vision"]


class UnsupportedCapabilityError(ArgusError):
    """The server rejected a request because it contained tools or pictures."""

    def __init__(self, capability: Capability) -> None:
        self.capability: Capability = capability
        super().__init__(f"The language model has no {capability}. Choose another, or set llm.{capability} to false.")


class ContextOverflowError(ArgusError):
    """A request did not fit the model's context: it was rejected or silently truncated."""

    def __init__(self, context_tokens: int | None) -> None:
        """`context_tokens` is the context size that the server's response implies, if any."""
        self.context_tokens = context_tokens
        size = f" ({context_tokens:,} tokens)" if context_tokens else ""
        super().__init__(
            f"The language model's context{size} is too small for the request. Give it 16,000 tokens "
            "(OLLAMA_CONTEXT_LENGTH, or llama-server --ctx-size), and set llm.context_tokens to match."
        )
