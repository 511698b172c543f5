"""The tools' only access to recorded frames, so that all decoding can be budgeted and cancelled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from argus_live.queries.sources import (
    has_deleted_recording,
)
from argus_live.recording.reader import NEAR_S, Frame
from argus_live.tools.context import ToolContext
from memory.errors import ArgusError
from memory.models import Evidence

decode_guard = ContextVar[Callable[[Evidence], None]]("decode_guard", default=lambda span: None)
"""Called before a range is opened and for each frame. The agent's guard raises when over budget or cancelled."""

ESTIMATED_TIME_CAVEAT = "Its time is estimated, since the file holds no timestamps."
MISSING_FOOTAGE_CAVEAT = "Part of that time was never recorded or has been deleted."

MIN_GAP_S = 1.0
"""A shorter gap is a slow camera's frame interval, not missing footage."""


class NoFootageError(ArgusError):
    """The requested time was never recorded or has been deleted, or its file has moved."""


@dataclass(frozen=True, slots=True)
class FootageGap:
    """Part of a range that has no footage."""

    start: float
    end: float
    why: Literal["never recorded", "deleted"]


class VideoRange:
    """A time range of one source, clipped to `as_of`, the time of the question."""

    def __init__(self, context: ToolContext, as_of: float, source: str, start: float, end: float | None = None) -> None:
        end = start if end is None else end
        if end < start:
            raise ArgusError("That range ends before it starts. Give the earlier time first.")
        if start > as_of + NEAR_S:
            raise NoFootageError("That time is later than the moment asked at, so there is nothing to see of it.")
        self._recording_reader = context.recording_reader
        self.estimated = False
        """Whether any frame read so far has an estimated timestamp."""
        start, end = min(start, as_of), min(end, as_of)
        with _translate_errors():
            spans = [
                (max(range_start, start), min(range_end, end))
                for range_start, range_end in self._recording_reader.list_recorded_ranges(source, start, end)
            ]
            if not spans:
                # `read_frame` raises the reason, unless a frame lies within its tolerance.
                spans = [(self._recording_reader.read_frame(source, start).time,) * 2]
        self._spans = spans
        self.span = Evidence(source, spans[0][0], spans[-1][1])
        edges = [start, *(edge for span in spans for edge in span), end]
        margin = MIN_GAP_S / 2
        self.gaps = tuple(
            FootageGap(
                range_start,
                range_end,
                "deleted"
                if has_deleted_recording(context.app_context, source, range_start + margin, range_end - margin)
                else "never recorded",
            )
            for range_start, range_end in zip(edges[::2], edges[1::2], strict=True)
            if range_end - range_start > MIN_GAP_S
        )
        decode_guard.get()(self.span)

    @property
    def length(self) -> float:
        return self.span.end - self.span.start

    @property
    def limits(self) -> str:
        """The caveats that apply to any finding from this range."""
        notes = {ESTIMATED_TIME_CAVEAT: self.estimated, MISSING_FOOTAGE_CAVEAT: self.gaps}
        return "".join(f" {note}" for note, applies in notes.items() if applies)

    def read_first_frame(self) -> Frame:
        with _translate_errors():
            frame = self._recording_reader.read_frame(self.span.source, self.span.start)
        return self._record_frame(frame)

    def sample_frames(self, max_count: int, min_interval: float = 0.25) -> Iterator[Frame]:
        """Return up to `max_count` evenly spaced frames, including both ends of the range."""
        if self.length < min_interval:
            return iter([self.read_first_frame()])
        frames = self.iter_frames(max(self.length / (max_count - 1), min_interval))
        return chain([next(frames, None) or self.read_first_frame()], frames)

    def iter_frames(self, interval: float, start: float | None = None, end: float | None = None) -> Iterator[Frame]:
        """Yield a frame every `interval` seconds, or every frame for 0, between `start` and `end`."""
        source = self.span.source
        start, end = self.span.start if start is None else start, self.span.end if end is None else end
        if any(range_start <= end and start <= range_end for range_start, range_end in self._spans):
            yield from map(self._record_frame, self._recording_reader.read_frames(source, start, end, interval))

    def _record_frame(self, frame: Frame) -> Frame:
        decode_guard.get()(self.span)
        self.estimated |= frame.estimated
        return frame


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except ArgusError as error:
        raise NoFootageError(str(error)) from None
