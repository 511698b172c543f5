"""Start-up times of a real `argus` process, excluding downloads: `python -m benchmarks.first_start [PART...]`.

The default parts are `camera`, `sample`, `demo` and `warm`. Except in `warm`, the model cache is empty, and the weights
are read from where `argus doctor --download` left them. `first-event` waits for every model that a camera needs,
and checks that the changes recorded meanwhile are logged.
"""

import sys
import time
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial

import psutil
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from argus_live.settings import Settings
from benchmarks.live import PARCELS_DURING_ACTIVITY, PARCELS_WHILE_IDLE, get_timed_clip, measure_startup, targets
from benchmarks.rig import ObservedRun, RtspFeed, create_temporary_directory
from processors.detection.weights import DEFAULT_MODEL, find_weights
from processors.model_cache import ModelCache
from tests.polling import wait_until
from tests.rtsp import RtspServer
from tests.server import start_argus_process

PICTURE_TARGET_S, ANSWER_TARGET_S = 10, 60
TIMEOUT_S = 900
CLIP_S = 60


@contextmanager
def start_with_empty_cache(*arguments):
    """Yield the server, and a function that returns the seconds since its process was started."""
    settings = Settings()
    weights = find_weights(ModelCache(settings.cache, settings.models), DEFAULT_MODEL)
    assert weights, f"{DEFAULT_MODEL} is not available. Run `argus doctor --download`, or set ARGUS_MODELS."
    with create_temporary_directory() as directory:
        variables = {"ARGUS_CACHE": f"{directory}/cache", "ARGUS_MODELS": str(weights.parent), "HF_HUB_OFFLINE": "1"}
        start_time = time.monotonic()
        with start_argus_process(*arguments, **variables) as server:
            yield server, lambda: time.monotonic() - start_time
            process = psutil.Process(server.process.pid)
            cpu_seconds = sum(sum(member.cpu_times()[:4]) for member in [process, *process.children(recursive=True)])
            print(f"CPU time until then, converters included: {cpu_seconds:.0f} s", flush=True)


def wait_for_picture(server, query):
    """Return once the live view's WebSocket has delivered a frame."""

    def receive_frame():
        url = f"{server.url.replace('http', 'ws', 1)}/api/live?{query}"
        headers = {"authorization": f"Bearer {server.token}"}
        # With a full receive queue, closing would wait for the 10 s close timeout.
        options = {"additional_headers": headers, "proxy": None, "max_queue": None}
        with suppress(ConnectionClosed), connect(url, **options) as socket:
            return any(isinstance(message, bytes) for message in socket)

    wait_until(receive_frame, TIMEOUT_S, interval_s=0.2)


def get_watched_until(server):
    [source] = server.api.get("/api/sources").raise_for_status().json()
    return datetime.fromisoformat(source["ended"]).timestamp()


def measure_camera(rtsp_server, *, wait_for_event=False):
    with (
        RtspFeed(rtsp_server.url("hall"), get_timed_clip()) as feed,
        start_with_empty_cache("run", f"hall={feed.url}") as (server, get_elapsed_s),
    ):
        wait_for_picture(server, "source=hall")
        targets.check("first start to a camera's live picture", get_elapsed_s(), PICTURE_TARGET_S, " s")
        if wait_for_event:
            run, parcels = ObservedRun(server), PARCELS_DURING_ACTIVITY + PARCELS_WHILE_IDLE
            feed.play()
            wait_until(lambda: any(event["object"] for event in run.events), TIMEOUT_S)
            ready_time = time.time()
            print(f"first start to the first object in the log: {get_elapsed_s():.1f} s", flush=True)
            wait_until(lambda: get_watched_until(server) > feed.start_time + CLIP_S, TIMEOUT_S, interval_s=1)
            events = [event for at, event in run.match_changes("hall", parcels, feed.start_time) if at < ready_time]
            targets.check(f"changes without an event, of {len(events)} before then", events.count(None), 0)


def measure_sample(_rtsp_server, command):
    """With `argus run`, the sample is requested as the dashboard does, as soon as the link is printed."""
    with start_with_empty_cache(command) as (server, get_elapsed_s):
        query = "sample=1" if command == "run" else ""
        if command == "run":
            server.owner.post("/api/demo", headers={"origin": server.url}, timeout=TIMEOUT_S).raise_for_status()
        wait_for_picture(server, f"source=sample&{query}")
        print(f"first start to the sample's picture: {get_elapsed_s():.1f} s", flush=True)

        def ask_for_keys():
            reply = server.api.post(f"/api/ask?{query}", json={"question": "Where are my keys?"}, timeout=TIMEOUT_S)
            return reply.raise_for_status().json()["objects"] and reply.json()["text"]

        answer = wait_until(ask_for_keys, TIMEOUT_S, interval_s=0.5)
        assert "hall table" in answer, answer
        targets.check(f"first start to {answer!r}", get_elapsed_s(), ANSWER_TARGET_S, " s")


DEFAULT_PARTS = {
    "camera": measure_camera,
    "sample": partial(measure_sample, command="run"),
    "demo": partial(measure_sample, command="demo"),
    "warm": measure_startup,
}
PARTS = DEFAULT_PARTS | {"first-event": partial(measure_camera, wait_for_event=True)}

if __name__ == "__main__":
    if set(sys.argv[1:]) - PARTS.keys():
        sys.exit(__doc__)
    for part in sys.argv[1:] or DEFAULT_PARTS:
        print(f"\n{part}", flush=True)
        with create_temporary_directory() as rtsp_directory, RtspServer(rtsp_directory) as rtsp:
            PARTS[part](rtsp)
    sys.exit(targets.missed)
