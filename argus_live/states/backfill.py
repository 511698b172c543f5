"""Applying a region to the recording that is still kept, newest part first."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress

from argus_live.core.context import AppContext
from argus_live.recording.reader import RecordingReader
from argus_live.states.models import Classify, StateModels, build_reading
from memory.errors import ArgusError
from memory.repositories.states import StateReading, StateRegion, StateRepository
from processors.states.features import sample_region
from processors.states.tracker import SAMPLE_INTERVAL_S, ChangeGate, StateTracker

WINDOW_S = 60.0
"""The part of the recording that one transaction replaces."""
DENSE_HISTORY_S = 300.0
"""The newest recording, of this length, is always sampled densely."""
OVERLAP_S = 1.5
"""A window is read this far past both ends, so that a change at its border is debounced like any other."""


class StateBackfill:
    """An older window is sampled densely only if its ends differ, or if the log shows activity in it."""

    def __init__(self, app_context: AppContext, reader: RecordingReader, models: StateModels) -> None:
        self._app_context, self._reader, self._models = app_context, reader, models
        self._repository = StateRepository(app_context.database)

    def apply_region(self, region: StateRegion) -> Iterator[float]:
        """Continue from the region's cursor, and yield the fraction done after each window.

        It ends early if the region is changed or removed.
        """
        if (cursor := self._repository.get_backfill_cursor(region.id)) is None:
            return
        classify, spans = self._models.build_classifier(region), self._reader.list_recorded_ranges(region.source)
        classify_at = self._memoize_classification(region, classify)
        windows = [
            (span, start, min(start + WINDOW_S, span[1]))
            for span in reversed(spans)
            for start in reversed([span[0] + index * WINDOW_S for index in range(_count_windows(span))])
        ]
        total_s, done_s = sum(end - start for _, start, end in windows), 0.0
        for index, (span, start, end) in enumerate(windows):
            is_recent, done_s = done_s < DENSE_HISTORY_S, done_s + end - start
            if start >= cursor:
                continue
            if is_recent or self._has_activity(region, start, end) or classify_at(start) != classify_at(end):
                readings = self._read_densely(region, classify, start, end, span)
            else:
                readings = [StateReading(start, classify_at(start))]
            if end == span[1] < spans[-1][1]:
                # The readings between two spans, whose video is deleted, are preserved.
                following = self._repository.list_readings(region.id, end, end)
                readings.append(StateReading(end, following[0].value if following else None))
            if not self._store_window(region, start, end, readings, is_last=index == len(windows) - 1):
                return
            yield done_s / total_s

    def _store_window(
        self, region: StateRegion, start: float, end: float, readings: list[StateReading], *, is_last: bool
    ) -> bool:
        with self._app_context.database.transaction():
            if self._repository.find_region(region.name) != region:
                return False
            # The video may have been erased while it was being read.
            if any(
                first <= start + OVERLAP_S and end - OVERLAP_S <= last
                for first, last in self._reader.list_recorded_ranges(region.source, start, end)
            ):
                self._repository.replace_readings(
                    region, start, end, readings, self._app_context.get_zones(region.source)
                )
            self._repository.set_backfill_cursor(region.id, None if is_last else start)
        return True

    def _has_activity(self, region: StateRegion, start: float, end: float) -> bool:
        event_log = self._app_context.event_log
        return bool(
            event_log.list_events(source=region.source, since=start, until=end, limit=1)
            or event_log.list_present_objects(start, ["person"], region.source)
        )

    def _memoize_classification(self, region: StateRegion, classify: Classify) -> Callable[[float], str | None]:
        """Return a function of time that runs the classifier only if the region differs from its previous call."""
        values: dict[float, str | None] = {}
        gate = ChangeGate(classify)

        def classify_at(timestamp: float) -> str | None:
            if timestamp not in values:
                values[timestamp] = None
                with suppress(ArgusError):
                    frame = self._reader.read_frame(region.source, timestamp)
                    values[timestamp] = gate.classify(sample_region(frame.image, region.box, timestamp))
            return values[timestamp]

        return classify_at

    def _read_densely(
        self, region: StateRegion, classify: Classify, start: float, end: float, span: tuple[float, float]
    ) -> list[StateReading]:
        tracker, readings, stored = StateTracker(classify), [StateReading(start, None)], None
        first, last = max(start - OVERLAP_S, span[0]), min(end + OVERLAP_S, span[1])
        with suppress(ArgusError):  # Damaged or deleted video stays unknown.
            for frame in self._reader.read_frames(region.source, first, last, SAMPLE_INTERVAL_S):
                tracker.update(sample_region(frame.image, region.box, frame.time))
                if (estimate := tracker.estimate) and estimate is not stored and estimate.since.time < end:
                    stored, is_initial = estimate, estimate.since.time <= start + SAMPLE_INTERVAL_S / 2
                    if is_initial:
                        readings.clear()
                    readings.append(build_reading(estimate, start if is_initial else estimate.since.time))
        return readings


def _count_windows(span: tuple[float, float]) -> int:
    return math.ceil((span[1] - span[0]) / WINDOW_S)
