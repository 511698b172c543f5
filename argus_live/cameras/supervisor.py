"""Supervises all cameras: those from the settings, the command line and browsers."""

import asyncio
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from argus_live.cameras.capture import Camera, CameraStatus, connect
from argus_live.cameras.load_shedding import LoadShedder
from argus_live.cameras.relay import Relay
from argus_live.cameras.spec import (
    CameraSpec,
    build_camera_spec,
    generate_name_variants,
    parse_camera_spec,
    validate_camera_name,
)
from argus_live.core.context import AppContext
from argus_live.core.event_bus import EventBus
from argus_live.core.settings_updates import change_settings
from argus_live.recording.retention import RecordingRetention
from argus_live.settings.cameras import CameraSettings
from argus_live.settings.loader import apply_changes
from memory.errors import ArgusError
from memory.models import EventType
from memory.names import find_name
from memory.repositories.paused_cameras import PausedCameraRepository
from processors.media.file_source import PACKETS_TO_FIRST_PICTURE, read_packets
from processors.media.images import to_jpeg
from processors.media.packets import Packet
from processors.media.seek import decode
from processors.resident_memory import limit_malloc_arenas, trim_heap

if TYPE_CHECKING:
    from argus_live.ingest.writer import ObservationWriter
    from processors.media.webrtc_source import BrowserCamera

STOP_TIMEOUT_S = 1.5
"""How long `stop` waits for the last events to be logged."""

CATCH_UP_TIMEOUT_S = 2.0
"""How long a question waits for pending frames to be processed."""

BROWSER_IDLE_TIMEOUT_S = 1.5
"""A browser camera that has been idle this long yields its name to a new one, as after a page reload."""

PREVIEW_WIDTH_PX = 1280

HEAP_TRIM_INTERVAL_S = 5.0
"""Inference and decoding leave about 100 MB of free pages inside the heap."""


class CameraSupervisor:
    def __init__(self, app_context: AppContext, observation_writer: "ObservationWriter") -> None:
        self._app_context, self._observation_writer, self._retention = (
            app_context,
            observation_writer,
            RecordingRetention(app_context),
        )
        self._paused_cameras = PausedCameraRepository(app_context.database)
        self._cameras: dict[str, Camera] = {}
        self._relays: dict[str, Relay] = {}
        self._threads: dict[str, list[threading.Thread]] = {}
        """The threads of the last camera with each name, which may still be running after its removal."""
        self._configured: dict[str, CameraSettings] = {}
        self._configuration_errors: dict[str, str] = {}
        self._lock = threading.RLock()
        self._started = self._stopped = False

    def start(self) -> None:
        """Log the offline gap left by a crash, start the configured cameras, and subscribe to settings changes."""
        with self._lock:
            if self._started:
                return
            self._started = True
            limit_malloc_arenas()
            self._retention.recover()
            for source in self._app_context.sources.list_all():
                if source.live:
                    self._observation_writer.write_status(source.name, EventType.OFFLINE, source.watched_until)
            self._app_context.settings_changed.listen(lambda _: self._apply_settings())
            self._apply_settings()
            threading.Thread(target=self._supervise, name="cameras", daemon=True).start()

    def add(self, spec: str) -> str:
        """Start a webcam, URL or file given as `[NAME=]ADDRESS`, and return its name.

        The default name is from the address.
        """
        requested_name, camera_spec = parse_camera_spec(spec)
        with self._lock:
            self.start()
            requested_name = requested_name and self._resolve_name(requested_name)
            duplicates = [camera for camera in self._cameras.values() if camera.spec.stream == camera_spec.stream]
            if camera := next((camera for camera in duplicates if requested_name in (None, camera.name)), None):
                if camera.get_status().state == "offline":
                    self._restart_camera(camera.name, camera.spec)
                return camera.name
            if requested_name and self._is_name_in_use(requested_name):
                raise _create_name_conflict_error(requested_name)
            name = requested_name or next(
                candidate
                for candidate in generate_name_variants(camera_spec.default_name)
                if not self._is_name_in_use(candidate)
            )
            return self._start_unlisted(name, camera_spec)

    async def add_browser_camera(self, name: str, stream: "BrowserCamera") -> None:
        """Run the camera until its track ends. If `name` is in use, a numeric suffix is added."""
        camera = asyncio.ensure_future(asyncio.to_thread(self._add_browser, name, stream))
        try:
            await asyncio.shield(camera)
            await stream.request_keyframes_periodically()
        finally:
            stream.end()
            await asyncio.to_thread(self._remove_browser, await camera, stream)

    def pause(self, name: str, paused: bool = True) -> None:
        """Pause or resume analysis and recording. The state persists across restarts."""
        if name in self._configured:
            change_settings(self._app_context, {"cameras": {name: {"paused": paused}}})
            return
        with self._lock:
            if (camera_spec := self._require_camera(name).spec).paused != paused:
                self._paused_cameras.set_paused(name, paused)
                self._restart_camera(name, replace(camera_spec, paused=paused))

    def save(self, name: str, settings: CameraSettings) -> None:
        """Add a camera to the settings, which starts it."""
        build_camera_spec(settings)
        with self._lock:
            if self._is_name_in_use(name := self._resolve_name(name)):
                raise _create_name_conflict_error(name)
            change_settings(self._app_context, {"cameras": {name: settings.model_dump(exclude_defaults=True)}})

    def update(self, name: str, changes: Mapping[str, object]) -> None:
        """Change some settings of a camera in the settings file, which reconnects it."""
        if (existing := find_name(name, self._app_context.settings.cameras)) is None:
            raise ArgusError(f"No camera called {name[:64]!r} is in the settings file. Check the name.")
        build_camera_spec(
            apply_changes(self._app_context.settings, {"cameras": {existing: dict(changes)}}).cameras[existing]
        )
        change_settings(self._app_context, {"cameras": {existing: changes}})

    def remove(self, name: str) -> None:
        """Stop a camera and remove it from the settings. Its events and recordings are kept."""
        if name in self._configured:
            change_settings(self._app_context, {"cameras": {name: None}})
            return
        with self._lock:
            self._remove(self._require_camera(name).name)
            self._paused_cameras.set_paused(name, False)

    def list_statuses(self) -> list[CameraStatus]:
        running = [camera.get_status() for camera in list(self._cameras.values())]
        return running + [
            CameraStatus(name, "offline", problem) for name, problem in list(self._configuration_errors.items())
        ]

    def list_expected_names(self) -> list[str]:
        """Return the cameras that should be sending a picture. A paused one, or a file that may have ended, is not."""
        cameras = list(self._cameras.values())
        return [camera.name for camera in cameras if not (camera.spec.paused or isinstance(camera.spec.stream, Path))]

    def get_packet_bus(self, name: str) -> EventBus[Packet]:
        """Return the bus of the camera's packets, which persists across reconnections."""
        return self._relays[self._require_camera(name).name].packets

    def get_rotation(self, name: str) -> int:
        """The degrees anticlockwise by which a viewer must rotate the relayed packets."""
        return self._require_camera(name).worker.orientation.degrees

    def get_current_gop(self, name: str) -> list[Packet]:
        """Return the camera's packets since the last keyframe."""
        return self._relays[self._require_camera(name).name].get_current_gop()

    def capture_test_image(self, settings: CameraSettings) -> bytes:
        """Return a JPEG from the camera, or raise an `ArgusError` with the cause. Its substream is tested too."""
        camera_spec = build_camera_spec(settings)
        preview = self._capture_preview(camera_spec)
        if camera_spec.substream:
            try:
                self._capture_preview(CameraSpec(camera_spec.substream))
            except ArgusError as error:
                raise ArgusError(f"The main stream works, but the sub-stream does not. {error}") from None
        return preview

    def _capture_preview(self, camera_spec: CameraSpec) -> bytes:
        """Return a JPEG of `spec.stream`. A stream that is being relayed is not connected twice."""
        stream, cameras = camera_spec.stream, list(self._cameras.values())
        buffered_gops = [
            self.get_current_gop(camera.name)
            for camera in cameras
            if (camera.spec.substream or camera.spec.stream) == stream
        ]
        packets = next(filter(None, buffered_gops), None) or (
            read_packets(stream, 0.0) if isinstance(stream, Path) else connect(stream)
        )
        for frame in decode(islice(packets, PACKETS_TO_FIRST_PICTURE)):
            return to_jpeg(frame.image, PREVIEW_WIDTH_PX)
        raise ArgusError("The camera answers, but sends no picture that Argus can decode. Set it to H.264.")

    def catch_up(self) -> None:
        """Block until every camera's pending frames are processed, or `CATCH_UP_TIMEOUT_S` has passed."""
        deadline = time.monotonic() + CATCH_UP_TIMEOUT_S
        for done in [camera.worker.catch_up() for camera in list(self._cameras.values())]:
            done.wait(deadline - time.monotonic())

    def stop(self) -> None:
        with self._lock:
            self._stopped, deadline = True, time.monotonic() + STOP_TIMEOUT_S
            self._retention.storage_increased.set()
            cameras, self._cameras = self._cameras.values(), {}
            for camera in cameras:
                camera.stop()
            for camera in cameras:
                camera.wait(deadline - time.monotonic())

    def _apply_settings(self) -> None:
        """Reads the current settings, because two concurrent changes may be published in either order."""
        with self._lock:
            previous, self._configured = self._configured, dict(self._app_context.settings.cameras)
            for name in previous.keys() - self._configured.keys():
                self._configuration_errors.pop(name, None)
                self._remove(name)
            for name, requested in self._configured.items():
                if requested != previous.get(name):
                    self._configuration_errors.pop(name, None)
                    try:
                        self._restart_camera(name, build_camera_spec(requested))
                    except ArgusError as error:
                        self._remove(name)
                        self._configuration_errors[name] = str(error)
                        self._app_context.publish_notice(f"{name}: {error}")

    def _restart_camera(self, name: str, camera_spec: CameraSpec) -> None:
        if self._stopped:
            return
        if (existing := self._app_context.sources.get(validate_camera_name(name))) and not existing.live:
            raise _create_name_conflict_error(name)
        self._app_context.sources.add(name, live=True, location=camera_spec.location, started=time.time())
        if old := self._cameras.get(name):
            old.stop()
        relay = self._relays.setdefault(name, Relay())
        self._cameras[name] = Camera(
            name, camera_spec, self._app_context, self._observation_writer, self._retention, relay
        )
        self._threads[name] = self._cameras[name].start(after=self._threads.get(name, []))

    def _remove(self, name: str) -> None:
        if camera := self._cameras.pop(name, None):
            camera.stop()
            camera.wait(STOP_TIMEOUT_S)

    def _add_browser(self, requested: str, stream: "BrowserCamera") -> str:
        with self._lock:
            self.start()
            name = next(
                candidate
                for candidate in generate_name_variants(self._resolve_name(requested))
                if not self._is_name_in_use(candidate) or self._is_idle_browser_camera(candidate)
            )
            return self._start_unlisted(name, CameraSpec(stream))

    def _remove_browser(self, name: str, stream: "BrowserCamera") -> None:
        with self._lock:
            if name in self._cameras and self._cameras[name].spec.stream is stream:
                self._remove(name)

    def _is_idle_browser_camera(self, name: str) -> bool:
        camera = self._cameras.get(name)
        return bool(
            camera and camera.spec.browser and not camera.spec.paused and camera.idle_time_s > BROWSER_IDLE_TIMEOUT_S
        )

    def _is_name_in_use(self, name: str) -> bool:
        videos = [source.name for source in self._app_context.sources.list_all() if not source.live]
        return find_name(name, [*self._cameras, *self._app_context.settings.cameras, *videos]) is not None

    def _resolve_name(self, name: str) -> str:
        """Return `name` as it is already spelled, so that a camera keeps its history whatever the letter case."""
        known_names = [
            *self._app_context.settings.cameras,
            *(source.name for source in self._app_context.sources.list_all()),
        ]
        return find_name(name, known_names) or validate_camera_name(name)

    def _start_unlisted(self, name: str, camera_spec: CameraSpec) -> str:
        """Start a camera that is not in the settings file, unless it was paused. Return its name."""
        name = self._resolve_name(name)
        paused = self._paused_cameras.is_paused(name)
        self._restart_camera(name, replace(camera_spec, paused=paused))
        if paused:
            self._app_context.publish_notice(
                f"{name} is still paused, and is not being recorded. Resume it in the dashboard."
            )
        return name

    def _require_camera(self, name: str) -> Camera:
        if camera := self._cameras.get(name):
            return camera
        raise ArgusError(f"No camera called {name[:64]!r} is running. Check the name.")

    def _supervise(self) -> None:
        load_shedder, trimmed_at = LoadShedder(), time.monotonic()
        while not self._stopped:
            if time.monotonic() - trimmed_at > HEAP_TRIM_INTERVAL_S:
                trim_heap()
                trimmed_at = time.monotonic()
            workers = [camera.worker for camera in list(self._cameras.values())]
            lags = [queue_worker.queue.lag for queue_worker in workers if not queue_worker.queue.is_starting]
            if notice := load_shedder.observe(max(lags, default=0), time.monotonic()):
                self._app_context.publish_notice(notice)
            for worker in workers:
                worker.slowdown = load_shedder.slowdown
            # A failed deletion is retried in a second, and the recorders report a full disk.
            with suppress(ArgusError, OSError):
                self._retention.trim()
            self._retention.storage_increased.wait(1.0)
            self._retention.storage_increased.clear()


def _create_name_conflict_error(name: str) -> ArgusError:
    return ArgusError(f"There is already a camera or video called {name!r}. Give the camera another name.")
