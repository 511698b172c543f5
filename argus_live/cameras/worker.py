"""Runs one camera's packets through the perception pipeline, and logs its events and its online status."""

import gc
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from argus_live.cameras.packet_queue import Item, PacketQueue
from argus_live.core.context import AppContext
from argus_live.inference.priority import lower_thread_priority
from argus_live.ingest.orientation import SourceOrientation
from argus_live.recording.recorder import GAP_S
from memory.errors import ArgusError
from memory.models import EventType
from memory.observations import Observation
from memory.repositories.backgrounds import BackgroundRepository
from memory.repositories.erasure import count_erasures
from processors.media.decoder import MICROSECONDS, DecodedFrame
from processors.media.network_source import READ_TIMEOUT_S
from processors.media.packets import Packet, PacketRotator

if TYPE_CHECKING:
    from argus_live.ingest.writer import ObservationWriter
    from processors.perception.pipeline import Pipeline

HEARTBEAT_INTERVAL_S = 1.0
"""The update interval of `watched_until`, which bounds the error of the `offline` event after a crash."""

RETRY_S = 3.0
"""The retry delay after the pipeline or the database fails."""

RECOVERY_S = 5.0
"""A failure is over once the pipeline has processed this much video since, with or without an event."""

NICENESS = 5
"""Perception yields the CPU to voice and the dashboard, but is not starved by other programs."""


class PerceptionWorker:
    """`run` executes on a dedicated thread, the only writer of this camera's events, so they are ordered."""

    def __init__(
        self,
        name: str,
        app_context: AppContext,
        observation_writer: "ObservationWriter",
        register_source: Callable[[float], None],
        *,
        live: bool,
    ) -> None:
        self.queue = PacketQueue()
        self.ready = threading.Event()
        """Set once the models are loaded."""
        self.slowdown = 1.0
        """The factor by which the analysis interval is multiplied."""
        self.problem: str | None = None
        self._name, self._app_context, self._observation_writer, self._live = (
            name,
            app_context,
            observation_writer,
            live,
        )
        self._register_source, self._online_since = register_source, 0.0
        self._pipeline: Pipeline | None = None
        self.orientation = SourceOrientation(name, app_context, lambda: observation_writer.detector)
        self._rotator = PacketRotator()
        self._backgrounds = BackgroundRepository(app_context.database, name)
        self._initial_view: tuple[float, bytes] | None = None
        """The timestamp and thumbnail of the stored view from which the pipeline resumes."""
        self._erasure_count, self._masks = 0, app_context.get_masks(name)
        self._detect_settings, self._interval = app_context.settings.detect, 0.0
        self._last_timestamp: float | None = None
        """The timestamp of the last analyzed packet, or None while offline."""
        self._heartbeat_time, self._last_packet_time = 0.0, time.monotonic()
        self._start_time = time.time()
        self._stopping = threading.Event()

    def run(self) -> None:
        lower_thread_priority(NICENESS)
        stop_listening = self._observation_writer.frames.listen(self._observe_frame)
        try:
            self._process_items()
        finally:
            stop_listening()

    def _observe_frame(self, message: tuple[str, DecodedFrame]) -> None:
        source, frame = message
        if source == self._name:
            self.orientation.observe(frame)

    def _process_items(self) -> None:
        while True:
            item = None
            try:
                self._prepare()
                item = self.queue.get(timeout=1.0)
                self._app_context.reply_reservation.wait_until_released()
                self._handle_item(item)
            except Exception as error:
                self._handle_failure(error)
                if self._stopping.wait(RETRY_S):
                    return
            finally:
                if isinstance(item, threading.Event):
                    item.set()
            if item == "stop":
                return

    def catch_up(self) -> threading.Event:
        """Request that all queued packets be analyzed now. The returned event is set once the results are logged."""
        done = threading.Event()
        if self._last_timestamp is None:
            done.set()
        else:
            self.queue.put(done)
        return done

    def stop(self) -> None:
        self._stopping.set()
        self.queue.put("stop")

    def _prepare(self) -> None:
        if self._pipeline is None and not self._stopping.is_set():
            self._detect_settings, self._initial_view = (
                self._app_context.settings.detect,
                self._backgrounds.get_initial_view(),
            )
            self._erasure_count = self._count_view_erasures()
            self._masks = self._app_context.get_masks(self._name)
            self._pipeline = self._observation_writer.create_pipeline(self._name, is_live=True)
            self._observation_writer.resume(self._name)
            self._interval, self._last_packet_time = self._pipeline.interval, time.monotonic()
            self.ready.set()

    def _handle_item(self, item: Item | None) -> None:
        if isinstance(item, Packet):
            self._process_packet(item)
        elif isinstance(item, threading.Event):
            if self._pipeline and self._last_timestamp is not None:
                self._write(self._pipeline.catch_up(), self._last_timestamp)
        elif item or (self._live and time.monotonic() - self._last_packet_time > READ_TIMEOUT_S):
            self._go_offline()

    def _process_packet(self, packet: Packet) -> None:
        self._last_packet_time = time.monotonic()
        has_gap = self._live and self._last_timestamp is not None and packet.time - self._last_timestamp > GAP_S
        is_view_erased = self._last_timestamp is None and self._initial_view != self._backgrounds.get_initial_view()
        if has_gap or is_view_erased or (packet.keyframe and self._is_outdated()):
            if self._last_timestamp is not None:
                self._go_offline()
            self._pipeline = None
            self._prepare()
        if self._pipeline is None or (self._last_timestamp is None and not packet.keyframe):
            return
        # Rounded like a decoded frame's timestamp, so that its events do not precede `online`.
        timestamp = round(packet.time * MICROSECONDS) / MICROSECONDS
        if self._last_timestamp is None:
            self._register_source(timestamp)
            self._observation_writer.write_status(self._name, EventType.ONLINE, timestamp)
            self._online_since = timestamp
        self._last_timestamp = max(self._last_timestamp or 0, timestamp)
        self._pipeline.interval = self._interval * self.slowdown
        if packet.keyframe:
            self.orientation.save(timestamp)
        self._write(self._pipeline.feed(self._rotator.rotate(packet, self.orientation.degrees)), self._last_timestamp)

    def _is_outdated(self) -> bool:
        """An erasure may have deleted objects that are still in view, which only a new pipeline reports again."""
        settings = self._app_context.settings.detect, self._app_context.get_masks(self._name)
        return self._count_view_erasures() != self._erasure_count or settings != (self._detect_settings, self._masks)

    def _count_view_erasures(self) -> int:
        """A range that ended before the current view began contains no object that is in view."""
        return count_erasures(
            self._app_context.database, self._name, self._initial_view[0] if self._initial_view else self._start_time
        )

    def _write(self, observations: list[Observation], until: float) -> None:
        events = self._observation_writer.write(self._name, observations) if observations else []
        if events or until - self._heartbeat_time >= HEARTBEAT_INTERVAL_S:
            self._app_context.sources.set_watched_until(self._name, until)
            self._heartbeat_time = until
        if events or until - self._online_since >= RECOVERY_S:
            self.problem = None

    def _go_offline(self) -> None:
        self._last_packet_time = time.monotonic()
        last, self._last_timestamp = self._last_timestamp, None
        if last is not None:
            if self._pipeline:
                self._write(self._pipeline.finish(), last)
            self._app_context.sources.set_watched_until(self._name, last)
        self._observation_writer.write_status(self._name, EventType.OFFLINE, last or self._start_time)
        if last is not None:
            self._pipeline = None
            # The pipeline has reference cycles, so its images would otherwise stay allocated until a full collection.
            gc.collect()

    def _handle_failure(self, error: Exception) -> None:
        """A new pipeline starts from the stored background, so a change that could not be logged is detected again."""
        problem = str(error) if isinstance(error, ArgusError) else "an internal error. Please report it."
        if problem != self.problem:
            self._app_context.publish_notice(f"Cannot examine {self._name}: {problem}")
            if not isinstance(error, ArgusError):
                logging.getLogger(__name__).error("The pipeline failed", exc_info=error)
        self.problem, self._pipeline = problem, None
        with suppress(Exception):
            self._go_offline()
