"""For the camera benchmarks: scenes with known changes, RTSP feeds that play them, and an observed `argus run`."""

import json
import os
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import chain, count, islice
from pathlib import Path

import av
import httpx
import psutil

from argus_live.settings import Settings
from memory.geometry import Box
from processors.media.file_source import probe, read_packets
from processors.media.mp4 import TICK
from tests.polling import wait_until
from tests.recordings import GROUP_S, record_room
from tests.requirements import SHARED
from tests.server import start_argus_process

MEGABYTE = 10**6
ARRIVAL_KINDS, REMOVAL_KINDS = {"appeared", "reappeared", "moved"}, {"held", "disappeared"}

if SHARED.exists():
    os.environ.setdefault("ARGUS_MODELS", str(SHARED / "models"))


class TargetReport:
    """Prints each figure beside its target, and records whether any was missed."""

    def __init__(self):
        self.missed = False

    def check(self, name, measured, limit, unit=""):
        self.missed |= (missed := bool(measured > limit))
        print(f"{name}: {measured:.4g}{unit} (at most {limit:.4g}{unit}){' MISSED' if missed else ''}", flush=True)


def get_room_clip(name, seconds, props, *, width, fps, noise=2):
    """Return a clip of the drawn room with sensor noise. It is cached, because encoding is slow."""
    path = Settings().cache / "benchmarks" / f"{name}-{width}-{fps}.mp4"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        record_room(path.with_suffix(".part.mp4"), seconds, props, width=width, fps=fps, noise=noise, takes=2).rename(
            path
        )
    return path


def loop_packets(clip, seconds=None):
    """Yield (time offset, packet) endlessly for the clip, or for its first `seconds`."""
    length = seconds or probe(clip).duration
    if seconds:
        opening = [packet for packet in read_packets(clip, 0, end=seconds) if packet.time < seconds - 1e-3]
    for loop_index in count():
        yield from ((loop_index * length, packet) for packet in (opening if seconds else read_packets(clip, 0)))


class RtspFeed:
    """An RTSP camera that loops the clip's idle opening, and plays the whole clip after `play` is called.

    It sends each packet itself, so it knows when each frame left the camera.
    """

    def __init__(self, url, clip):
        self.url, self._clip = url, clip
        self.start_time = None
        """When the clip's first frame is sent, in Unix time."""
        self._start_delay_s = None
        self._stopping, self._sending = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._send, daemon=True)

    def __enter__(self):
        self._thread.start()
        assert self._sending.wait(60), "the camera did not start"
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()

    def play(self, after=0):
        self._start_delay_s = after

    def _iter_packets(self, origin):
        for shift, packet in loop_packets(self._clip, GROUP_S):
            if packet.keyframe and self._start_delay_s is not None:
                if self._start_delay_s <= 0:
                    break
                self._start_delay_s -= GROUP_S
            yield shift, packet
        self.start_time = origin + shift
        yield from ((shift + loop_offset, packet) for loop_offset, packet in loop_packets(self._clip))

    def _send(self):
        origin = time.time() + 0.5
        packets = self._iter_packets(origin)
        [opening] = islice(packets, 1)
        video_format = opening[1].format
        with av.open(self.url, "w", format="rtsp", container_options={"rtsp_transport": "tcp"}) as output:
            stream = output.add_mux_stream(
                video_format.codec, width=video_format.width, height=video_format.height, time_base=TICK
            )
            for shift, packet in chain([opening], packets):
                if self._stopping.wait(origin + shift + packet.decode_time - time.time()):
                    return
                muxed = av.Packet(packet.data)
                muxed.stream, muxed.time_base, muxed.is_keyframe = stream, TICK, packet.keyframe
                muxed.pts, muxed.dts = (
                    round((1 + shift + timestamp) / TICK) for timestamp in (packet.time, packet.decode_time)
                )
                output.mux(muxed)
                self._sending.set()


@contextmanager
def create_temporary_directory(settings=""):
    """Use an empty data directory and these settings for every Argus process started in the block."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "argus.toml").write_text(settings)
        os.environ.update(ARGUS_DATA=str(directory / "data"), ARGUS_CONFIG=str(directory / "argus.toml"))
        yield directory


class ObservedRun:
    """An `argus run` process, observed through its API."""

    def __init__(self, server):
        self.server, self.process = server, psutil.Process(server.process.pid)
        self.events = []
        """Each with `received_at`, when the event stream delivered it."""
        threading.Thread(target=self._listen, daemon=True).start()

    def get_cpu_seconds(self):
        return sum(self.process.cpu_times()[:4])

    def measure_cpu_rate(self, seconds):
        """Return the CPU seconds per second over the next `seconds`."""
        before, start_time = self.get_cpu_seconds(), time.monotonic()
        time.sleep(seconds)
        return (self.get_cpu_seconds() - before) / (time.monotonic() - start_time)

    def get_peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / MEGABYTE

    def read_metric(self, name):
        lines = self.server.api.get("/metrics").raise_for_status().text.splitlines()
        return [float(line.split()[-1]) for line in lines if line.startswith(name)]

    def wait_until_online(self):
        wait_until(lambda: any(event["kind"] == "online" for event in self.events), 180)

    def wait_for_objects(self, *names):
        """Wait until each camera's initial scan is in the log."""
        wait_until(lambda: set(names) <= {event["source"] for event in self.events if event["object"]}, 180)

    def match_changes(self, name, parcels, start_time):
        """Yield the true time of each parcel's arrival and removal, with its event or None."""
        for parcel in parcels:
            for kinds, timestamp in ((ARRIVAL_KINDS, parcel.start), (REMOVAL_KINDS, parcel.end)):
                matches = (
                    event
                    for event in self.events
                    if event["source"] == name
                    and event["kind"] in kinds
                    and parcel.is_at(Box(*event["box"]))
                    and abs(datetime.fromisoformat(event["time"]).timestamp() - start_time - timestamp) <= 1.5
                )
                yield start_time + timestamp, next(matches, None)

    def _listen(self):
        stream = self.server.api.stream("GET", "/api/events/stream", params={"after": 0}, timeout=None)
        with suppress(httpx.HTTPError, RuntimeError), stream as reply:
            for line in reply.iter_lines():
                if line.startswith("data:") and "kind" in (record := json.loads(line[5:])):
                    self.events.append(record | {"received_at": time.time()})


@contextmanager
def start_observed_run(*sources, settings=""):
    with create_temporary_directory(settings), start_argus_process("run", *sources) as server:
        yield ObservedRun(server)
