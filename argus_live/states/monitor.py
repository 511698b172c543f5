"""Keeping the values of live cameras' regions current."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from argus_live.core.context import AppContext
from argus_live.recording.reader import RecordingReader
from argus_live.states.models import StateModels, build_reading
from memory.errors import ArgusError
from memory.repositories.erasure import is_retained
from memory.repositories.states import StateRegion, StateRepository
from processors.media.decoder import DecodedFrame
from processors.media.packets import Image
from processors.states.features import sample_region
from processors.states.tracker import SAMPLE_INTERVAL_S, StateTracker

IDLE_INTERVAL_S = 15.0
"""Perception examines no frame of a still room. The recording is then read this often, for a change that it missed."""
UNSETTLED_INTERVAL_S = 1.0
"""The same while a value awaits confirmation."""


@dataclass(slots=True)
class _TrackedRegion:
    region: StateRegion
    tracker: StateTracker
    sampled_at: float = 0.0
    polled_at: float = 0.0
    stored_at: float | None = None
    """The time of the last reading that `tracker` produced."""


class StateMonitor:
    """`submit_frame` is called on the cameras' threads, and `poll` on one other."""

    def __init__(
        self,
        app_context: AppContext,
        reader: RecordingReader,
        get_models: Callable[[], StateModels],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._app_context, self._reader, self._get_models, self._clock = app_context, reader, get_models, clock
        self._repository = StateRepository(app_context.database)
        self._tracked: dict[StateRegion, _TrackedRegion] = {}
        self._sources: frozenset[str] = frozenset()
        self._frames: dict[str, tuple[float, Image]] = {}

    def submit_frame(self, source: str, frame: DecodedFrame) -> None:
        if source in self._sources:
            self._frames[source] = (frame.time, frame.image)

    def poll(self) -> None:
        now, event_log = self._clock(), self._app_context.event_log
        regions = [
            region
            for region in self._repository.list_regions()
            if len(region.values) > 1 and self._app_context.sources.require(region.source).live
            if event_log.get_unwatched_start(region.source, now) is None
        ]
        self._tracked = {region: self._tracked.get(region) or self._track_region(region) for region in regions}
        self._sources = frozenset(region.source for region in regions)
        frames = {source: self._frames.pop(source) for source in list(self._frames)}
        for tracked in self._tracked.values():
            source = tracked.region.source
            interval_s = IDLE_INTERVAL_S if tracked.tracker.is_settled else UNSETTLED_INTERVAL_S
            if source not in frames and now - tracked.polled_at >= interval_s:
                tracked.polled_at = now
                with suppress(ArgusError):  # Nothing is recorded at present.
                    recorded = self._reader.read_frame(source, self._app_context.sources.require(source).watched_until)
                    frames[source] = (recorded.time, recorded.image)
            if source in frames and frames[source][0] - tracked.sampled_at >= SAMPLE_INTERVAL_S / 2:
                tracked.sampled_at, tracked.polled_at = frames[source][0], now
                tracked.tracker.update(sample_region(frames[source][1], tracked.region.box, tracked.sampled_at))
                self._store_estimate(tracked)

    def _track_region(self, region: StateRegion) -> _TrackedRegion:
        return _TrackedRegion(region, StateTracker(self._get_models().build_classifier(region)))

    def _store_estimate(self, tracked: _TrackedRegion) -> None:
        """The stored value is compared each time, because an erasure or a backfill may have replaced it."""
        region, estimate = tracked.region, tracked.tracker.estimate
        if estimate is None:
            return
        newest = self._repository.get_newest_reading(region.id)
        if (newest.value if newest else None) == estimate.value:
            tracked.stored_at = estimate.since.time
            return
        is_new = tracked.stored_at != estimate.since.time and (newest is None or newest.time < estimate.since.time)
        if not (is_new or tracked.tracker.is_settled):
            return
        tracked.stored_at = estimate.since.time
        reading = build_reading(estimate, estimate.since.time if is_new else tracked.sampled_at)
        with self._app_context.publisher.transaction():
            if self._repository.find_region(region.name) != region:
                return
            if not is_retained(self._app_context.database, region.source, estimate.since.time):
                # The estimate holds a frame from an erased range, so tracking restarts from the next frame.
                self._tracked[region] = self._track_region(region)
                return
            self._repository.append_reading(region, reading, self._app_context.get_zones(region.source))
