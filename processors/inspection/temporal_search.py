"""Coarse-to-fine search for the first and last frames at which a predicate holds."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from processors.inspection.color_and_diff import compute_change_mask, find_component_boxes
from processors.inspection.predicates import FramePredicate
from processors.media.packets import Image

FINEST_STRIDE_S = 0.4
"""The stride of the finest pass, so that an appearance of half a second always includes a sampled frame."""

MIN_COARSE_STRIDE_S = 8.0
"""The minimum stride of the first pass. At this stride, frames are reached by seeking instead of decoding."""

REFINEMENT_FACTOR = 5
"""The factor by which the stride shrinks from one pass to the next."""

DISTRACTOR_FRACTION = 1 / 3
"""A score below this fraction of the maximum belongs to a distractor: lips are red too."""

PARTIAL_VIEW_S = 2.0
"""A low score within this time of a high one is the same object, partly in view."""

FrameReader = Callable[[float, float, float], Iterable[tuple[float, Image]]]
"""Yields timestamps and images from a start to an end at an interval in seconds, or every frame for 0."""


@dataclass(frozen=True, slots=True)
class TemporalSearchResult:
    intervals: tuple[tuple[float, float], ...]
    """The first and last timestamp of each run of matches. Only the two outermost boundaries are exact."""
    from_start: bool
    to_end: bool
    """Whether the first and the last frame of the range match, so that the true boundary may lie outside it."""
    stride: float | None
    """The stride of the finest completed pass. A shorter interval may have been missed."""
    examined_count: int


class TemporalSearch:
    """One search of one range."""

    def __init__(self, read_frames: FrameReader, predicate: FramePredicate) -> None:
        self._read_frames = read_frames
        self._predicate = predicate
        self._scores: dict[float, float] = {}
        self._threshold = 0.0
        """A frame matches if its score exceeds this."""
        self._last_evaluation: tuple[Image, float] | None = None
        self._evaluation_count = 0

    def search(self, start: float, end: float) -> TemporalSearchResult:
        # A pass need not land on the range's last frame.
        for time, image in list(self._read_frames(max(start, end - FINEST_STRIDE_S), end, 0))[-1:]:
            self._evaluate_frame(time, image)
        finest = None
        for stride in _iter_strides(end - start, self._predicate.max_evaluations):
            matches = self._list_matches()
            # After a match, only an earlier or a later interval can change the result.
            open_ranges = [(start, matches[0]), (matches[-1], end)] if matches else [(start, end)]
            if not all(self._scan(*interval, stride) for interval in open_ranges):
                break
            finest = stride
        self._threshold = _compute_threshold(self._scores)
        if matches := self._list_matches():
            self._bisect_boundary(
                max((time for time in self._scores if time < matches[0]), default=matches[0]), matches[0]
            )
            self._bisect_boundary(
                matches[-1], min((time for time in self._scores if time > matches[-1]), default=matches[-1])
            )
        runs = [(is_match, [*times]) for is_match, times in groupby(sorted(self._scores), self._matches_at)]
        intervals = tuple((times[0], times[-1]) for is_match, times in runs if is_match)
        run_matches = [is_match for is_match, _ in runs]
        return TemporalSearchResult(intervals, any(run_matches[:1]), any(run_matches[-1:]), finest, len(self._scores))

    def _matches_at(self, time: float) -> bool:
        return self._scores[time] > self._threshold

    def _list_matches(self) -> list[float]:
        return sorted(filter(self._matches_at, self._scores))

    def _scan(self, start: float, end: float, stride: float) -> bool:
        """Return whether the pass reached `end` within the predicate's evaluation budget."""
        for time, image in self._read_frames(start, end, stride):
            if (
                self._predicate.max_evaluations is not None
                and self._evaluation_count >= self._predicate.max_evaluations
            ):
                return False
            self._evaluate_frame(time, image)
        return True

    def _bisect_boundary(self, earlier: float, later: float) -> None:
        """Bisect between a matching and a non-matching frame until they are adjacent."""
        before = self._matches_at(earlier)
        while later - earlier > 2 * FINEST_STRIDE_S:
            middle = next(iter(self._read_frames((earlier + later) / 2, later, 0)), None)
            if middle is None or not earlier < middle[0] < later:
                break
            earlier, later = (middle[0], later) if self._evaluate_frame(*middle) == before else (earlier, middle[0])
        if earlier < later:
            between = list(self._read_frames(earlier, min(later, earlier + 4 * FINEST_STRIDE_S), 0))
            bisect_left(between, True, key=lambda frame: self._evaluate_frame(*frame) != before)

    def _evaluate_frame(self, time: float, image: Image) -> bool:
        if time not in self._scores:
            # A model need not run again on an unchanged image.
            if (
                self._last_evaluation is None
                or not self._predicate.max_evaluations
                or find_component_boxes(compute_change_mask(self._last_evaluation[0], image))
            ):
                self._last_evaluation = image, self._predicate.score(image)
                self._evaluation_count += 1
            self._scores[time] = self._last_evaluation[1]
        return self._matches_at(time)


def _compute_threshold(scores: dict[float, float]) -> float:
    """Return a score threshold that separates the target from distractors, or 0 if there are none."""
    times, levels = np.array(sorted(scores.items()), float).reshape(-1, 2).T
    highest = levels.max(initial=0) * DISTRACTOR_FRACTION
    strong = times[levels > highest]
    is_isolated = np.searchsorted(strong, times - PARTIAL_VIEW_S) == np.searchsorted(strong, times + PARTIAL_VIEW_S)
    return float(min(2 * levels[is_isolated].max(initial=0), highest))


def _iter_strides(length: float, max_evaluations: int | None) -> Iterator[float]:
    """Yield the stride of each pass, in seconds. Every fine pass decodes the whole range, so there are few."""
    if max_evaluations is not None:
        # The first pass always completes, and uses at most half of the evaluation budget.
        yield (stride := max(2 * length / max_evaluations, MIN_COARSE_STRIDE_S))
        while (
            length / FINEST_STRIDE_S > max_evaluations and (stride := stride / REFINEMENT_FACTOR) > 2 * FINEST_STRIDE_S
        ):
            yield stride
    yield FINEST_STRIDE_S
