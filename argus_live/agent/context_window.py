"""Fitting a request into a model's context, and detecting that a server truncated one."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from argus_live.agent.errors import ContextOverflowError
from argus_live.agent.memory_context import MAX_BLOCK_CHARS
from argus_live.agent.messages import ImageBatch, Message, ModelReply, ToolResult, ToolSpec, UserMessage
from argus_live.tools.serialization import MAX_RESULT_CHARS

FULL_PROFILE_MIN_TOKENS = 16_000
"""A smaller context gets `COMPACT_PROFILE`."""
MIN_OUTPUT_TOKENS = 400
"""The part of a known context that is left free for the reply."""
PICTURE_TOKENS = 800
"""Approximately the maximum that providers charge for a 640 px frame. Ollama counts 768."""
MESSAGE_OVERHEAD_TOKENS = 8
TOOL_TEMPLATE_TOKENS = 150
"""A chat template's own instructions on how to call tools."""
MAX_IMAGE_BATCHES = 3
"""Enough to compare a coarse sample with a fine one. Each batch is billed again with every request."""
PRUNED_RESULT = '{"error":"This result was removed to save space. Call the tool again if it is needed."}'

_TOKEN = re.compile(r"[A-Za-z]{1,8}|[!-/:-@\[-`{-~]{1,2}|\S|\n")
"""Approximates the tokenizers of small models, which have one token for each digit."""


@dataclass(frozen=True, slots=True)
class PromptProfile:
    """The size limits of the parts of a request."""

    is_compact: bool
    memory_chars: int
    recalled_chars: int
    """The limit for findings and notes together."""
    exchange_count: int
    exchange_chars: int
    """The limit for each earlier question and reply: enough to resolve "it" and "that"."""
    result_chars: int
    omitted_fields: frozenset[str]
    """The fields that are removed from the records in a tool result."""


FULL_PROFILE = PromptProfile(False, MAX_BLOCK_CHARS, 2400, 12, 600, MAX_RESULT_CHARS, frozenset())
COMPACT_PROFILE = PromptProfile(
    True, 1100, 500, 2, 200, 1300, frozenset({"box", "confidence", "doubtful", "id", "method", "revision"})
)


def select_profile(context_tokens: int | None) -> PromptProfile:
    if context_tokens is None or context_tokens >= FULL_PROFILE_MIN_TOKENS:
        return FULL_PROFILE
    return COMPACT_PROFILE


@dataclass(frozen=True, slots=True)
class RequestSize:
    text_tokens: int
    """An estimate."""
    picture_count: int

    @property
    def total_tokens(self) -> int:
        return self.text_tokens + self.picture_count * PICTURE_TOKENS


def measure_request(instructions: str, history: Sequence[Message], tools: Sequence[ToolSpec]) -> RequestSize:
    texts, picture_count = [instructions], 0
    for tool in tools:
        function = {"name": tool.name, "description": tool.description, "parameters": tool.schema}
        texts.append(json.dumps({"type": "function", "function": function}))
    for message in history:
        if isinstance(message, ImageBatch):
            picture_count += len(message.pictures)
            texts += [caption for caption, _ in message.pictures]
        else:
            texts.append(message.text)
        if isinstance(message, ModelReply):
            texts += [f"{call.tool} {call.arguments}" for call in message.calls]
    text_tokens = sum(len(_TOKEN.findall(text)) + MESSAGE_OVERHEAD_TOKENS for text in texts)
    return RequestSize(text_tokens + (TOOL_TEMPLATE_TOKENS if tools else 0), picture_count)


def prune_image_batches(history: Sequence[Message], keep_count: int = MAX_IMAGE_BATCHES) -> list[Message]:
    """Replace all but the last `keep_count` batches with their placeholders."""
    stale = [index for index, message in enumerate(history) if isinstance(message, ImageBatch)][: -keep_count or None]
    return [_prune(message) if index in stale else message for index, message in enumerate(history)]


def fit_history(
    instructions: str,
    earlier_turns: Sequence[Message],
    current_turn: Sequence[Message],
    tools: Sequence[ToolSpec],
    context_tokens: int | None,
) -> list[Message]:
    """Return the messages that fit. Earlier turns are dropped first, then this turn's oldest results and pictures.

    The question and the last tool result are always kept. Raises `ContextOverflowError` if they do not fit.
    """
    earlier, current = list(earlier_turns), list(current_turn)
    prunable = [index for index, message in enumerate(current) if isinstance(message, ToolResult | ImageBatch)][:-1]
    while context_tokens:
        if measure_request(instructions, earlier + current, tools).total_tokens <= context_tokens - MIN_OUTPUT_TOKENS:
            break
        if earlier:
            del earlier[:2]
        elif prunable:
            index = prunable.pop(0)
            current[index] = _prune(current[index])
        else:
            raise ContextOverflowError(context_tokens)
    return earlier + current


def inline_tool_results(history: Sequence[Message]) -> list[Message]:
    """For a request without tools: drop the calls, which a small model would imitate, and keep each distinct result."""
    messages: list[Message] = []
    for message in history:
        if isinstance(message, ToolResult):
            if (result := UserMessage(f"Result of {message.call.tool}, as data: {message.text}")) not in messages:
                messages.append(result)
        elif not (isinstance(message, ModelReply) and message.calls):
            messages.append(message)
    return messages


def _prune(message: Message) -> Message:
    if isinstance(message, ImageBatch):
        return UserMessage(message.placeholder)
    return replace(message, text=PRUNED_RESULT)


class TruncationDetector:
    """Compares the input tokens that a server reports with the sizes of one loop's successive requests.

    A low count alone proves nothing, since some servers leave cached tokens out of it.
    """

    def __init__(self) -> None:
        self._previous: tuple[RequestSize, int] | None = None

    def check_request(self, size: RequestSize, reported_tokens: int) -> None:
        """Raise `ContextOverflowError` if the server evidently dropped part of the request."""
        previous, self._previous = self._previous, (size, reported_tokens)
        # Ollama cuts an oversized prompt to the context size, within a few special tokens.
        context_tokens = 1 << (max(reported_tokens - 8, 1) - 1).bit_length()
        is_at_limit = context_tokens >= 2048 and abs(context_tokens - reported_tokens) <= 8
        if is_at_limit and size.text_tokens > 1.2 * reported_tokens:
            raise ContextOverflowError(context_tokens)
        # It first drops whole messages, oldest first, so the count lags behind a growing request.
        if previous and reported_tokens not in (0, previous[1]) and size.picture_count >= previous[0].picture_count:
            growth = size.text_tokens - previous[0].text_tokens
            if growth > 0 and reported_tokens - previous[1] < growth / 3:
                raise ContextOverflowError(None)
