"""Erasing a large log beside a live RTSP camera, with a `kill -9` midway: `python -m benchmarks.erasure [EVENTS]`.

It needs Linux, mediamtx and ffmpeg.
"""

import sys
import threading
import time
from contextlib import suppress
from itertools import count, takewhile

import httpx

from argus_live.core.context import AppContext
from argus_live.core.time import format_iso
from argus_live.recording.retention import RecordingRetention
from argus_live.settings import Settings
from benchmarks.rig import (
    ARRIVAL_KINDS,
    REMOVAL_KINDS,
    RtspFeed,
    TargetReport,
    create_temporary_directory,
    get_room_clip,
)
from memory.database import Database
from memory.repositories.erasure import ErasureRepository
from processors.media.file_source import read_packets
from tests.event_log_builder import START
from tests.polling import wait_until
from tests.recordings import Parcel
from tests.rtsp import RtspServer
from tests.server import start_argus_process

EVENTS_PER_OBJECT = 10
FPS, LOOP_S = 10, 20
PARCELS = (Parcel(2.1, 7.1, (0.6, 0.8), 1), Parcel(12.1, 17.1, (0.2, 0.8), 2))
TIMEOUT_S = 3600


def seed_events(database: Database, event_count: int) -> None:
    """One event of source `hall` each second from `START`."""
    numbers = "with recursive numbers(n) as (select 0 union all select n + 1 from numbers limit :count)"
    values = {"start": START, "size": EVENTS_PER_OBJECT}
    with database.transaction():
        database.execute("insert or ignore into sources values ('hall', 1, '', ?, ?)", [START, START + event_count])
        database.execute(
            f"""{numbers} insert into objects (id, label, confidence, first_seen, state, source, zone, x1, y1, x2, y2,
                since, changed)
            select n + 1, 'cup', 0.9, :start + n * :size, 'gone', 'hall', 'left', 0, 0, 0.1, 0.1,
                :start + (n + 1) * :size - 1, :start + (n + 1) * :size - 1 from numbers""",
            values | {"count": event_count // EVENTS_PER_OBJECT},
        )
        database.execute(
            f"""{numbers} insert into events (time, source, kind, object, object_label, zone, x1, y1, x2, y2,
                confidence)
            select :start + n, 'hall', case n % :size when 0 then 'appeared' when :size - 1 then 'disappeared'
                else 'moved' end, n / :size + 1, 'cup', 'left', 0, 0, 0.1, 0.1, 0.9 from numbers""",
            values | {"count": event_count},
        )


def get_first_event_time(database: Database) -> float:
    return database.fetch_all("select min(time) from events")[0][0]


def post_until_killed(server, body) -> None:
    with suppress(httpx.HTTPError):
        server.owner.post("/api/forget", json=body, timeout=TIMEOUT_S)


def count_missed_changes(context: AppContext, start_time: float, end: float) -> tuple[int, int]:
    """Return how many of the scene's changes up to `end` have no event, and how many there were."""
    events, results = context.event_log.list_events(since=start_time), []
    for loop_start in takewhile(lambda start: start < end, count(start_time, LOOP_S)):
        for parcel in PARCELS:
            for kinds, second in ((ARRIVAL_KINDS, parcel.start), (REMOVAL_KINDS, parcel.end)):
                if loop_start + second < end:
                    nearby = [event for event in events if abs(event.time - loop_start - second) <= 1.5]
                    results.append(any(event.kind in kinds and parcel.is_at(event.box) for event in nearby))
    return results.count(False), len(results)


def count_missing_frames(context: AppContext, start: float, end: float) -> tuple[int, int]:
    """Return how many frames the recording lacks between its first and last in the range, and how many it has."""
    retention = RecordingRetention(context)
    segments = retention.recordings.list_in_range("hall", start, end)
    packets = (
        packet for recording in segments for packet in read_packets(retention.get_path(recording), recording.start)
    )
    times = sorted(packet.time for packet in packets if start <= packet.time <= end)
    assert times[0] < start + 1 and times[-1] > end - 1, "the recording does not span the erasure"
    return round((times[-1] - times[0]) * FPS) + 1 - len(times), len(times)


def main(event_count: int) -> bool:
    verdict, clip = TargetReport(), get_room_clip("erasure", LOOP_S, PARCELS, width=640, fps=FPS)
    with create_temporary_directory() as directory, RtspServer(directory) as rtsp:
        context = AppContext(Settings())
        erasures, end = ErasureRepository(context.database), START + event_count
        seed_events(context.database, event_count)
        with RtspFeed(rtsp.url("hall"), clip) as feed:
            with start_argus_process("run", f"hall={feed.url}") as server:
                wait_until(lambda: context.database.fetch_one("select 1 from views"), TIMEOUT_S)
                body = {"start": format_iso(START), "end": format_iso(end)}
                threading.Thread(target=post_until_killed, args=(server, body), daemon=True).start()
                wait_until(lambda: get_first_event_time(context.database) > START + event_count / 10, TIMEOUT_S)
                server.process.kill()
            remaining_count = erasures.count_events("hall", START, end)
            with start_argus_process("run", f"hall={feed.url}") as server:
                started_at = time.time()
                wait_until(lambda: context.sources.get("hall").watched_until > started_at + 2, TIMEOUT_S)
                feed.play()
                wait_until(lambda: not erasures.list_pending(), TIMEOUT_S, interval_s=0.5)
                finished_at = time.time()
                wait_until(lambda: context.sources.get("hall").watched_until > finished_at + 5, TIMEOUT_S)
                metrics = server.api.get("/metrics").text.splitlines()
        [dropped] = [line.split()[-1] for line in metrics if line.startswith("argus_camera_dropped_frames_total")]
        print(f"killed with {remaining_count:,} events left; the next start took {finished_at - started_at:.0f} s")
        verdict.check("events left", erasures.count_events("hall", START, end), 0)
        missing_count, frame_count = count_missing_frames(context, started_at + 2, finished_at)
        verdict.check(f"frames missing beside {frame_count} recorded", missing_count, 0)
        verdict.check("frames never examined", float(dropped), 0)
        missed_count, change_count = count_missed_changes(context, feed.start_time, finished_at)
        verdict.check(f"changes missed, of {change_count}", missed_count, 0)
        assert change_count and context.database.is_consistent()
    return verdict.missed


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000))
