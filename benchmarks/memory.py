"""Query latency on a year of events: `python -m benchmarks.memory [--events N] [--keep DIRECTORY] [--cpu-time]`.

The log is synthetic, in the product's schema. Ten million events take a few minutes to write and 4 GB of disk.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from argus_live.agent.memory_context import build_memory_block
from argus_live.app.container import Container
from argus_live.core.context import AppContext
from argus_live.core.time.time_range import DAY
from argus_live.dialog.intent_router import IntentRouter
from argus_live.settings import Settings
from argus_live.tools.events import get_activity_summary
from memory.models import EventType
from memory.repositories.event_query import encode_list
from memory.repositories.event_writer import EventWriter
from memory.zones import GRID
from tests.names import enroll_name

YEAR = 365 * DAY
CAMERAS = ("hall", "kitchen", "office", "porch")
LABELS = ("cup", "bottle", "object", "book", "cell phone", "object", "bowl", "remote", "backpack", "chair")
NAMES = ("keys", "wallet", "glasses", "passport", "charger")
RUNS = 100

_INSERT_OBJECTS_SQL = """
with recursive numbers(n) as (select 1 union all select n + 1 from numbers where n < :objects)
insert into objects (id, label, confidence, first_seen, state, source, zone, x1, y1, x2, y2, since, changed)
select n, iif(n > :lasting and n % 5, 'person', json_extract(:labels, '$[' || (n / 5 % 10) || ']')), 0.8,
    iif(n <= :lasting, :start, :start + (:year - 2 * 86400.0) * n / :objects + iif(n % 5, 2 * 86400 - 300, 0)), '',
    json_extract(:cameras, '$[' || (n % 4) || ']'), '', 0, 0, 0, 0, 0, 0
from numbers"""

_GENERATE_EVENTS_SQL = """
with recursive steps(step) as (select 0 union all select step + 1 from steps where step + 1 < :each)
insert into made select first_seen + step * :life / :each + id % 60, source, case
    when step = 0 then 'appeared' when step = :each - 1 and id > :lasting then 'disappeared'
    when label = 'person' or step % 5 = 0 then 'moved' when step % 5 % 2 then 'hidden' else 'revealed' end,
    id, label, (id * 7919 + step / iif(label = 'person', 1, 5) * 104729) % 900
from objects cross join steps where {which}"""

_INSERT_EVENTS_SQL = """
insert into events (time, source, kind, object, object_label, zone, x1, y1, x2, y2, confidence)
select time, source, kind, object, label, json_extract(:zones, '$[' || (cell / 300 * 3 + cell % 30 / 10) || ']'),
    cell % 30 / 30.0, cell / 30 / 30.0, (cell % 30 + 1) / 30.0, (cell / 30 + 1) / 30.0, 0.8
from made order by time"""


def populate_database(app_context, events):
    """One object per hundred events. Four fifths are visitors, and a hundred objects are present all year."""
    database, start, objects, lasting = app_context.database, time.time() - YEAR, events // 100, 100
    for camera in CAMERAS:
        app_context.sources.add(camera, live=True, location=camera, started=start)
        app_context.sources.set_watched_until(camera, start + YEAR + 60)
    indexes_and_triggers = database.fetch_all(
        "select type, name, sql from sqlite_master where type != 'table' and tbl_name = 'events'"
    )
    parameters = {"objects": objects, "lasting": lasting, "start": start, "year": YEAR}
    database.db.conn.executescript("pragma journal_mode = off; pragma foreign_keys = off; pragma secure_delete = off")
    with database.transaction():
        for kind, name, _ in indexes_and_triggers:
            database.execute(f"drop {kind} {name}")
        database.execute(
            _INSERT_OBJECTS_SQL, parameters | {"labels": encode_list(LABELS), "cameras": encode_list(CAMERAS)}
        )
        database.execute("create temp table made (time, source, kind, object, label, cell)")
        for which, events_per_object, lifetime in (
            ("label = 'person'", 50, 200.0),
            ("label != 'person' and id > :lasting", 100, 1.9 * DAY),
        ):
            database.execute(
                _GENERATE_EVENTS_SQL.format(which=which), parameters | {"each": events_per_object, "life": lifetime}
            )
        events_per_object = -((database.fetch_all("select count(*) from made")[0][0] - events) // lasting)
        database.execute(
            _GENERATE_EVENTS_SQL.format(which="id <= :lasting"),
            parameters | {"each": events_per_object, "life": YEAR - 60.0},
        )
        database.execute(_INSERT_EVENTS_SQL, {"zones": encode_list(cell for row in GRID for cell in row)})
        for *_, sql in indexes_and_triggers:
            database.execute(sql)
        for number in range(1, objects + 1):
            EventWriter(database).replay(number)
        for number, name in enumerate(NAMES):
            enroll_name(app_context, name)
            database.execute("update objects set name = ? where id = ?", [name, 10 + number])
        for day in range(0, 365, 7):
            app_context.sources.log_status(CAMERAS[day % 4], EventType.OFFLINE, start + day * DAY + 600)
            app_context.sources.log_status(CAMERAS[day % 4], EventType.ONLINE, start + day * DAY + 900)
    database.db.enable_wal()


def build_cases(container, rng):
    """Map each case's name to its call and its target in milliseconds, if it has one."""
    event_log, now = container.app_context.event_log, container.app_context.sources.list_all()[0].watched_until

    def ask(*questions):
        return lambda: IntentRouter(container).answer(rng.choice(questions), now).text

    def pick_day():
        return now - rng.uniform(0, 360) * DAY

    def fetch_page():
        filters = {
            "source": rng.choice(CAMERAS), "kinds": [rng.choice(list(EventType))],
            "zone": rng.choice(rng.choice(GRID)),
            "object_filter": [rng.choice([*LABELS, *NAMES, "person"])],
            "search": rng.choice(["cup moved", "hall", "keys"]),
            "until": pick_day(), "after": rng.randrange(1, event_log.get_last_id()),
        }  # fmt: skip
        return event_log.list_events(
            **dict(rng.sample(list(filters.items()), rng.randint(0, 3))), newest_first=True, limit=100
        )

    objects = (*NAMES, "mug", "phone", "bag", "umbrella", "stapler")
    return {
        '"Where is X?", words to answer': (ask(*(f"Where is my {obj}?" for obj in objects)), 10),
        "A log page of 100, with up to three filters": (fetch_page, 50),
        "Any day's summary": (lambda: get_activity_summary(container, pick_day()), 50),
        '"What happened yesterday?", words to answer': (ask("What happened yesterday?", "Sum up the last day"), 50),
        "Statistics and comparisons, words to answer": (
            ask(
                "What was the longest visit yesterday?", "How long did people stay on average this week?",
                "What's the most people there were at once today?", "When was it busiest yesterday?",
                "Was today busier than yesterday?", "How long was the room empty in total yesterday?",
                "Where do I usually leave my keys?",
            ),
            100,
        ),
        "A daily brief, words to answer": (ask("What did I miss?", "Give me a daily report for yesterday"), 100),
        "Yes/no questions, words to answer": (
            ask(
                "Is anyone there?", "Did anyone come after 10 pm?", "Did someone take my keys?", "Is everything back?",
                "Are all the bottles there?", "Did more than ten people come yesterday?", "Did anything move today?",
            ),
            100,
        ),
        "The memory block": (
            lambda: build_memory_block(container.app_context, now, f"What colour is my {rng.choice(objects)}?"), 20,
        ),
        "Other questions": (
            ask(
                "What do you see?", "What moved?", "When did you last see someone?", "How many people came today?",
                "Where were my keys last month?", "When did my wallet last disappear?", "What was left behind?",
                "How many bottles were there on Monday at 3?", "What did I hold up?", "Where was the mug before?",
            ),
            None,
        ),
    }  # fmt: skip


def time_call_ms(action, clock=time.perf_counter):
    start_time = clock()
    action()
    return (clock() - start_time) * 1000


def time_ask_command(directories):
    """Return the median milliseconds of `argus ask` on each data directory, with the runs interleaved."""

    def ask(directory):
        command = [sys.executable, "-m", "argus_live", "ask", "Where are my keys?"]
        subprocess.run(command, env=os.environ | {"ARGUS_DATA": str(directory)}, check=True, capture_output=True)

    rounds = [[time_call_ms(lambda path=directory: ask(path)) for directory in directories] for _ in range(9)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--keep", type=Path, help="Make the log in this directory, or use the one that is there.")
    parser.add_argument("--cpu-time", action="store_true", help="Time the queries in CPU time, for a busy machine.")
    options, targets_met = parser.parse_args(), True
    with tempfile.TemporaryDirectory() as temporary_directory:
        # The log has no video, so a search for an unlogged object would only time the loading of models.
        data_directory = options.keep or Path(temporary_directory, "full")
        app_context = AppContext(Settings(data=data_directory, detect={"open_vocabulary": False}))
        if not app_context.event_log.get_last_id():
            populate_database(app_context, options.events)
        print(
            f"{app_context.event_log.get_last_id():,} events,"
            f" {app_context.database.fetch_all('select count(*) from objects')[0][0]:,} objects"
        )
        for name, (action, target) in build_cases(Container(app_context), random.Random(0)).items():
            action()
            times = [
                time_call_ms(action, time.thread_time if options.cpu_time else time.perf_counter) for _ in range(RUNS)
            ]
            p95 = statistics.quantiles(times, n=20)[-1]
            targets_met &= target is None or p95 < target
            print(f"{name}: median {statistics.median(times):.1f} ms, p95 {p95:.1f} ms (target {target or 'none'})")
        if options.cpu_time:
            sys.exit(not targets_met)
        full, empty = time_ask_command([app_context.settings.data, Path(temporary_directory, "empty")])
        print(f"argus ask: {full:.0f} ms (target 1000), {full / empty:.2f} times that on an empty log (target 1.1)")
        app_context.database.close()
    sys.exit(not (targets_met and full < 1000 and full / empty < 1.1))


if __name__ == "__main__":
    main()
