"""Prometheus metrics, computed at each scrape."""

import shutil
import time
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from argus_live.alerts.service import AlertRuleService
from argus_live.core.context import AppContext
from argus_live.queries.events import get_last_event_id
from argus_live.queries.objects import (
    list_present_objects,
)
from argus_live.recording.reader import RecordingReader
from memory.models import State

if TYPE_CHECKING:
    from argus_live.cameras.supervisor import CameraSupervisor


class MetricsCollector(Collector):
    def __init__(
        self,
        app_context: AppContext,
        reader: RecordingReader,
        rules: AlertRuleService,
        cameras: "CameraSupervisor | None",
    ) -> None:
        """`cameras` is None in a process that runs none."""
        self._app_context, self._reader, self._rules, self._cameras = app_context, reader, rules, cameras

    def render_page(self) -> tuple[bytes, str]:
        """Return the body and the content type of a scrape response. It queries the database."""
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(self)
        return generate_latest(registry), CONTENT_TYPE_LATEST

    def collect(self) -> Iterator[Metric]:
        yield from self._collect_camera_metrics()
        yield from self._collect_storage_metrics()

    def _collect_camera_metrics(self) -> Iterator[Metric]:
        online = GaugeMetricFamily("argus_camera_online", "1 while the camera is being watched.", labels=["camera"])
        dropped = CounterMetricFamily("argus_camera_dropped_frames", "Frames never examined.", labels=["camera"])
        slowdown = GaugeMetricFamily("argus_camera_slowdown", "Above 1 under overload.", labels=["camera"])
        for camera in self._cameras.list_statuses() if self._cameras else []:
            online.add_metric([camera.name], camera.state == "online")
            dropped.add_metric([camera.name], camera.dropped)
            slowdown.add_metric([camera.name], camera.slowdown)
        yield from (online, dropped, slowdown)

    def _collect_storage_metrics(self) -> Iterator[Metric]:
        app_context, usage = self._app_context, self._reader.get_usage()
        present = Counter(obj.state for obj in list_present_objects(app_context, time.time()))
        objects = GaugeMetricFamily("argus_objects", "Objects that have not left.", labels=["state"])
        for state in State:
            if state is not State.GONE:
                objects.add_metric([state], present[state])
        stored = GaugeMetricFamily("argus_storage_bytes", "What counts towards the cap.", labels=["kind"])
        stored.add_metric(["video"], usage.video)
        stored.add_metric(["pictures"], usage.pictures)
        yield from (objects, stored)
        yield CounterMetricFamily("argus_events", "Events logged.", get_last_event_id(app_context))
        yield GaugeMetricFamily("argus_storage_cap_bytes", "The cap.", usage.cap)
        yield GaugeMetricFamily(
            "argus_disk_free_bytes", "Room on the disk.", shutil.disk_usage(app_context.settings.data).free
        )
        yield GaugeMetricFamily("argus_watches", "Watches that are set.", len(self._rules.list_rules()))
