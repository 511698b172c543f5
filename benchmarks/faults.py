"""Durability under `kill -9`, shutdown, suspension and a full disk: `python -m benchmarks.faults [PART...]`.

It needs Linux, mediamtx and ffmpeg. Each part prints its figures, and the first failed assertion ends the run.
"""

import json
import math
import os
import random
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

import httpx

from argus_live.alerts.matching import ANY_CHANGE
from argus_live.alerts.service import AlertRuleService
from argus_live.core.context import AppContext
from argus_live.core.data_directory import DATABASE, LOCK
from argus_live.core.serializers import serialize_box
from argus_live.core.time import format_iso
from argus_live.recording.reader import RecordingReader
from argus_live.settings import Settings
from benchmarks.erasure import get_first_event_time, seed_events
from benchmarks.parts import select_parts
from memory.database import SCHEMA, Database
from memory.models import Event, EventType
from memory.repositories.alert_rules import ANYTHING, RuleSpec
from memory.repositories.alerts import AlertRepository, DeliveryChannel
from memory.repositories.enrollments import EnrollmentRepository
from memory.repositories.erasure import ErasureRepository
from memory.repositories.events import ARRIVALS
from memory.repositories.notes import NoteRepository
from memory.repositories.recordings import RecordingRepository
from processors.media.images import to_jpeg
from tests.command import ARGUS, run_argus
from tests.event_log_builder import START
from tests.full_memory import SAMPLES, WORDS, count_rows
from tests.polling import wait_until
from tests.recordings import ISO_START, Parcel, Walk, record_room, render_frame, summarize_events
from tests.requirements import build_mount_namespace_prefix
from tests.rtsp import RtspServer
from tests.server import Server, start_argus_process

KILL_COUNTS = {"capture": 35, "indexing": 25, "enrollment": 15, "migration": 25, "erasure": 15}
MAX_LOST_VIDEO_S, MAX_SHUTDOWN_S = 5.0, 3.0
FORMAT_2_TABLES = ("alerts", "alert_deliveries", "state_readings", "look_embeddings", "scans")
PARCEL_POSITIONS = ((0.2, 0.8), (0.6, 0.78), (0.75, 0.3))

MIGRATE = """
import sys
from pathlib import Path
from memory.database import Database
print(flush=True)
Database(Path(sys.argv[1]), Path(sys.argv[2]))
"""
NEXT_FORMAT = """
create table filler as with recursive n(i) as (select 1 union all select i + 1 from n limit 200000) select i from n;
update sources set location = 'migrated';
create index filler_by_text on filler (hex(i));
"""
"""Stands in for a later format's migration, which changes rows and takes a while."""

random_source = random.Random(0)


def kill_during_capture(directory: Path) -> None:
    """One data directory, killed repeatedly: every fifth time during startup, otherwise during RTSP capture."""
    app_context, shown, kills = create_context(directory / "data"), {}, []
    alerts, shown_alert_ids = AlertRepository(app_context.database), set[int]()
    AlertRuleService(app_context).add_rule(RuleSpec(ANYTHING, ANY_CHANGE))
    with serve_camera(directory) as source, set_unavailable_webhook():
        for number in range(KILL_COUNTS["capture"]):
            if number % 5 == 4:
                kill_after(random_source.uniform(0, 3), "run", source, "--port", "0")
            else:
                with start_argus_process("run", source) as run, collect_stream(run, shown, shown_alert_ids):
                    wait_until_watching(app_context)
                    if number == 0:
                        add_shelf_state(run, app_context)
                    time.sleep(random_source.uniform(1, 6))
                    run.process.kill()
                    kills.append(time.time())
            assert_consistent(app_context)
            logged = {event.id for event in app_context.event_log.list_events()}
            assert shown.keys() <= logged, f"shown, and then lost: {[shown[item] for item in shown.keys() - logged]}"
            pending_ids = {alert.id for alert in alerts.list_pending(DeliveryChannel.WEBHOOK, math.inf)}
            assert shown_alert_ids <= pending_ids == {alert.id for alert in alerts.list_alerts()}
    row_counts = {table: count for table, count in count_rows(app_context.database).items() if table in FORMAT_2_TABLES}
    print(f"capture: all {len(shown_alert_ids)} alerts shown are kept and await delivery. Rows: {row_counts}")
    with start_argus_process("run"):
        assert_consistent(app_context)
    recording_reader, gaps = RecordingReader(app_context), app_context.event_log.list_events(kinds=[EventType.OFFLINE])
    assert len(gaps) == len(app_context.event_log.list_events(kinds=[EventType.ONLINE])), (
        "a kill was not logged as offline"
    )
    ends = [max(end for start, end in recording_reader.list_recorded_ranges("hall") if start < kill) for kill in kills]
    readable = [recording_reader.read_frame("hall", end - 0.01).time for end in ends]
    lost_s = max(kill - last for kill, last in zip(kills, readable, strict=True))
    early = max(min(abs(kill - gap.time) for gap in gaps) for kill in kills)
    print(
        f"capture: {KILL_COUNTS['capture']} kills, all {len(shown)} events shown are kept, "
        f"at most {lost_s:.1f} s of video lost, offline logged within {early:.1f} s"
    )
    assert lost_s <= MAX_LOST_VIDEO_S


@patch.dict(os.environ, ARGUS_DETECT__OPEN_VOCABULARY="false")
def kill_during_indexing(directory: Path) -> None:
    """Each job is killed repeatedly until it finishes. Its log must equal that of an uninterrupted job."""
    clip = record_room(directory / "day.mp4", 680, [*generate_parcels(680, every=150), Walk(598, 606)], width=480)
    command, reference_index = ("index", clip, "--start", ISO_START), create_context(directory / "reference_index")
    seconds, kills, jobs = time_command(*command), 0, 0
    while kills < KILL_COUNTS["indexing"]:
        jobs += 1
        app_context = create_context(directory / f"job {jobs}")
        while kills < KILL_COUNTS["indexing"] and kill_after(seconds * random_source.uniform(0.2, 0.9), *command):
            kills += 1
            assert_consistent(app_context)
            assert (
                summarize_events(app_context) == summarize_events(reference_index)[: len(summarize_events(app_context))]
            )
        time_command(*command)
        assert summarize_events(app_context) == summarize_events(reference_index)
    print(
        f"indexing: {kills} kills in {jobs} jobs, each ending with the same"
        f" {len(summarize_events(reference_index))} events as an uninterrupted job"
    )


@patch.dict(os.environ, ARGUS_DETECT__OPEN_VOCABULARY="false")
def kill_during_enrollment(directory: Path) -> None:
    """An enrollment must be atomic, including the names that it assigns to past events."""
    photo, parcel = directory / "parcel.jpg", Parcel(4, 20, (0.5, 0.5), 1, side=300)
    photo.write_bytes(to_jpeg(render_frame([parcel])[110:610, 390:890]))
    before = create_context(directory / "before")
    time_command("index", record_room(directory / "day.mp4", 40, generate_parcels(40, every=10)))

    def copy_database(name: str) -> AppContext:
        (directory / name).mkdir()
        before.database.copy_to(directory / name / DATABASE)
        app_context = create_context(directory / name)
        app_context.sources.list_all()
        return app_context

    def read_enrollment_state(app_context: AppContext) -> tuple[object, ...]:
        return EnrollmentRepository(app_context.database).get_name_map(), [
            (event.time, event.name) for event in app_context.event_log.list_events()
        ]

    taught, complete_count = copy_database("taught"), 0
    seconds = time_command("teach", "parcel", photo)
    assert any(event.name for event in taught.event_log.list_events()), "the photo should match something in the past"
    for number in range(KILL_COUNTS["enrollment"]):
        app_context = copy_database(str(number))
        with start_command("teach", "parcel", photo) as process:
            # The write phase is short, so two kills in three wait for it to begin.
            journal = app_context.settings.data / f"{DATABASE}-wal"
            if number % 3:
                wait_until(partial(has_grown, journal, journal.stat().st_size), timeout_s=600, interval_s=0.001)
            time.sleep(random_source.uniform(0, 0.005 if number % 3 else seconds / 2))
            assert process.poll() is None
            process.kill()
        assert_consistent(app_context)
        assert read_enrollment_state(app_context) in (read_enrollment_state(before), read_enrollment_state(taught))
        complete_count += read_enrollment_state(app_context) == read_enrollment_state(taught)
    print(
        f"enrollment: {KILL_COUNTS['enrollment']} kills left {complete_count} enrollments complete and the rest absent"
    )


def kill_during_migration(directory: Path) -> None:
    """In turn, while a new log is being made and while one of format 1 is brought through every later format."""
    later = Path(shutil.copytree(SCHEMA, directory / "schema"))
    (later / "999").mkdir()
    (later / "999" / "next.sql").write_text(NEXT_FORMAT)
    first_format = (SAMPLES / "1.sql").read_text(encoding="utf-8")

    def migrate(path: Path, schema: Path, kill_at: float | None = None) -> float:
        with subprocess.Popen([sys.executable, "-c", MIGRATE, path, schema], stdout=subprocess.PIPE) as child:
            child.stdout.readline()
            start_time = time.monotonic()
            with suppress(subprocess.TimeoutExpired):
                assert child.wait(kill_at) == 0
            child.kill()
        return time.monotonic() - start_time

    def prepare_database(number: int) -> tuple[Path, Path]:
        if number % 2:
            with closing(sqlite3.connect(directory / f"{number}.db")) as connection:
                connection.executescript(first_format)
        return directory / f"{number}.db", later if number % 2 else SCHEMA

    seconds, number, kills = [migrate(*prepare_database(number)) for number in (0, 1)], 1, 0
    while kills < KILL_COUNTS["migration"]:
        number += 1
        path, schema = prepare_database(number)
        kill_at = seconds[number % 2] * random_source.random()
        kills += migrate(path, schema, kill_at) >= kill_at
        with closing(Database(path, later)) as database:
            assert database.is_consistent()
            assert database.fetch_one("select count(*) from filler")[0] == 200_000
            assert [row[0] for row in database.fetch_all("select location from sources")] == ["migrated"] * 2 * (
                number % 2
            )
            assert len(NoteRepository(database).search(" ".join(WORDS.values()), math.inf)) == len(WORDS) * (number % 2)
    print(f"migration: {kills} kills, and every log was sound and migrated at the next start")


def kill_during_erasure(directory: Path, event_count: int = 60_000) -> None:
    """One erasure, killed each time it has made progress. Each start must resume it, and the last must finish it."""
    app_context = create_context(directory / "data")
    seed_events(app_context.database, event_count)
    erasures = ErasureRepository(app_context.database)
    for _ in range(KILL_COUNTS["erasure"]):
        first_time = get_first_event_time(app_context.database)
        with start_command("forget", "--source", "hall") as process:
            wait_until(lambda before=first_time: get_first_event_time(app_context.database) > before, interval_s=0.005)
            time.sleep(random_source.uniform(0, 0.05))
            process.kill()
        assert_consistent(app_context)
        assert erasures.list_pending() and erasures.count_events("hall", START, math.inf)
    with start_argus_process("run"):
        wait_until(lambda: not erasures.list_pending())
    assert not app_context.sources.list_all() and not app_context.event_log.list_objects(math.inf)
    print(
        f"erasure: {KILL_COUNTS['erasure']} kills, each left a consistent log, and the next start finished the erasure"
    )


def measure_shutdown(directory: Path) -> None:
    """Ctrl-C and SIGTERM, while it watches with a client connected, while it starts, and while it indexes."""
    app_context, slowest = create_context(directory / "data"), dict[str, float]()
    clip = record_room(directory / "day.mp4", 3600, generate_parcels(60, every=10), width=480)

    def stop(stage: str, process: subprocess.Popen, number: signal.Signals) -> int:
        start_time = time.monotonic()
        process.send_signal(number)
        status = process.wait()
        slowest[stage] = max(slowest.get(stage, 0), time.monotonic() - start_time)
        return status

    with serve_camera(directory) as source:
        for number in (signal.SIGINT, signal.SIGTERM):
            with start_argus_process("run", source) as run, collect_stream(run, {}):
                wait_until_watching(app_context)
                time.sleep(random_source.uniform(1, 3))
                assert stop("watching", run.process, number) == 0
            assert "Traceback" not in "".join(run.output)
            assert (
                app_context.event_log.get_unwatched_start("hall", time.time())
                and not RecordingRepository(app_context.database).list_unfinished()
            )
            for stage, wait, *command in (
                ("starting", 1, "run", source, "--port", "0"),
                ("indexing", 5, "index", clip),
            ):
                with start_command(*command, stderr=subprocess.PIPE) as process:
                    time.sleep(wait)
                    stop(stage, process, number)
                    assert b"Traceback" not in process.stderr.read()
            assert_consistent(app_context)
    print("stopping:", ", ".join(f"{seconds:.2f} s while {stage}" for stage, seconds in slowest.items()))
    assert max(slowest.values()) <= MAX_SHUTDOWN_S


def suspend_process(directory: Path, seconds: float = 20) -> None:
    """SIGSTOP simulates a suspended laptop, whose camera disconnects before it resumes."""
    app_context, clip = (
        create_context(directory / "data"),
        record_room(directory / "hall.mp4", 30, generate_parcels(30, every=5)),
    )
    with RtspServer(directory) as rtsp, start_argus_process("run", f"hall={rtsp.publish(clip)}") as run:
        wait_until_watching(app_context)
        time.sleep(3)
        run.process.send_signal(signal.SIGSTOP)
        slept = time.time()
        rtsp.stop()
        time.sleep(seconds)
        rtsp.start()
        rtsp.publish(clip)
        run.process.send_signal(signal.SIGCONT)
        wait_until(lambda: len(app_context.event_log.list_events(kinds=[EventType.ONLINE])) > 1)
        _, offline, online = app_context.event_log.list_events(kinds=[EventType.ONLINE, EventType.OFFLINE])
    print(f"sleeping: {seconds:g} s asleep, logged from {offline.time - slept:+.1f} s to {online.time - slept:+.1f} s")
    assert abs(offline.time - slept) < MAX_LOST_VIDEO_S and online.time > slept + seconds - 1


def fill_disk(directory: Path) -> None:
    """The disk is filled to its last byte under a running Argus, and then freed."""
    disk, shown = directory / "disk", {}
    disk.mkdir()
    small = build_mount_namespace_prefix(f"mount -t tmpfs -o size=300m tmpfs {disk}")
    with (
        serve_camera(directory) as source,
        start_argus_process("run", source, prefix=small, ARGUS_DATA=str(disk / "data")) as run,
        collect_stream(run, shown),
    ):
        filler = Path(f"/proc/{run.process.pid}/root{disk}/filler")
        wait_until(lambda: len(shown) > 3)
        for _ in range(30):
            with suppress(OSError), filler.open("ab", buffering=0) as file:
                while file.write(bytes(2**16)):
                    continue
            time.sleep(1)
            run.api.post("/api/ask", json={"question": "What do you see?"}).raise_for_status()
        disk_messages = [line.strip() for line in run.output if "full" in line or "space" in line]
        filler.unlink()
        count = len(shown)
        wait_until(lambda: len(shown) > count + 2 and "Recording hall again" in "".join(run.output))
        logged = {event["id"] for event in run.api.get("/api/events", params={"limit": 1000}).json()}
        assert disk_messages and shown.keys() <= logged and "Traceback" not in "".join(run.output), run.output
    print(f"filling: answers went on, no event was lost, and it resumed. It said: {' / '.join(disk_messages)}")


def create_context(data: Path) -> AppContext:
    """Set the data directory of subsequent commands."""
    os.environ["ARGUS_DATA"] = str(data)
    return AppContext(Settings())


def generate_parcels(seconds: int, every: int) -> list[Parcel]:
    starts = enumerate(range(2, seconds - every + 3, every))
    return [
        Parcel(start, start + every * 1.4, PARCEL_POSITIONS[number % 3], number % 3 + 1) for number, start in starts
    ]


@contextmanager
def serve_camera(directory: Path) -> Iterator[str]:
    """A scene with an arrival or a removal every two or three seconds."""
    with RtspServer(directory) as rtsp:
        yield f"hall={rtsp.publish(record_room(directory / 'hall.mp4', 30, generate_parcels(30, every=5)))}"


@contextmanager
def collect_stream(run: Server, shown: dict[int, str], alert_ids: set[int] | None = None) -> Iterator[None]:
    """Add each event that the server streams to `shown`, and each alert's id to `alert_ids`."""

    def follow() -> None:
        with suppress(httpx.HTTPError), run.api.stream("GET", "/api/events/stream") as stream:
            for line in stream.iter_lines():
                record = json.loads(line[5:]) if line.startswith("data:") else {}
                if "kind" in record:
                    shown[record["id"]] = record["text"]
                elif "watch" in record and alert_ids is not None:
                    alert_ids.add(record["id"])

    threading.Thread(target=follow, daemon=True).start()
    yield


@contextmanager
def set_unavailable_webhook() -> Iterator[None]:
    """Point the webhook at a loopback port that is bound but not listening, so that deliveries stay pending."""
    with socket.socket() as receiver:
        receiver.bind(("127.0.0.1", 0))
        with patch.dict(os.environ, ARGUS_WEBHOOK__URL=f"http://127.0.0.1:{receiver.getsockname()[1]}"):
            yield


def add_shelf_state(run: Server, app_context: AppContext) -> None:
    """Teach a state around the first parcel that is seen to arrive and leave."""

    def find_stay() -> tuple[Event, Event] | None:
        for departure in app_context.event_log.list_events(kinds=[EventType.DISAPPEARED]):
            arrival = app_context.event_log.get_latest_event(departure.object, departure.time - 3, ARRIVALS)
            if arrival and time.time() > departure.time + 4:
                return arrival, departure
        return None

    arrival, departure = wait_until(find_stay)
    times = {"full": departure.time - 1.5, "empty": departure.time + 2}
    examples = [{"value": value, "time": format_iso(timestamp)} for value, timestamp in times.items()]
    body = {"name": "shelf", "source": "hall", "box": serialize_box(arrival.box), "examples": examples}
    run.api.post("/api/states", json=body).raise_for_status()


def has_grown(path: Path, size: int) -> bool:
    return path.stat().st_size > size


def wait_until_watching(app_context: AppContext) -> None:
    start_time = time.time()
    wait_until(lambda: (hall := app_context.sources.get("hall")) and hall.watched_until > start_time + 1)


def start_command(*arguments: object, stderr: int = subprocess.DEVNULL) -> subprocess.Popen:
    return subprocess.Popen([*ARGUS, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=stderr)


def kill_after(seconds: float, *arguments: object) -> bool:
    """False if the command finished first."""
    with start_command(*arguments) as process:
        with suppress(subprocess.TimeoutExpired):
            assert process.wait(seconds) == 0
            return False
        process.kill()
    return True


def time_command(*arguments: object) -> float:
    start_time = time.monotonic()
    result = run_argus(*arguments, timeout=600)
    assert result.returncode == 0, result.stderr
    return time.monotonic() - start_time


def assert_consistent(app_context: AppContext) -> None:
    """Assert that the database passes its integrity checks, and that no file is orphaned."""
    data = app_context.settings.data
    with closing(Database(data / DATABASE)) as database:
        assert database.is_consistent()
        expected = {f"{number}.mp4" for number in RecordingRepository(database).list_ids()}
    expected |= {DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm", LOCK, "token"}
    files = [path for top in (data, Path(os.environ["TMPDIR"])) for path in top.rglob("*") if path.is_file()]
    assert not (orphans := [path for path in files if path.name not in expected]), f"orphans: {orphans}"


if __name__ == "__main__":
    parts = {
        "capture": kill_during_capture,
        "indexing": kill_during_indexing,
        "enrollment": kill_during_enrollment,
        "migration": kill_during_migration,
        "erasure": kill_during_erasure,
        "shutdown": measure_shutdown,
        "suspend": suspend_process,
        "full-disk": fill_disk,
    }
    for name in select_parts(parts):
        with tempfile.TemporaryDirectory() as temporary_directory, tempfile.TemporaryDirectory() as command_directory:
            os.environ.update(ARGUS_CONFIG=f"{temporary_directory}/argus.toml", TMPDIR=command_directory)
            parts[name](Path(temporary_directory))
