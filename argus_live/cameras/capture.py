"""One running camera: connects, reconnects, and passes each packet to the recorder, the relay and perception."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from argus_live.cameras.packet_queue import MAX_WAIT_S
from argus_live.cameras.relay import Relay
from argus_live.cameras.spec import CameraSpec
from argus_live.cameras.startup_replay import StartupReplay
from argus_live.cameras.worker import PerceptionWorker
from argus_live.core.context import AppContext
from argus_live.recording.queue import RecordingQueue
from argus_live.recording.recorder import FilePlayback, Recorder
from argus_live.recording.retention import RecordingRetention
from memory.errors import ArgusError
from processors.media.camera_url import NetworkCamera, Webcam
from processors.media.file_source import probe, read_packets
from processors.media.network_source import READ_TIMEOUT_S, AuthenticationError, read_camera
from processors.media.packets import Packet
from processors.media.timestamps import StreamClock, WallClock
from processors.media.webcam_source import read_webcam

if TYPE_CHECKING:
    from argus_live.ingest.writer import ObservationWriter
    from processors.media.webrtc_source import BrowserCamera

MIN_RETRY_DELAY_S, MAX_RETRY_DELAY_S, LOGIN_RETRY_DELAY_S = 0.5, 5.0, 60.0
"""The reconnection delay doubles from the minimum to the maximum. A rejected login has a longer delay."""

MAX_CLOCK_ROLLBACK_S = 86_400
"""If the log ends in the future by less than this, timestamps continue from its end.

Beyond it, the old clock was wrong.
"""

POSTER_INTERVAL_S = 1.0

CameraState = Literal["connecting", "online", "offline", "paused"]


@dataclass(frozen=True, slots=True)
class CameraStatus:
    name: str
    state: CameraState
    problem: str | None = None
    """Why the camera is offline or, while it is online, why it is not analyzed or recorded."""
    location: str = ""
    """Without credentials."""
    browser: bool = False
    dropped: int = 0
    """The number of frames that were recorded but not analyzed, because of overload."""
    slowdown: float = 1.0
    """The factor by which its analysis rate is reduced."""


class Camera:
    def __init__(
        self,
        name: str,
        spec: CameraSpec,
        app_context: AppContext,
        observation_writer: "ObservationWriter",
        retention: RecordingRetention,
        relay: Relay,
    ) -> None:
        self.name, self.spec = name, spec
        self.worker = PerceptionWorker(
            name, app_context, observation_writer, self._register_source, live=not isinstance(spec.stream, Path)
        )
        self._problem: str | None = None
        self._main_stream_error: str | None = None
        """The main stream's error, if perception runs on a substream."""
        self._app_context, self._retention, self._relay = app_context, retention, relay
        self.recording_queue = RecordingQueue(
            Recorder(name, retention, app_context.publish_notice), self._register_source
        )
        self._earliest_timestamp = self._read_earliest_timestamp()
        """Read here, so that no capture thread uses the database."""
        self._stopping = threading.Event()
        self._replay = StartupReplay(name, self.worker.queue, relay, retention, self.worker.ready, self._stopping)
        self._start_time = time.monotonic()
        self._last_packet_time: float | None = None
        self._writer_threads: list[threading.Thread] = []

    @property
    def idle_time_s(self) -> float:
        """Seconds since its last packet, or since it was started."""
        return time.monotonic() - (self._last_packet_time or self._start_time)

    def get_status(self) -> CameraStatus:
        spec, worker, problem = self.spec, self.worker, self._problem
        if self.idle_time_s > READ_TIMEOUT_S and not isinstance(spec.stream, Path):
            problem = problem or "It is sending no video. Check the camera and its network."
        state: CameraState = "offline" if problem else "online" if self._last_packet_time else "connecting"
        problem = problem or worker.problem or self._main_stream_error or self.recording_queue.problem
        if spec.paused:
            state, problem = "paused", None
        return CameraStatus(
            self.name, state, problem, spec.location, spec.browser, worker.queue.dropped, worker.slowdown
        )

    def start(self, after: list[threading.Thread]) -> list[threading.Thread]:
        """Start once the threads `after`, of the previous camera with this name, have ended. Return the new threads.

        This prevents a second connection, and orders the old camera's `offline` before the new one's `online`.
        """
        if self.spec.paused:
            return after
        stream, substream = self.spec.stream, self.spec.substream
        jobs: list[Callable[[], None]] = [self.worker.run, self.recording_queue.run]
        if isinstance(stream, Path):
            jobs.append(partial(self._play_file, stream))
        else:
            jobs.append(partial(self._read_stream, stream, record=True, analyze=substream is None))
        if substream:
            jobs.append(partial(self._read_stream, substream, record=False, analyze=True))
        threads = [threading.Thread(target=_run_after, args=(after, job), name=self.name, daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        self._writer_threads = threads[:2]
        return threads

    def stop(self) -> None:
        self._stopping.set()
        self.worker.stop()
        self.recording_queue.close()
        self._relay.clear()

    def wait(self, timeout: float) -> None:
        """Wait for the last events and packets to be stored. A blocked connection is left to time out."""
        deadline = time.monotonic() + timeout
        for thread in self._writer_threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _read_stream(self, stream: "Webcam | NetworkCamera | BrowserCamera", *, record: bool, analyze: bool) -> None:
        not_before, retry_delay, reported_problem = self._earliest_timestamp, MIN_RETRY_DELAY_S, None
        clock = StreamClock(WallClock(not_before).now, not_before)
        while not self._stopping.is_set():
            connect_time = time.monotonic()
            try:
                for packet in clock.assign_timestamps(connect(stream)):
                    if self._stopping.is_set():
                        return
                    if reported_problem:
                        reported_problem = None
                        self._app_context.publish_notice(f"{self.name} is back.")
                    self._dispatch_packet(packet, record=record, analyze=analyze)
                return
            except Exception as error:
                problem = _describe_error(error)
                was_stable = time.monotonic() - connect_time > 2 * MAX_RETRY_DELAY_S and not reported_problem
                retry_delay = MIN_RETRY_DELAY_S if was_stable else min(2 * retry_delay, MAX_RETRY_DELAY_S)
                retry_delay = LOGIN_RETRY_DELAY_S if isinstance(error, AuthenticationError) else retry_delay
            if self._stopping.is_set():
                return
            if record:
                self.recording_queue.cut()
            if analyze:
                self._handle_disconnect(problem)
            else:
                problem = self._main_stream_error = f"The main stream is not being recorded: {problem}"
            if problem != reported_problem:
                reported_problem = problem
                self._app_context.publish_notice(f"{self.name}: {problem}")
            self._stopping.wait(retry_delay)

    def _play_file(self, path: Path) -> None:
        """Play a file in real time once the models are loaded. It waits for a slow pipeline, so no frame is dropped."""
        # The wall clock makes playback skip ahead after a system suspend.
        wall_clock = WallClock(self._earliest_timestamp)
        self._wait_for_models(path, wall_clock)
        if self._stopping.is_set():
            return
        start = wall_clock.now()
        self.recording_queue.begin_playback(playback := FilePlayback(path, start, start))
        try:
            for packet in read_packets(path, start):
                self._stopping.wait(packet.decode_time - wall_clock.now())
                while self.worker.queue.lag > MAX_WAIT_S / 2 and not self._stopping.wait(0.05):
                    continue
                if self._stopping.is_set():
                    return
                playback.end = max(playback.end, packet.time)
                self._dispatch_packet(packet, record=False, analyze=True)
            ending = (
                "is cut off, and was played as far as it goes" if probe(path).is_truncated else "has played to its end"
            )
            problem = f"{path.name} {ending}."
        except ArgusError as error:
            problem = str(error)
        self.recording_queue.cut()
        self._handle_disconnect(problem)
        self._app_context.publish_notice(problem)

    def _wait_for_models(self, path: Path, wall_clock: WallClock) -> None:
        """Meanwhile, relay the file's first frame to viewers. It is repeated, because a decoder may buffer frames."""
        first_packets: list[Packet] = []
        while not self.worker.ready.wait(POSTER_INTERVAL_S) and not self._stopping.is_set():
            with suppress(ArgusError):  # Playback fails for the same reason, and reports it.
                first_packets = first_packets or list(islice(read_packets(path, 0.0), 1))
                now = wall_clock.now()
                for packet in first_packets:
                    self._relay.send(replace(packet, time=now + packet.time, decode_time=now + packet.decode_time))

    def _register_source(self, started: float) -> None:
        """Erasing an offline camera removes its source row. The recorder and the perception worker call this."""
        with suppress(ArgusError):  # Their next write fails for the same reason, and reports it.
            if not self._stopping.is_set() and self._app_context.sources.get(self.name) is None:
                self._app_context.sources.add(self.name, live=True, location=self.spec.location, started=started)

    def _dispatch_packet(self, packet: Packet, *, record: bool, analyze: bool) -> None:
        if record:
            self._main_stream_error = None
            self.recording_queue.put(packet)
        if analyze:
            self._last_packet_time, self._problem = time.monotonic(), None
            self._relay.send(packet)
            self._replay.put(packet)

    def _handle_disconnect(self, problem: str) -> None:
        self._problem = problem
        self._relay.clear()
        self._replay.mark_disconnected()

    def _read_earliest_timestamp(self) -> float:
        source = self._app_context.sources.get(self.name)
        return source.watched_until if source and source.watched_until < time.time() + MAX_CLOCK_ROLLBACK_S else 0.0


def connect(stream: "Webcam | NetworkCamera | BrowserCamera") -> Iterator[Packet]:
    """Yield one connection's packets with the camera's timestamps.

    Only a browser's stream ends without an `ArgusError`.
    """
    if isinstance(stream, Webcam):
        return read_webcam(stream)
    return read_camera(stream) if isinstance(stream, NetworkCamera) else stream.iter_packets()


def _run_after(earlier: list[threading.Thread], job: Callable[[], None]) -> None:
    for thread in earlier:
        thread.join()
    job()


def _describe_error(error: Exception) -> str:
    """Only an `ArgusError` message is known to contain no password."""
    if isinstance(error, ArgusError):
        return str(error)
    return f"The stream could not be read ({type(error).__name__}). Set the camera to H.264."
