"""One question's state, which is shared with sub-agents and survives a pause for confirmation."""

import asyncio
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from argus_live.agent.budget import Budget, BudgetExceededError
from argus_live.agent.citations import CitationRegistry
from argus_live.agent.context_window import PromptProfile, select_profile
from argus_live.agent.fact_check import FactChecker
from argus_live.agent.model_limits import ModelLimits
from argus_live.core.messages import Reply
from argus_live.settings.llm import LlmSettings
from argus_live.tools.context import ToolContext
from argus_live.tools.registry import Tool
from memory.errors import ArgusError
from memory.models import Evidence
from memory.text_search import extract_keywords


class ConfirmationRequiredError(ArgusError):
    """The model called a tool that changes the memory, on input that is not trusted."""

    def __init__(self, side_effect: str) -> None:
        self.side_effect = side_effect
        super().__init__(f"That would change my memory: I would {side_effect}.")


PauseReason = BudgetExceededError | ConfirmationRequiredError


@dataclass
class RunContext:
    tool_context: ToolContext
    as_of: float
    settings: LlmSettings
    budget: Budget
    user_keywords: set[str]
    """The keywords of all user messages in this conversation."""
    limits: ModelLimits
    fact_checker: FactChecker
    has_untrusted_input: bool = False
    """Whether the question is a speech transcript, or the model has received pictures or text from a video."""
    citations: CitationRegistry = field(default_factory=CitationRegistry)
    missing_footage_reason: str = ""
    emit: Callable[[Reply], object] = lambda reply: None
    has_announced_decoding: bool = False
    confirmed_side_effects: set[str] = field(default_factory=set)
    """Each is valid for one tool call."""
    cancelled: threading.Event = field(default_factory=threading.Event)

    @property
    def profile(self) -> PromptProfile:
        return select_profile(self.limits.context_tokens)

    def authorize_decoding(self, span: Evidence, bounds: Evidence | None) -> None:
        """Called on a tool's thread before it decodes `span`. `bounds` is a sub-agent's range."""
        if self.cancelled.is_set():
            raise asyncio.CancelledError
        if bounds and not (
            span.source == bounds.source and bounds.start - 1 <= span.start and span.end <= bounds.end + 1
        ):
            raise ArgusError("That is outside the range that you were given. Stay within it.")
        self.budget.charge_video(span)

    def authorize_side_effect(self, tool: Tool, arguments: dict[str, object]) -> None:
        """Require text arguments to use only the user's words, and after untrusted input a confirmation."""
        texts = [value for value in arguments.values() if isinstance(value, str)]
        if foreign_words := [word for word in extract_keywords(" ".join(texts)) if word not in self.user_keywords]:
            raise ArgusError(f"The user did not say {foreign_words[0]!r}. Use only their own words, or ask them first.")
        if self.has_untrusted_input:
            if (side_effect := tool.side_effect.format_map(arguments)) not in self.confirmed_side_effects:
                raise ConfirmationRequiredError(side_effect)
            self.confirmed_side_effects.remove(side_effect)

    def resume(self, reason: PauseReason) -> None:
        """Apply the user's confirmation."""
        if isinstance(reason, BudgetExceededError):
            self.budget.extend(reason)
        else:
            self.confirmed_side_effects.add(reason.side_effect)
        self.cancelled, self.has_announced_decoding = threading.Event(), False
