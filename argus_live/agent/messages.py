"""The provider-independent messages that are exchanged with a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    schema: Mapping[str, object]


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    tool: str
    arguments: str
    """The raw model output, which may be invalid JSON."""


@dataclass(frozen=True, slots=True)
class UserMessage:
    text: str


@dataclass(frozen=True, slots=True)
class ImageBatch:
    """The pictures of one step. They are sent as a user message, since gateways accept only text in a tool result."""

    pictures: tuple[tuple[str, bytes], ...]
    """(caption, JPEG) pairs."""
    placeholder: str = ""
    """The text that replaces the batch once it is pruned."""


@dataclass(frozen=True, slots=True)
class ModelReply:
    text: str
    calls: tuple[ToolCall, ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0
    original: object = field(default=None, repr=False)
    """The provider's representation, which must be sent back unchanged if it contains signed reasoning."""


@dataclass(frozen=True, slots=True)
class ToolResult:
    call: ToolCall
    text: str


Message = UserMessage | ImageBatch | ModelReply | ToolResult
