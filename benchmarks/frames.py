"""Exact frames out of a 24-hour recording at 720p, over HTTP from a real `argus run`.

python -m benchmarks.frames
"""

import random
import statistics
import sys
import time

from argus_live.core.context import AppContext
from argus_live.core.time import format_iso
from argus_live.recording.reader import RecordingReader
from argus_live.recording.recorder import SEGMENT_S
from argus_live.recording.retention import RecordingRetention
from argus_live.settings import Settings
from benchmarks.rig import TargetReport, create_temporary_directory, get_room_clip
from processors.media.file_source import read_packets
from processors.media.seek import decode
from tests.clips import record
from tests.recordings import Walk
from tests.server import start_argus_process

DAY_S, FPS, REQUESTS, DENSE_S = 86_400, 30, 100, 30

targets = TargetReport()


def record_day(app_context, start):
    """One real segment of a busy, noisy room and 8,639 links to it, which saves 50 GB of disk."""
    clip = get_room_clip("grainy", SEGMENT_S, [Walk(0, SEGMENT_S)], width=1280, fps=FPS, noise=3.5)
    record(app_context, "hall", read_packets(clip, start))
    retention = RecordingRetention(app_context)
    with app_context.database.transaction():
        for number in range(1, round(DAY_S / SEGMENT_S)):
            segment = retention.recordings.begin("hall", start + number * SEGMENT_S)
            retention.get_segment_path(segment).hardlink_to(retention.get_segment_path(1))
            retention.recordings.finish(segment, start + (number + 1) * SEGMENT_S, 0)
    app_context.sources.set_watched_until("hall", start + DAY_S)
    return clip


def measure_single_frames(start):
    latencies_ms, wrong_count, rng = [], 0, random.Random(0)
    with start_argus_process("run") as server:
        time.sleep(5)  # It loads the detector meanwhile.
        for _ in range(1 + REQUESTS):
            timestamp, start_time = start + rng.randrange(DAY_S * FPS) / FPS, time.perf_counter()
            reply = server.api.get("/api/frame", params={"source": "hall", "time": format_iso(timestamp + 0.01)})
            latencies_ms.append((time.perf_counter() - start_time) * 1000)
            wrong_count += reply.raise_for_status().headers["argus-frame-time"] != format_iso(timestamp)
    print(f"one frame as a JPEG: median {statistics.median(latencies_ms):.0f} ms, the first {latencies_ms[0]:.0f} ms")
    targets.check("  p95", statistics.quantiles(latencies_ms, n=20)[-1], 150, " ms")
    targets.check("  frames that were not the one asked for", wrong_count, 0)


def measure_frame_range(app_context, start, clip):
    def measure_cpu(frames):
        start_time = time.process_time()
        return sum(1 for _ in frames), time.process_time() - start_time

    segment_count = round(DENSE_S / SEGMENT_S)
    _, decoder_cpu = measure_cpu(frame for _ in range(segment_count) for frame in decode(read_packets(clip, 0)))
    count, reader_cpu = measure_cpu(
        RecordingReader(app_context).read_frames("hall", start + 40_000, start + 40_000 + DENSE_S, 0.2)
    )
    print(f"{count} frames from {DENSE_S} s: {reader_cpu:.2f} CPU s, and decoding that once takes {decoder_cpu:.2f}")
    targets.check("  as a multiple of that", reader_cpu / decoder_cpu, 1.5)


if __name__ == "__main__":
    with create_temporary_directory():
        app_context, first = AppContext(Settings()), float(int(time.time()) - DAY_S - 60)
        clip = record_day(app_context, first)
        measure_single_frames(first)
        measure_frame_range(app_context, first, clip)
    sys.exit(targets.missed)
