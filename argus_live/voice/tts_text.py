"""Text normalization for speech synthesis: clause splitting and verbalization."""

import re
from datetime import datetime

from argus_live.core.time import describe_time

MAX_CLAUSE_CHARS = 240
"""Text without punctuation is split at this length."""

_SENTENCE_END = re.compile(r"(?<!\b[A-Za-z])(?<!\b[MD]r)(?<!\bMrs)(?<!^\d)[.!?]+[\"'”’)*]*\s+|[\u3002\uff01\uff1f]|\n+")
_CLAUSE_END = re.compile(r"[,;:]\s+")

_ISO_TIMESTAMP = re.compile(r"(?:\b(?:at|on) )?(\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)")
_MARKUP_REPLACEMENTS = [
    (r"!?\[([^\]]*)\]\([^)]*\)", r"\1"),  # a Markdown link keeps its text
    (r"\b(?:at )?(?:[a-z]+://|www\.)\S*[^\s.,;!?)]", ""),
    (r"\[+[^\]]*\]+|</?[A-Za-z][^>]*>", ""),  # citations, boxes, Piper's raw phonemes, tags
    (r"\((?:object|event|evidence|id)\b[^)]*\)|\(#\d+\)|(?<=\bobject) #?\d+|(?:\bid:? |#)\d+", ""),
    (r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", ""),
    (r"^\s*(?:[-+>•]|\d+\.)\s+|[*`#~|\[\]<>]|[\u2600-\u27bf\ufe0f\U0001f000-\U0001faff]", ""),
    (r"_|(?<=\btop)-|(?<=\bbottom)-", " "),
    (r"\s+(?=[.,;:!?])", ""),
]
_VIDEO_POSITION = re.compile(r"\b(?:[Aa]t )?(?:(\d+):)?(\d+):(\d\d)(?= into )")
_CLOCK_TIME = re.compile(r"\b(\d?\d):(\d\d)(?::\d\d)?(?: ?([ap])(?:m\b|\.m\.))?", re.IGNORECASE)


class ClauseSplitter:
    """Splits a streamed reply into a short first clause, which lowers latency, and then sentences."""

    def __init__(self) -> None:
        self._buffer, self._is_first = "", True

    def feed(self, text: str) -> list[str]:
        """Return the completed clauses. Together with `flush`, they concatenate to the input."""
        self._buffer += text
        clauses = []
        while end := self._find_clause_end():
            clauses.append(self._buffer[:end])
            self._buffer, self._is_first = self._buffer[end:], False
        return clauses

    def flush(self) -> list[str]:
        remainder, self._buffer = self._buffer, ""
        return [remainder] if remainder else []

    def _find_clause_end(self) -> int:
        ends = [_SENTENCE_END.search(self._buffer), _CLAUSE_END.search(self._buffer) if self._is_first else None]
        end = min((match.end() for match in ends if match), default=0)
        if (end or len(self._buffer)) > MAX_CLAUSE_CHARS:
            return self._buffer.rfind(" ", 0, MAX_CLAUSE_CHARS) + 1 or MAX_CLAUSE_CHARS
        return end


def verbalize(clause: str, now: float, language: str = "en") -> str:
    """Remove ids, URLs and markup from `clause`, and spell out its times."""
    for pattern, replacement in _MARKUP_REPLACEMENTS:
        clause = re.sub(pattern, replacement, clause)
    if language.startswith("en"):
        clause = _ISO_TIMESTAMP.sub(lambda match: _format_timestamp(match, now), clause)
        clause = _CLOCK_TIME.sub(_format_clock_time, _VIDEO_POSITION.sub(_format_position, clause))
    return " ".join(clause.split()) if re.search(r"\w", clause) else ""


def _format_timestamp(match: re.Match[str], now: float) -> str:
    try:
        return describe_time(datetime.fromisoformat(match[1]).timestamp(), now, None)
    except ValueError:
        return match[0]


def _format_position(match: re.Match[str]) -> str:
    counts = zip((int(part or 0) for part in match.groups()), ("hour", "minute", "second"), strict=True)
    return " ".join(f"{count} {unit}{'' if count == 1 else 's'}" for count, unit in counts if count) or "0 seconds"


def _format_clock_time(match: re.Match[str]) -> str:
    hour, minute, meridiem = int(match[1]), int(match[2]), (match[3] or "").upper()
    if hour > 23 or minute > 59:
        return match[0]
    if not meridiem and not 1 <= hour <= 12:
        meridiem = "P" if hour else "A"
    minutes = f" oh {minute}" if 0 < minute < 10 else f" {minute}" if minute else "" if meridiem else " o'clock"
    return f"{hour % 12 or 12}{minutes}" + (f" {meridiem}M" if meridiem else "")
