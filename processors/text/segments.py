"""The common output type of captions, transcription and OCR."""

from typing import NamedTuple


class TextSegment(NamedTuple):
    start: float
    end: float
    text: str
    words: tuple[tuple[float, str], ...] = ()
    """Each word with its start time, if available."""
