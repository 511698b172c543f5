"""Each feature as a function that uses a client and asserts that the result is correct."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from unittest.mock import patch

from argus_live.app.container import Container
from argus_live.core.context import AppContext
from argus_live.settings import Settings
from benchmarks.breadth.clients import CliClient, Client, HttpClient
from benchmarks.breadth.dataset import (
    LAMP_BOX,
    LAMP_OFF_S,
    LAMP_ON_S,
    SIGN_TEXT,
    UMBRELLA_INTERVAL_S,
    VASE_CENTER,
    VISIT_INTERVAL_S,
    Dataset,
)
from tests.event_log_builder import LEFT, EventLogBuilder
from tests.polling import wait_until
from tests.recordings import START

FRAME_COUNT, ALERT_COUNT = 10, 20
"""At scale 1."""
EVENTS_PER_VISIT, VISIT_DURATION_S = 5, 4
BACKGROUND_TIMEOUT_S = 120


@dataclass(frozen=True)
class Feature:
    run: Callable[[Client, Dataset], None]
    repeat_count: int = 1
    requires: str | None = None
    """The feature that must run before this one."""


def assert_contains(text: str, expected: str) -> None:
    assert expected in text, f"expected {expected!r} in {text!r}"


def print_help(client: CliClient, _dataset: Dataset) -> None:
    assert_contains(client.get_help(), "doctor")


def migrate_log(client: Client, dataset: Dataset) -> None:
    """Start another client on a copy of the released log, and search it."""
    with tempfile.TemporaryDirectory(dir=dataset.directory) as copy, ExitStack() as exit_stack:
        shutil.copytree(dataset.directory / "released", copy, dirs_exist_ok=True)
        exit_stack.enter_context(patch.dict(os.environ, ARGUS_DATA=copy))
        search_events(type(client)(dataset.directory, exit_stack), dataset)


def index_video(client: Client, dataset: Dataset) -> None:
    client.index_video(dataset.directory / "day.mp4")
    assert client.count_frames("day", START + dataset.duration_s - 1, 1) == 1


def locate_object(client: Client, _dataset: Dataset) -> None:
    assert_contains(client.ask_question("Where is the cup?", START, "porch"), "right")


def summarize_day(client: Client, _dataset: Dataset) -> None:
    assert_contains(client.ask_question("What happened today?", START), "cup")


def count_visitors_today(dataset: Dataset) -> int:
    """The time zone is UTC, where `START` is noon. A visit that ends at midnight counts."""
    midnight_s = dataset.event_count - 12 * 3600
    arrivals = range(1, dataset.event_count, VISIT_INTERVAL_S)
    return sum(second % UMBRELLA_INTERVAL_S != 1 for second in arrivals if second + VISIT_DURATION_S >= midnight_s)


def get_brief(client: Client, dataset: Dataset) -> None:
    """`/api/brief` covers one calendar day, and the question covers the whole of an indexed source."""
    total_count = dataset.event_count // VISIT_INTERVAL_S - dataset.umbrella_count
    expected_count = count_visitors_today(dataset) if isinstance(client, HttpClient) else total_count
    assert_contains(client.get_brief(START, "porch").replace(",", ""), f"{expected_count} people")


def aggregate_visits(client: Client, _dataset: Dataset) -> None:
    assert_contains(client.ask_question("How long did people stay on average today?", START, "porch"), "four seconds")


def find_by_description(client: Client, dataset: Dataset) -> None:
    box, *_ = client.find_object("blue vase", START + dataset.duration_s - 1, "day")
    assert box.left < VASE_CENTER[0] < box.right and box.top < VASE_CENTER[1] < box.bottom, box


def teach_object(client: Client, dataset: Dataset) -> None:
    assert_contains(client.teach_object("parcel", dataset.directory / "parcel.jpg"), "parcel")


def teach_state(client: Client, dataset: Dataset) -> None:
    """Until every change in the video is logged. Through HTTP, the older part is classified in the background."""
    client.teach_state("lamp", [("on", START + LAMP_ON_S + 4), ("off", START + LAMP_OFF_S + 4)], "day", LAMP_BOX)
    wait_until(lambda: client.count_matching_events("lamp") == 2 * dataset.scale, BACKGROUND_TIMEOUT_S, interval_s=0.2)


def ask_state(client: Client, dataset: Dataset) -> None:
    answer = client.ask_question("How many times was the lamp turned on?", START + dataset.duration_s - 1, "day")
    assert_contains(answer, {1: "once", 10: "ten times"}[dataset.scale])


def read_frames(client: Client, dataset: Dataset) -> None:
    assert client.count_frames("day", START + 1, FRAME_COUNT * dataset.scale) == FRAME_COUNT * dataset.scale


def read_text(client: Client, _dataset: Dataset) -> None:
    assert_contains(client.ask_question("What does the sign say in day?", START + 35), SIGN_TEXT)


def search_text(client: Client, dataset: Dataset) -> None:
    assert_contains(client.ask_question('When is "boiler room" on screen?', START + dataset.duration_s - 1), "0:30")


def search_events(client: Client, dataset: Dataset) -> None:
    assert client.count_matching_events("umbrella") == EVENTS_PER_VISIT * dataset.umbrella_count


def export_events(client: Client, dataset: Dataset) -> None:
    assert client.count_exported_events() > dataset.event_count


def add_watch(client: Client, _dataset: Dataset) -> None:
    assert_contains(client.add_watch("suitcase"), "suitcase")


def raise_alerts(client: Client, dataset: Dataset) -> None:
    """Log a camera's events, and list their alerts. Only HTTP has a running server; otherwise its monitor runs here."""
    container, count = Container(AppContext(Settings())), ALERT_COUNT * dataset.scale
    log_builder = EventLogBuilder(container.app_context, "door", start=time.time() - 60, length=60)
    with container.app_context.database.transaction():
        for _ in range(count):
            log_builder.put("suitcase", LEFT, at=60)
    if not isinstance(client, HttpClient):
        container.alert_monitor.poll()
    alerts = wait_until(client.list_alerts, BACKGROUND_TIMEOUT_S)
    container.app_context.database.close()
    assert len(alerts) == count and all("suitcase" in text for text in alerts), alerts


def erase_half(client: Client, dataset: Dataset) -> None:
    erased_count = client.erase_range(START - dataset.event_count / 2, START + dataset.duration_s / 2)
    assert erased_count >= dataset.event_count / 2
    assert client.count_matching_events("umbrella") == EVENTS_PER_VISIT * dataset.umbrella_count // 2


FEATURES = {
    "help": Feature(print_help, 5),
    "migrate": Feature(migrate_log),
    "index": Feature(index_video),
    "ask": Feature(locate_object, 2),
    "summary": Feature(summarize_day, 2),
    "brief": Feature(get_brief, 2),
    "aggregate": Feature(aggregate_visits, 2),
    "describe": Feature(find_by_description, requires="index"),
    "teach": Feature(teach_object, requires="index"),
    "teach-state": Feature(teach_state, requires="index"),
    "ask-state": Feature(ask_state, 2, requires="teach-state"),
    "frames": Feature(read_frames, requires="index"),
    "read-text": Feature(read_text, requires="index"),
    "search-text": Feature(search_text, 2, requires="index"),
    "search-events": Feature(search_events, 2),
    "export": Feature(export_events),
    "watch": Feature(add_watch),
    "alerts": Feature(raise_alerts, requires="watch"),
    "forget": Feature(erase_half),
}
"""In the order in which they run."""
