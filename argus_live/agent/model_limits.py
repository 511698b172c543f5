"""A model's unsupported capabilities and context size, from the settings and from its server's responses."""

from dataclasses import dataclass

from argus_live.agent.errors import Capability, ContextOverflowError
from argus_live.settings.llm import MIN_CONTEXT_TOKENS, LlmSettings


@dataclass(slots=True)
class ModelLimits:
    unsupported: set[Capability]
    context_tokens: int | None
    """None if no limit is known."""

    @classmethod
    def from_settings(cls, settings: LlmSettings) -> "ModelLimits":
        enabled: dict[Capability, bool] = {"tools": settings.tools, "vision": settings.vision}
        return cls({name for name, is_enabled in enabled.items() if not is_enabled}, settings.assumed_context_tokens)

    def reduce_context(self, error: ContextOverflowError) -> None:
        """Adopt the context size that `error` implies. Re-raises `error` if a smaller request cannot help."""
        context_tokens = error.context_tokens or MIN_CONTEXT_TOKENS
        if context_tokens < MIN_CONTEXT_TOKENS or (self.context_tokens and context_tokens >= self.context_tokens):
            raise error
        self.context_tokens = context_tokens
