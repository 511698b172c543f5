"""The composition root. Each service is built on first use, so that a short command imports only what it needs."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar, cast

from argus_live.core.context import AppContext
from argus_live.core.periodic import PeriodicWorker

if TYPE_CHECKING:
    from pathlib import Path

    from argus_live.alerts.inbox import AlertInbox
    from argus_live.alerts.monitor import AlertMonitor
    from argus_live.alerts.service import AlertRuleService
    from argus_live.cameras.supervisor import CameraSupervisor
    from argus_live.enrollment.service import EnrollmentService
    from argus_live.indexing.job import IndexingJob
    from argus_live.indexing.progress import Progress
    from argus_live.indexing.service import IndexingService
    from argus_live.inference.open_vocabulary import OpenVocabularyProvider
    from argus_live.ingest.writer import ObservationWriter
    from argus_live.integrations.metrics import MetricsCollector
    from argus_live.maintenance.erasure import ErasureService
    from argus_live.recording.reader import RecordingReader
    from argus_live.search.indexer import SearchIndexer
    from argus_live.search.lookup import ObjectLookup
    from argus_live.search.registry import ObjectRegistry
    from argus_live.search.service import ObjectSearch
    from argus_live.states.models import StateModels
    from argus_live.states.queries import StateQueries
    from argus_live.states.service import StateService
    from argus_live.voice.context import VoiceContext

T = TypeVar("T")

ALERT_POLL_INTERVAL_S = 0.5


class Container:
    def __init__(self, app_context: AppContext) -> None:
        self.app_context = app_context
        self._instances: dict[str, object] = {}
        self._lock = threading.RLock()
        self._workers: list[PeriodicWorker] = []

    @property
    def recording_reader(self) -> "RecordingReader":
        from argus_live.recording.reader import RecordingReader

        return self._get_or_create("recording_reader", lambda: RecordingReader(self.app_context))

    @property
    def enrollment_service(self) -> "EnrollmentService":
        from argus_live.enrollment.service import EnrollmentService

        return self._get_or_create(
            "enrollment_service", lambda: EnrollmentService(self.app_context, self.recording_reader)
        )

    @property
    def observation_writer(self) -> "ObservationWriter":
        from argus_live.ingest.writer import ObservationWriter

        return self._get_or_create(
            "observation_writer",
            lambda: ObservationWriter(self.app_context, self.enrollment_service, self.open_vocabulary),
        )

    @property
    def open_vocabulary(self) -> "OpenVocabularyProvider":
        from argus_live.inference.open_vocabulary import OpenVocabularyProvider

        return self._get_or_create(
            "open_vocabulary",
            lambda: OpenVocabularyProvider(
                self.app_context.models, lambda: self.app_context.settings.detect.open_vocabulary
            ),
        )

    @property
    def object_lookup(self) -> "ObjectLookup":
        from argus_live.search.lookup import ObjectLookup

        return ObjectLookup(self.app_context, lambda: self.object_search)

    @property
    def search_indexer(self) -> "SearchIndexer":
        from argus_live.search.indexer import SearchIndexer

        return self._get_or_create(
            "search_indexer",
            lambda: SearchIndexer(
                self.app_context.database,
                self.open_vocabulary,
                self._build_registry(),
                self.recording_reader,
                self.app_context.publish_notice,
                self.app_context.utterance_reservation,
            ),
        )

    @property
    def cameras(self) -> "CameraSupervisor":
        from argus_live.cameras.supervisor import CameraSupervisor

        return self._get_or_create("cameras", lambda: CameraSupervisor(self.app_context, self.observation_writer))

    @property
    def indexing_service(self) -> "IndexingService":
        from argus_live.indexing.job_queue import IndexingQueue
        from argus_live.indexing.service import IndexingService

        def build_service() -> IndexingService:
            return IndexingService(
                self.app_context,
                IndexingQueue(self.app_context, _index_in_new_container, self._get_ray_address),
                self._build_indexing_job,
                lambda source: self.observation_writer.create_pipeline(source, is_live=False),
            )

        return self._get_or_create("indexing_service", build_service)

    def _build_indexing_job(self, progress: "Progress") -> "IndexingJob":
        from argus_live.indexing.job import IndexingJob

        return IndexingJob(
            self.app_context,
            self.observation_writer,
            self.enrollment_service,
            self.search_indexer,
            self.recording_reader,
            progress,
        )

    def _get_ray_address(self) -> str | None:
        """Videos are indexed on the cluster that the cameras use."""
        cluster = self.observation_writer.cluster if self.has("observation_writer") else None
        return cluster.address if cluster else None

    @property
    def erasure(self) -> "ErasureService":
        from argus_live.maintenance.erasure import ErasureService

        return ErasureService(self.app_context, self.recording_reader, lambda: self.indexing_service)

    @property
    def metrics(self) -> "MetricsCollector":
        from argus_live.integrations.metrics import MetricsCollector

        cameras = self.cameras if self.has("cameras") else None
        return MetricsCollector(self.app_context, self.recording_reader, self.alert_rules, cameras)

    @property
    def alert_rules(self) -> "AlertRuleService":
        from argus_live.alerts.service import AlertRuleService

        return self._get_or_create("alert_rules", lambda: AlertRuleService(self.app_context))

    @property
    def inbox(self) -> "AlertInbox":
        from argus_live.alerts.inbox import AlertInbox

        return self._get_or_create("inbox", lambda: AlertInbox(self.app_context))

    @property
    def alert_monitor(self) -> "AlertMonitor":
        from argus_live.alerts.appearance import AppearanceMatcher
        from argus_live.alerts.monitor import AlertMonitor
        from argus_live.alerts.timer_evaluator import TimerEvaluator

        def list_expected_cameras() -> list[str]:
            return self.cameras.list_expected_names() if self.has("cameras") else []

        def build_monitor() -> AlertMonitor:
            matcher = AppearanceMatcher(self.app_context, self.open_vocabulary)
            timers = TimerEvaluator(self.app_context, self.inbox, self.recording_reader, matcher, list_expected_cameras)
            return AlertMonitor(self.app_context, self.inbox, timers, matcher)

        return self._get_or_create("alert_monitor", build_monitor)

    @property
    def state_queries(self) -> "StateQueries":
        from argus_live.states.queries import StateQueries

        return self._get_or_create("state_queries", lambda: StateQueries(self.app_context))

    @property
    def states(self) -> "StateService":
        from argus_live.states.service import StateService

        return self._get_or_create(
            "states", lambda: StateService(self.app_context, self.recording_reader, self._build_state_models)
        )

    def start_monitoring(self) -> None:
        """Evaluate alert rules, deliver alerts and classify state regions, until `stop`."""
        from argus_live.integrations.delivery import NotificationDispatcher, WebhookDispatcher
        from argus_live.states.monitor import StateMonitor
        from processors.states.tracker import SAMPLE_INTERVAL_S

        state_monitor = StateMonitor(self.app_context, self.recording_reader, self._build_state_models)
        self.observation_writer.frames.listen(lambda item: state_monitor.submit_frame(*item))
        self.alert_monitor.subscribe()
        intervals = {
            self.alert_monitor.poll: ALERT_POLL_INTERVAL_S,
            NotificationDispatcher(self.app_context).poll: ALERT_POLL_INTERVAL_S,
            WebhookDispatcher(self.app_context).poll: ALERT_POLL_INTERVAL_S,
            state_monitor.poll: SAMPLE_INTERVAL_S,
        }
        self._workers = [PeriodicWorker(*item, self.app_context.publish_notice) for item in intervals.items()]
        for worker in self._workers:
            worker.start()

    def stop_monitoring(self) -> None:
        for worker in self._workers:
            worker.stop()

    def _build_state_models(self) -> "StateModels":
        from argus_live.states.models import StateModels
        from memory.repositories.states import StateRepository

        return StateModels(
            StateRepository(self.app_context.database),
            self.enrollment_service.embedder.dino,
            lambda: self.observation_writer.detector,
        )

    @property
    def voice_context(self) -> "VoiceContext":
        from argus_live.voice.context import VoiceContext

        return VoiceContext(self.app_context, self.inbox.announcements, self.catch_up)

    def catch_up(self) -> None:
        """Process the pending frames of this process's cameras, so that the event log is current. Blocks briefly."""
        if self.has("cameras"):
            self.cameras.catch_up()

    def has(self, name: str) -> bool:
        """Whether the service `name` has been built."""
        return name in self._instances

    def stop(self) -> None:
        """Stop all background threads and processes."""
        self.stop_monitoring()
        if self.has("cameras"):
            self.cameras.stop()
        if self.has("search_indexer"):
            self.search_indexer.stop()
        if self.has("indexing_service"):
            self.indexing_service.stop()

    @property
    def object_search(self) -> "ObjectSearch | None":
        if not self.app_context.settings.detect.open_vocabulary:
            return None
        from argus_live.search.service import ObjectSearch

        return self._get_or_create(
            "object_search",
            lambda: ObjectSearch(
                self.app_context.database, self.open_vocabulary, self._build_registry(), self.recording_reader
            ),
        )

    def _build_registry(self) -> "ObjectRegistry":
        from argus_live.search.registry import ObjectRegistry

        return ObjectRegistry(
            self.app_context.database,
            self.enrollment_service.embedder,
            self.app_context.get_zones,
            self.app_context.get_masks,
        )

    def _get_or_create(self, name: str, factory: Callable[[], T]) -> T:
        if not self.has(name):
            with self._lock:
                if not self.has(name):
                    self._instances[name] = factory()
        return cast(T, self._instances[name])


def _index_in_new_container(
    app_context: AppContext, target: "str | Path", start: float | None, progress: "Progress", ray: str | None
) -> None:
    """The entry point of the indexing child process, which shares no service with its parent."""
    Container(app_context).indexing_service.index(target, start, progress=progress, ray=ray)
