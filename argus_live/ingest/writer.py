"""Writes observations to the event log, runs recognition on them, and publishes the resulting events."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, cast

from argus_live.core.context import AppContext
from argus_live.core.event_bus import EventBus
from argus_live.enrollment.service import EnrollmentService
from argus_live.inference.open_vocabulary import OpenVocabularyProvider
from argus_live.settings.detect import DetectSettings
from memory.association.associator import ObjectAssociator
from memory.models import BLANK_PICTURE, Event, EventType
from memory.observations import BackgroundSnapshot, Observation, TrackUpdate
from memory.repositories.backgrounds import BackgroundRepository
from processors.detection.detectors import Detector, load_detector
from processors.imaging.presence import check_presence
from processors.media.decoder import DecodedFrame
from processors.perception_models import PerceptionModels

if TYPE_CHECKING:
    from argus_live.ingest.ray_backend import Cluster
    from processors.perception.pipeline import Pipeline


class ObservationWriter:
    def __init__(
        self, app_context: AppContext, enrollment_service: EnrollmentService, open_vocabulary: OpenVocabularyProvider
    ) -> None:
        self._app_context = app_context
        self._enrollment_service = enrollment_service
        self._open_vocabulary = open_vocabulary
        self.activity = EventBus[tuple[str, TrackUpdate]]()
        """Each source's latest `TrackUpdate`."""
        self.frames = EventBus[tuple[str, DecodedFrame]]()
        """Each live frame that perception processes in this process."""
        self.cluster: Cluster | None = None
        """The cluster that runs the pipelines of live cameras, or None to run them locally."""
        self._associators: dict[str, ObjectAssociator] = {}
        self._write_lock, self._load_lock = threading.RLock(), threading.Lock()
        self._get_cached_detector = cache(self._load_detector)

    @property
    def detector(self) -> Detector:
        with self._load_lock:
            return self._get_cached_detector(self._app_context.settings.detect)

    def create_pipeline(self, source: str, *, is_live: bool) -> "Pipeline":
        """Create a pipeline. A live camera's starts from the stored background, to detect changes made since."""
        self._enrollment_service.prepare()
        background = BackgroundRepository(self._app_context.database, source).load_background() if is_live else None
        masks = self._app_context.get_masks(source)
        if self.cluster and is_live:
            return cast("Pipeline", self.cluster.create_pipeline(background, masks))
        every_frame = self._app_context.settings.detect.every_frame
        models = PerceptionModels(self.detector, self._enrollment_service.embedder, self._open_vocabulary.get_scorer)
        models.embedder.warm_up()
        # Imported last: loading the models releases the GIL, so it overlaps with the main thread's imports.
        from processors.perception.pipeline import Pipeline

        pipeline = Pipeline(models, every_frame=every_frame, background=background, masks=masks)
        if is_live:
            pipeline.on_frame = lambda frame: self.frames.send((source, frame))
        return pipeline

    def write(self, source: str, observations: Sequence[Observation]) -> list[Event]:
        if not observations:
            return []
        with self.batch():
            last_id = self._app_context.event_log.get_last_id()
            associator = self._associators.get(source) or ObjectAssociator(
                self._app_context.database, source, check_presence
            )
            self._associators[source] = associator
            associator.observe(observations, self._app_context.get_zones(source))
            events = self._app_context.event_log.list_events_after(last_id)
            if events or any(
                isinstance(observation, BackgroundSnapshot) and observation.is_new_view for observation in observations
            ):
                self._enrollment_service.recognize(source, observations, events)
                # Recognition may have merged two objects.
                events = self._app_context.event_log.list_events_after(last_id)
        for event in events:
            if event.reason == BLANK_PICTURE and event.kind is EventType.OFFLINE:
                self._app_context.publish_notice(f"{event.text}, so nothing is being watched there.")
        if latest := next(
            (observation for observation in reversed(observations) if isinstance(observation, TrackUpdate)), None
        ):
            self.activity.send((source, latest))
        return events

    def write_status(self, source: str, kind: EventType, time: float) -> None:
        """Log that the source went offline or came online."""
        with self.batch():
            self._app_context.sources.log_status(source, kind, time)

    def resume(self, source: str) -> None:
        """Reset association for `source`. The next observations come from a new pipeline, whose track ids restart."""
        with self._write_lock:
            self._associators.pop(source, None)

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Group writes in one `EventPublisher.transaction`."""
        with self._write_lock:
            try:
                with self._app_context.publisher.transaction():
                    yield
            except BaseException:
                self._associators.clear()  # Their state refers to rows that were rolled back.
                raise

    def _load_detector(self, detect: DetectSettings) -> Detector:
        models, is_sample = self._app_context.models, self._app_context.is_sample
        return load_detector(models, detect.model, detect.device, detect.confidence, allow_float=is_sample)
