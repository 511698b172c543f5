"""The prompts that precede a spoken request: what was said, and whether data may be discarded."""

import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from argus_live.core.messages import Answer, SpeechInput
from argus_live.nlu.yes_no import parse_yes_no

PROMPT_TIMEOUT_S = 60.0
"""A later "yes" is more likely to belong to another conversation in the room."""

_CHOICE_FILLERS = frozenset({"the", "my", "a", "an", "i", "said", "meant", "mean", "one", "please"})
_ORDINALS = ("first", "second", "third")
_REPEAT_REQUEST = "Sorry. What was the question?"


@dataclass(frozen=True, slots=True)
class _PendingPrompt:
    request: str = ""
    """The request that a yes confirms."""
    refusal_text: str = "All right, I've changed nothing."
    """The reply to a no."""
    requests_by_name: Mapping[str, str] = field(default_factory=dict)
    created_at: float = field(default_factory=time.monotonic)


class Clarifier:
    """Holds the pending prompt of one conversation. Any input other than a reply to it withdraws it."""

    def __init__(self, describe_loss: Callable[[str], str | None]) -> None:
        """`describe_loss` returns what a request would discard, or None if it discards nothing."""
        self._describe_loss = describe_loss
        self._pending: _PendingPrompt | None = None

    def is_reply(self, text: str) -> bool:
        return self._parse_reply(text) is not None

    def resolve_request(self, text: str, speech: SpeechInput | None) -> str | Answer:
        """Return the request to execute, or the prompt that replaces it."""
        reply, pending, self._pending = self._parse_reply(text), self._pending, None
        if isinstance(reply, Answer) or (reply and pending and pending.request):
            return reply
        if reply is None and speech and speech.requests_by_name:
            self._pending = _PendingPrompt(requests_by_name=speech.requests_by_name)
            return Answer(f"Did you say {' or '.join(speech.requests_by_name)}?")
        request = reply or text
        if speech and (loss := self._describe_loss(request)):
            self._pending = _PendingPrompt(request)
            return Answer(f"{loss} Shall I go on?", asks=True)
        if reply is None and speech and speech.is_doubtful:
            self._pending = _PendingPrompt(request, _REPEAT_REQUEST)
            return Answer('Did you say "{}"?'.format(request.rstrip(".?!")), asks=True)
        return request

    def _parse_reply(self, text: str) -> str | Answer | None:
        pending = self._pending
        if pending is None or time.monotonic() - pending.created_at > PROMPT_TIMEOUT_S:
            return None
        confirmed, words = parse_yes_no(text), _extract_content_words(text)
        if pending.request:
            if confirmed is None:
                return None
            return pending.request if confirmed else Answer(pending.refusal_text)
        if confirmed is False or words == ["neither"]:
            return Answer(_REPEAT_REQUEST)
        for ordinal, (name, request) in zip(_ORDINALS, pending.requests_by_name.items(), strict=False):
            if words in ([ordinal], _extract_content_words(name)):
                return request
        return None


def _extract_content_words(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text.casefold()) if word not in _CHOICE_FILLERS]
