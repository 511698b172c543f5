"""The messages of a conversation turn."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from memory.models import Evidence, Object


@dataclass(frozen=True, slots=True)
class Question:
    """What the user said or typed."""

    text: str


@dataclass(frozen=True, slots=True)
class SpeechInput:
    """Marks a question as a speech transcript, which may be wrong."""

    requests_by_name: Mapping[str, str] = field(default_factory=dict)
    """If the hypotheses disagree on an object's name: each candidate name, with the question that contains it."""
    is_doubtful: bool = False
    """Whether the recognizer's confidence is so low that the user must confirm the transcript."""


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    answered_by: Literal["direct", "llm"] = "direct"
    objects: tuple[Object, ...] = ()
    """Best match first, in their state at the queried time. Empty if unknown."""
    candidates: tuple[Object, ...] = ()
    """Objects offered for disambiguation."""
    count: int | None = None
    evidence: tuple[Evidence, ...] = ()
    """Most relevant first."""
    asks: bool = False
    """Whether the agent is waiting for a yes or a no in the next turn."""
    error: str | None = None
    """Why the LLM failed, if this is the fallback answer."""


@dataclass(frozen=True, slots=True)
class TextDelta:
    """The next speakable fragment of the reply. The fragments of a turn concatenate to the whole reply."""

    text: str


@dataclass(frozen=True, slots=True)
class ToolStep:
    """One tool call by the agent."""

    tool: str
    summary: str
    frames: tuple[Evidence, ...] = ()
    cost: float | None = None
    """Dollars spent on this question so far, where the price is known."""


@dataclass(frozen=True, slots=True)
class BudgetRequest:
    """The agent needs approval to continue, usually to exceed its budget. The user's next turn is the yes or no."""

    reason: str


@dataclass(frozen=True, slots=True)
class UsageReport:
    """The totals of all LLM requests made for one question, sub-agents included."""

    input_tokens: int
    output_tokens: int
    cost: float | None
    """In dollars. None if the model's price is unknown."""


@dataclass(frozen=True, slots=True)
class TurnAborted:
    """The latest turn was cancelled or failed, and will have no `Answer`."""


Reply = TextDelta | ToolStep | BudgetRequest | UsageReport | Answer
TurnUpdate = Question | Reply | TurnAborted
