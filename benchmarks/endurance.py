"""Memory, threads, open files and storage over a day of footage, and over 200 reconnections. Linux only.

python -m benchmarks.endurance [soak] [rtsp] [webrtc]
"""

import asyncio
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import dropwhile, islice

import psutil
from aiortc import RTCSessionDescription

from argus_live.app.container import Container
from argus_live.core.context import AppContext
from argus_live.settings import Settings
from benchmarks.parts import select_parts
from benchmarks.rig import (
    MEGABYTE,
    TargetReport,
    create_temporary_directory,
    get_room_clip,
    loop_packets,
    start_observed_run,
)
from tests.browser_camera import NumberedVideoTrack, create_offer
from tests.polling import wait_until
from tests.recordings import Parcel, Walk
from tests.rtsp import RtspServer
from tests.scripted_camera import ScriptedCamera

HOUR_S, FPS = 3600, 5
CAP_MB = 300
PROPS = (Walk(600, 606), Parcel(603, 2403, (0.85, 0.93), 1), Walk(2400, 2406))
CHANGES = {"appeared", "reappeared", "moved", "disappeared"}
RECONNECTS, WARM_UP = 200, 24
MEMORY_TOLERANCE_MB = 30
"""Tolerance for the allocator's fluctuations."""

CLOSE_CONNECTION = {"connection": "close"}

targets = TargetReport()


@dataclass(frozen=True)
class ResourceUsage:
    megabytes: float
    threads: int
    files: int

    @classmethod
    def from_process(cls, process):
        return cls(round(process.memory_info().rss / MEGABYTE), process.num_threads(), process.num_fds())

    def check_against(self, baseline):
        print(f"early: {baseline}\nat the end: {self}")
        targets.check("growth in resident memory", self.megabytes - baseline.megabytes, MEMORY_TOLERANCE_MB, " MB")
        targets.check("more threads", self.threads - baseline.threads, 2)
        targets.check("more open files", self.files - baseline.files, 4)


def measure_day():
    """One camera through the whole live path, on a virtual clock that advances as fast as frames are analyzed."""
    clip = get_room_clip("hour", HOUR_S, PROPS, width=640, fps=FPS)
    with create_temporary_directory():
        container, start_time = Container(AppContext(Settings(storage={"max_gb": CAP_MB / 1000}))), time.monotonic()
        camera, data = ScriptedCamera(container.cameras), container.app_context.settings.data
        packets = (
            replace(packet, time=packet.time + shift, decode_time=packet.time + shift)
            for shift, packet in loop_packets(clip)
        )
        usages, max_stored_bytes = [], 0
        for hour in range(24):
            for _ in range(60):
                camera.send(islice(packets, 60 * FPS), 1 / FPS)
                max_stored_bytes = max(
                    max_stored_bytes,
                    measure_directory_bytes(data / "recordings") + container.recording_reader.get_usage().pictures,
                )
            usages.append(ResourceUsage.from_process(psutil.Process()))
            print(
                f"hour {hour + 1}: {usages[-1]}, the log {measure_directory_bytes(data) / MEGABYTE:.1f} MB",
                flush=True,
            )
        camera.close()
        print(f"24 hours in {time.monotonic() - start_time:.0f} s")
        usages[-1].check_against(usages[1])
        targets.check("the most stored", max_stored_bytes / MEGABYTE, CAP_MB, " MB")
        events = [
            event
            for event in container.app_context.event_log.list_events(limit=10_000)
            if PROPS[1].is_at(event.box) and event.kind in CHANGES
        ]
        replayable = [
            event for event in events if container.recording_reader.list_recorded_ranges("hall", event.time, event.time)
        ]
        targets.check("the parcel's 48 arrivals and removals, missed or extra", abs(len(events) - 48), 0)
        targets.check("those that can no longer be replayed", len(events) - len(replayable), 0)


def measure_directory_bytes(directory):
    total = 0
    for path in directory.iterdir():
        with suppress(FileNotFoundError):
            total += path.stat().st_size if path.is_file() else 0
    return total


def measure_rtsp_reconnections():
    """Eight cameras' RTSP server is killed and started again, until they have reconnected 200 times in all."""
    clip, names = get_room_clip("empty", 20, (), width=640, fps=FPS), [f"camera-{number}" for number in range(8)]
    with (
        create_temporary_directory() as directory,
        RtspServer(directory) as server,
        start_observed_run(*(f"{name}={server.url()}" for name in names)) as run,
    ):
        usages = []
        for _ in range((WARM_UP + RECONNECTS) // len(names)):
            server.publish(clip)
            wait_until(lambda: all(list_status_events(run, name)[-1:] == ["online"] for name in names))
            time.sleep(2)
            usages.append(ResourceUsage.from_process(run.process))
            server.stop()
            wait_until(lambda: all(list_status_events(run, name)[-1] == "offline" for name in names))
            server.start()
        print("megabytes, round by round:", *(usage.megabytes for usage in usages))
        usages[-1].check_against(usages[WARM_UP // len(names) - 1])
        check_gaps(run, names, len(usages))


def measure_webrtc_reconnections():
    """A peer connection with a camera is opened, watched and closed."""

    async def connect_once(run, number):
        peer = await create_offer(NumberedVideoTrack())
        offer = {"sdp": peer.localDescription.sdp, "type": "offer"}
        reply = await asyncio.to_thread(run.server.api.post, "/api/webrtc", json=offer, headers=CLOSE_CONNECTION)
        await peer.setRemoteDescription(RTCSessionDescription(**reply.raise_for_status().json()))
        await asyncio.to_thread(wait_until, lambda: len(list_status_events(run, "browser")) == 2 * number + 1)
        await peer.close()
        await asyncio.to_thread(wait_until, lambda: len(list_status_events(run, "browser")) == 2 * number + 2)
        return ResourceUsage.from_process(run.process)

    with start_observed_run() as run:
        usages = [asyncio.run(connect_once(run, number)) for number in range(WARM_UP + RECONNECTS)]
        usages[-1].check_against(usages[WARM_UP - 1])
        check_gaps(run, ["browser"], len(usages))


def list_status_events(run, name):
    """Return the camera's `online` and `offline` events, from the first `online`."""
    kinds = [event["kind"] for event in run.events if event["source"] == name and not event["object"]]
    return list(dropwhile("offline".__eq__, kinds))


def check_gaps(run, names, count):
    wait_until(lambda: all(list_status_events(run, name)[-1] == "offline" for name in names))
    missing_count = sum(max(count - list_status_events(run, name).count("offline"), 0) for name in names)
    targets.check("gaps that are not in the log", missing_count, 0)


if __name__ == "__main__":
    parts = {"soak": measure_day, "rtsp": measure_rtsp_reconnections, "webrtc": measure_webrtc_reconnections}
    for name in select_parts(parts):
        print(f"\n{name}", flush=True)
        parts[name]()
    sys.exit(targets.missed)
