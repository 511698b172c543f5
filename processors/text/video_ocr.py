"""On-screen text with its time ranges.

A cascade, in which each stage costs thirty times the previous one: stroke detection, OCR of one row, and OCR of the
whole frame. Both OCR stages are rate-limited by token buckets.
"""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby

import cv2
import numpy as np

from memory.geometry import Box
from processors.media.decoder import DecodedFrame
from processors.media.images import crop_image, limit_width
from processors.media.packets import Image
from processors.text.ocr import TextReader
from processors.text.segments import TextSegment
from processors.text.text_regions import (
    Strokes,
    TextCandidate,
    are_strokes_similar,
    detect_strokes,
    find_candidates,
    is_covered,
)
from processors.token_bucket import TokenBucket

SAMPLE_INTERVAL_S = 0.45
"""With up to twice this between samples, text is still timed to within a second."""
CHANGE_THRESHOLD = 24
"""Until a pixel of `DecodedFrame.gray` has changed by this many levels, there is no new text."""
READ_WIDTH_PX = 1280
"""Larger images would cost OCR memory, for text too small to pass stroke detection."""
MIN_STROKES, MIN_LARGE_STROKES = 6.5, 10
"""Strokes that a line along a row crosses: four letters, or six at half the size, where chair legs look like text."""
MIN_LETTERS = 2
"""A single letter is usually a false positive."""
ROW_MARGIN = 0.3
"""How far letters may reach beyond their row of strokes, as a fraction of its height."""

MOVING_TEXT_INTERVAL_S = 2.0
"""Text that never holds still, because it scrolls or the camera moves, is read this often."""
ROW_OCR_BUDGET, ROW_OCR_REFILL_S = 24, 4.0
"""After this many row OCR calls that found no text, as on railings or a striped shirt, one is allowed this often."""
ROW_OCR_RESERVE = 12
"""Tokens reserved for stationary rows in a new region or one that has held text, which are most often text."""
FULL_OCR_BUDGET, FULL_OCR_REFILL_S = 3, 20.0
"""After this many full OCR calls that found nothing new, one is allowed this often."""
MAX_CACHED_REGIONS = 60
"""Regions cached in case they reappear: a few slides' worth."""

_CLOCK = re.compile(r"\d[:.：]\s?\d\d[:.：]\s?\d\d")  # noqa: RUF001


@dataclass(frozen=True, slots=True)
class TextRow:
    start: float
    end: float
    box: Box
    text: str


@dataclass(slots=True)
class _Region:
    """A row that has been read, with its strokes at that time. `text` is empty if it had none."""

    box: Box
    strokes: Strokes
    text: str
    since: float | None
    """The timestamp at which it became visible, or None while it is not."""

    def is_visible(self, strokes: Strokes) -> bool:
        return are_strokes_similar(crop_image(strokes, self.box), self.strokes)


class ScreenTextTracker:
    """Tracks the text in consecutive frames of one video chunk."""

    def __init__(self, read_frames: Callable[[float, float], Iterable[DecodedFrame]]) -> None:
        """`read_frames` decodes the frames between two timestamps, for when the supplied frames are far apart."""
        self._read_frames, self._reader = read_frames, TextReader()
        self._regions: list[_Region] = []
        self._clocks: list[Box] = []
        self._finished_rows: list[TextRow] = []
        self._time = -math.inf
        self._previous: tuple[Image, Strokes] | None = None
        self._unread_since = math.inf
        self._row_budget = TokenBucket(ROW_OCR_BUDGET, 1 / ROW_OCR_REFILL_S)
        self._full_budget = TokenBucket(FULL_OCR_BUDGET, 1 / FULL_OCR_REFILL_S)

    def update(self, frame: DecodedFrame) -> bool:
        """Process the next frame, and return whether it has new text."""
        gap = frame.time - self._time
        if gap < SAMPLE_INTERVAL_S:
            return False
        self._row_budget.refill(frame.time)
        self._full_budget.refill(frame.time)
        differs = self._previous is not None and _are_images_different(self._previous[0], frame.gray)
        if self._previous and self._unread_since == math.inf and not differs:
            self._time = frame.time
            return False
        strokes, has_new_text = detect_strokes(frame.image), False
        if differs and gap > 2 * SAMPLE_INTERVAL_S and self._has_text_changed(frame, strokes):
            for missed in self._read_frames(self._time, frame.time):
                if missed.time - self._time >= SAMPLE_INTERVAL_S:
                    has_new_text |= self._process_frame(missed, detect_strokes(missed.image))
        return self._process_frame(frame, strokes) or has_new_text

    def list_rows(self, end: float) -> list[TextRow]:
        """Return all rows read up to `end`."""
        return self._finished_rows + [
            TextRow(cached_region.since, end, cached_region.box, cached_region.text)
            for cached_region in self._regions
            if cached_region.since is not None and cached_region.text
        ]

    def list_lines(self, end: float) -> list[TextSegment]:
        """Join rows with the same time range into one segment, in reading order."""
        rows = sorted(self.list_rows(end), key=lambda row: (row.start, row.end, round(row.box.top, 2), row.box.left))
        groups = groupby(rows, key=lambda row: (row.start, row.end))
        return [TextSegment(start, stop, " ".join(row.text for row in group)) for (start, stop), group in groups]

    def _has_text_changed(self, frame: DecodedFrame, strokes: Strokes) -> bool:
        visibility_changes = (
            cached_region.text and cached_region.is_visible(strokes) != (cached_region.since is not None)
            for cached_region in self._regions
        )
        return any(visibility_changes) or (
            self._full_budget.tokens >= 1 and bool(self._find_unread_rows(frame, strokes))
        )

    def _find_unread_rows(self, frame: DecodedFrame, strokes: Strokes) -> list[TextCandidate]:
        """Return the most probable first. Large letters form a row only in the downscaled image."""
        known = self._clocks + [region.box for region in self._regions if region.is_visible(strokes)]
        rows = [
            *find_candidates(strokes, MIN_STROKES),
            *find_candidates(detect_strokes(frame.small), MIN_LARGE_STROKES),
        ]
        return sorted(
            (row for row in rows if not is_covered(row.box, known)),
            key=lambda candidate: (not candidate.bold, -candidate.box.width),
        )

    def _process_frame(self, frame: DecodedFrame, strokes: Strokes) -> bool:
        """Read the frame if a new row holds text. The row must have been there in the last, or be moving and bold."""
        previous_time, earlier = self._time, self._previous[1] if self._previous else np.zeros_like(strokes)
        self._time, self._previous = frame.time, (frame.gray, strokes)
        self._update_visibility(frame.time, strokes)

        def get_start_time(box: Box) -> float:
            return (
                previous_time if are_strokes_similar(crop_image(strokes, box), crop_image(earlier, box)) else frame.time
            )

        unread = self._find_unread_rows(frame, strokes)
        self._unread_since = min(self._unread_since, frame.time) if unread else math.inf
        is_moving = frame.time - self._unread_since >= MOVING_TEXT_INTERVAL_S
        for box, bold in unread if self._full_budget.tokens >= 1 else ():
            is_stationary = get_start_time(box) == previous_time
            reserve = 0 if is_stationary and not self._is_known_non_text(box) else ROW_OCR_RESERVE
            if not (is_stationary or (is_moving and bold)) or self._row_budget.tokens < reserve + 1:
                continue
            self._unread_since = frame.time
            if self._has_text_in_row(frame.image, box):
                has_new_text = self._read_frame(frame.image, strokes, get_start_time)
                self._cache_regions([row.box for row in unread], strokes)
                self._full_budget.tokens -= not has_new_text
                return has_new_text
            self._cache_regions([box], strokes)
            self._row_budget.tokens -= 1
        return False

    def _is_known_non_text(self, row: Box) -> bool:
        """Whether this region has been read before, and never held text."""
        text_boxes = [region.box for region in self._regions if region.text]
        return is_covered(row, (region.box for region in self._regions)) and not is_covered(row, text_boxes)

    def _has_text_in_row(self, image: Image, row: Box) -> bool:
        return _is_text(self._reader.read_row(crop_image(image, row.expand(ROW_MARGIN * row.height))))

    def _cache_regions(self, rows: list[Box], strokes: Strokes) -> None:
        """These rows are not read again while their strokes are unchanged."""
        self._regions += [_Region(row, crop_image(strokes, row).copy(), "", self._time) for row in rows]
        self._regions = [
            cached_region for cached_region in self._regions[:-MAX_CACHED_REGIONS] if cached_region.since is not None
        ] + self._regions[-MAX_CACHED_REGIONS:]

    def _update_visibility(self, time: float, strokes: Strokes) -> None:
        """Text that reappears in its region, as when someone steps away from a slide, needs no second reading."""
        for region in self._regions:
            is_visible = region.is_visible(strokes)
            if is_visible and region.since is None:
                region.since = time
            elif not is_visible and region.since is not None:
                if region.text:
                    self._finished_rows.append(TextRow(region.since, time, region.box, region.text))
                region.since = None

    def _read_frame(self, image: Image, strokes: Strokes, get_start_time: Callable[[Box], float]) -> bool:
        in_view = [region for region in self._regions if region.since is not None and region.text]
        has_new_text = False
        for text in self._reader.read(limit_width(image, READ_WIDTH_PX)):
            if _CLOCK.search(text.text):
                # A camera's burnt-in clock is new text every second.
                self._clocks.append(text.box.expand(0.02))
            elif _is_text(text.text) and not is_covered(text.box, [region.box for region in in_view]):
                self._regions.append(
                    _Region(text.box, crop_image(strokes, text.box).copy(), text.text, get_start_time(text.box))
                )
                has_new_text = True
        return has_new_text


def _is_text(text: str) -> bool:
    return sum(map(str.isalnum, text)) >= MIN_LETTERS


def _are_images_different(first: Image, second: Image) -> bool:
    return first.shape != second.shape or bool(cv2.absdiff(first, second).max() > CHANGE_THRESHOLD)
