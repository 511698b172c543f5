"""Live cameras, measured from outside a real `argus run` that reads from a real RTSP server. Linux only.

    python -m benchmarks.live [PART...]

With no part named, all of `PARTS` are run, which takes half an hour.
"""

import os
import resource
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from functools import partial

from benchmarks.parts import select_parts
from benchmarks.rig import RtspFeed, TargetReport, create_temporary_directory, get_room_clip, start_observed_run
from processors.media.file_source import probe
from tests.browser import click_button, get_top_dialog, launch_chromium, open_dashboard
from tests.command import ARGUS
from tests.polling import wait_until
from tests.recordings import GROUP_S, Parcel, Walk
from tests.requirements import SHARED, require_program
from tests.rtsp import RtspServer

ACTIVITY_S, ROUND_S = 20, 80
"""Each of eight cameras is active for a quarter of a round, so two are at any time."""
WALKS = (Walk(2, 8), Walk(8, 14), Walk(14, 22))
PARCELS = (Parcel(4.3, 17.1, (0.85, 0.93), 1), Parcel(7.1, 12.6, (0.3, 0.93), 2), Parcel(45.2, 47.6, (0.6, 0.3), 3))
"""Two arrive and leave during a visit, and one is briefly present in the idle period."""

PARCELS_DURING_ACTIVITY = tuple(Parcel(3.1 + 3.3 * n, 8.2 + 3.3 * n, (0.9 - 0.2 * n, 0.07), n) for n in range(4))
PARCELS_WHILE_IDLE = tuple(Parcel(28.1 + 16.5 * n, 36.9 + 16.5 * n, (0.3 + 0.3 * n, 0.8), 5 + n) for n in range(2))
"""Changes during activity, and changes that each end an idle period, at several offsets from a keyframe."""

SLOWDOWN, DROPPED = "argus_camera_slowdown", "argus_camera_dropped_frames_total"

targets = TargetReport()


def get_busy_clip(width):
    return get_room_clip("busy", ROUND_S, WALKS + PARCELS, width=width, fps=15)


def get_timed_clip():
    return get_room_clip("timed", 60, WALKS + PARCELS_DURING_ACTIVITY + PARCELS_WHILE_IDLE, width=1280, fps=15)


def run_ffmpeg(*arguments):
    subprocess.run([require_program("ffmpeg"), "-v", "error", "-y", *map(str, arguments)], check=True)


def measure_startup(server):
    """Time from starting the command to the first object in the log, with the models already converted."""
    with RtspFeed(server.url("hall"), get_timed_clip()) as feed:
        delays = []
        for _ in range(4):
            start_time = time.time()
            with start_observed_run(f"hall={feed.url}") as run:
                run.wait_for_objects("hall")
                delays.append(next(event["received_at"] for event in run.events if event["object"]) - start_time)
    targets.check("warm start to the first object in the log, worst of 3", max(delays[1:]), 5, " s")


def measure_latency(server):
    """From a change leaving a 720p camera to its event reaching a client, and the memory that this takes."""
    with RtspFeed(server.url("hall"), get_timed_clip()) as feed, start_observed_run(f"hall={feed.url}") as run:
        run.wait_for_objects("hall")
        feed.play()
        time.sleep(wait_until(lambda: feed.start_time) + 59 - time.time())
        for description, parcels, limit in (
            ("amid activity", PARCELS_DURING_ACTIVITY, 1.5),
            ("ending an idle period", PARCELS_WHILE_IDLE, 1.5 + GROUP_S),
        ):
            changes = list(run.match_changes("hall", parcels, feed.start_time))
            delays = sorted(event["received_at"] - timestamp if event else float("inf") for timestamp, event in changes)
            print(f"{len(delays)} changes {description}: median {statistics.median(delays):.2f} s")
            targets.check("  the slowest", delays[-1], limit, " s")
        targets.check("peak resident memory, one 720p camera", run.get_peak_megabytes(), 500, " MB")


def measure_file_cpu(clip, loop_count):
    """Return the CPU seconds that `argus index` takes per second of the clip, excluding the first loop."""

    def measure_indexing_cpu(loops):
        with create_temporary_directory() as directory:
            run_ffmpeg("-stream_loop", loops - 1, "-i", clip, "-an", "-c", "copy", directory / "looped.mp4")
            (directory / "argus.toml").write_text("[library]\nread_screen = false\n")
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run([*ARGUS, "index", directory / "looped.mp4"], check=True, capture_output=True)
            return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    return (measure_indexing_cpu(1 + loop_count) - measure_indexing_cpu(1)) / loop_count / probe(clip).duration


def compare_cpu(server, name):
    """The same footage as a file and as a camera. Each is measured over whole loops of the clip, after start-up."""
    clip = get_busy_clip(1920) if name == "1080p" else SHARED / f"data/clips/{name}.mp4"
    length = probe(clip).duration
    with start_observed_run(f"hall={server.publish(clip)}") as run:
        run.wait_until_online()
        time.sleep(10)
        live = run.measure_cpu_rate(length * max(round(ROUND_S / length), 1))
    indexed = measure_file_cpu(clip, 3)
    targets.check(f"{name} as a file takes {indexed:.4f} CPU s/s, and live", live, 1.3 * indexed + 0.01)


def measure_dashboard(server, codec):
    """The CPU cost to Argus's process of a dashboard that shows a 720p camera. H.265 is sent as JPEGs."""
    clip = source = get_busy_clip(1280)
    if codec == "h265" and not (clip := source.with_suffix(".h265.mp4")).exists():
        run_ffmpeg(
            "-i", source, "-c:v", "libx265", "-preset", "ultrafast", "-g", 30, "-x265-params", "log-level=none", clip
        )
    with start_observed_run(f"hall={server.publish(clip)}") as run:
        run.wait_for_objects("hall")
        time.sleep(10)
        baseline_rate = run.measure_cpu_rate(ROUND_S)
        with launch_chromium() as chrome, open_dashboard(chrome, run.server) as page:
            displayed_codec = page.locator("canvas[data-codec]").get_attribute("data-codec")
            viewed_rate = run.measure_cpu_rate(ROUND_S)
            print(f"{baseline_rate:.4f} CPU s/s alone, {viewed_rate:.4f} while viewed as {displayed_codec}")


def measure_browser_camera(_):
    """The CPU cost of the same scene from Chromium's camera, with another page open."""
    with create_temporary_directory() as directory:
        run_ffmpeg("-i", get_busy_clip(1280), "-q:v", 4, directory / "camera.mjpeg")
        with (
            launch_chromium(camera=directory / "camera.mjpeg") as chrome,
            start_observed_run() as run,
            open_dashboard(chrome, run.server) as page,
        ):
            page.get_by_role("button", name="Use this device’s camera").click()
            get_top_dialog(page).get_by_label("Name").fill("desk")
            get_top_dialog(page).get_by_label("Listen for spoken questions too").uncheck()
            click_button(page, "Start")
            run.wait_for_objects("desk")
            page.get_by_role("link", name="Things").click()
            time.sleep(10)
            print(f"the browser's camera: {run.measure_cpu_rate(ROUND_S):.4f} CPU s/s", flush=True)
            targets.check("peak resident memory", run.get_peak_megabytes(), 500, " MB")


@contextmanager
def start_eight_cameras(server, *, stagger, substreams=False):
    """Eight 1080p cameras at 15 fps, after start-up, whose scripts begin `stagger` seconds apart."""
    names, settings = [f"camera-{number}" for number in range(8)], ""
    with ExitStack() as stack:
        feeds = {name: [stack.enter_context(RtspFeed(server.url(name), get_busy_clip(1920)))] for name in names}
        for name in names:
            settings += f'[cameras.{name}]\nsource = "{feeds[name][0].url}"\n'
            if substreams:
                feeds[name].append(stack.enter_context(RtspFeed(server.url(f"{name}-sub"), get_busy_clip(640))))
                settings += f'substream = "{feeds[name][1].url}"\n'
        run = stack.enter_context(start_observed_run(settings=settings))
        run.wait_for_objects(*names)
        wait_until(lambda: max(run.read_metric(SLOWDOWN)) == 1)
        before = run.read_metric(DROPPED)
        for number, name in enumerate(names):
            for feed in feeds[name]:
                feed.play(after=number * stagger)
        yield run
        changes = [event for name in names for _, event in run.match_changes(name, PARCELS, feeds[name][-1].start_time)]
        dropped = [
            round(current - previous) for previous, current in zip(before, run.read_metric(DROPPED), strict=True)
        ]
        print(f"{len(changes) - changes.count(None)} of {len(changes)} changes found; frames dropped: {dropped}")
        if stagger:
            targets.check("changes missed", changes.count(None), 0)
        targets.check("peak resident memory", run.get_peak_megabytes(), 1500, " MB")


def measure_eight_cameras(server, *, substreams=False):
    with start_eight_cameras(server, stagger=ACTIVITY_S // 2, substreams=substreams) as run:
        costs, slowdowns = zip(
            *((run.measure_cpu_rate(2), max(run.read_metric(SLOWDOWN))) for _ in range(62)), strict=True
        )
        print(f"two of eight active: {statistics.mean(costs):.2f} CPU s/s; the most slowed was {max(slowdowns):.1f}x")


def measure_overload(server):
    """All eight are active at once, and have one core between them."""
    with start_eight_cameras(server, stagger=0) as run:
        for thread in run.process.threads():
            os.sched_setaffinity(thread.id, [min(os.sched_getaffinity(0))])
        slowdowns = [(time.sleep(1), run.read_metric(SLOWDOWN))[1] for _ in range(72)]
        notices_seen = [
            any(arguments in line for line in run.server.output) for arguments in ("cannot keep up", "full rate again")
        ]
        print(f"the most slowed, by camera: {[round(max(values), 1) for values in zip(*slowdowns, strict=True)]}")
        targets.check("notices missing, of overload and of its end", notices_seen.count(False), 0)


PARTS = {
    "startup": measure_startup,
    "latency": measure_latency,
    **{f"cpu-{name}": partial(compare_cpu, name=name) for name in ("idle", "visitors", "bottles", "1080p")},
    **{f"dashboard-{codec}": partial(measure_dashboard, codec=codec) for codec in ("h264", "h265")},
    "browser": measure_browser_camera,
    "eight-cameras": measure_eight_cameras,
    "substreams": partial(measure_eight_cameras, substreams=True),
    "overload": measure_overload,
}

if __name__ == "__main__":
    for part in select_parts(PARTS):
        print(f"\n{part}", flush=True)
        with create_temporary_directory() as directory, RtspServer(directory) as rtsp:
            PARTS[part](rtsp)
    sys.exit(targets.missed)
