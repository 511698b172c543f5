import re
import time
from itertools import takewhile
from types import SimpleNamespace

import numpy as np
import pytest

from argus_live.core.settings_updates import change_settings
from argus_live.core.time import format_iso
from argus_live.dialog.conversation import Conversation
from argus_live.search.embedding_index import EmbeddingIndex
from memory.database import BOOKKEEPING_TABLES
from memory.errors import ArgusError
from memory.models import EventType, State
from memory.observations import AppearanceDescriptor
from memory.repositories import erasure
from memory.repositories.event_writer import EventWriter
from memory.repositories.scans import ScanRepository
from memory.repositories.statistics import StatisticsRepository
from processors.media.file_source import read_packets
from tests.clips import record, write_numbered_clip
from tests.command import get_error_line, run_argus
from tests.event_log_builder import LEFT, MIDDLE, RIGHT, START, EventLogBuilder
from tests.full_memory import EARLY, LATE, WORDS, count_rows, populate_database
from tests.llm_fakes import FakeLlm, Say
from tests.server import serve_in_thread


def find_markers_on_disk(app_context):
    """Return the marker words that occur in any file of the data directory."""
    stored = b"".join(path.read_bytes() for path in app_context.settings.data.rglob("*") if path.is_file())
    return {word for word in WORDS.values() if word.encode() in stored}


@pytest.mark.parametrize(("second", "other"), [(EARLY, LATE), (LATE, EARLY)])
def test_erased_range_leaves_no_bytes_on_disk_and_other_data_remains(app_context, container, second, other):
    populate_database(app_context)
    assert find_markers_on_disk(app_context) == set(WORDS.values())
    assert container.erasure.erase_range(START + second - 5, START + second + 5) == 3
    assert find_markers_on_disk(app_context) == {WORDS[other]}
    assert app_context.database.is_consistent()


def test_every_table_with_a_source_and_a_time_is_erased(app_context):
    """A new table fails this test until it is added to `TIMED_TABLES`."""
    erased_by_other_code = {"events", "recordings", "examined"}
    records_of_erasure = {"deletions", "forgotten", "pending_erasures"}
    columns = {table: set(app_context.database.db[table].columns_dict) for table in count_rows(app_context.database)}
    timed_tables = {table for table, names in columns.items() if "source" in names and names & {"time", "start"}}
    assert timed_tables - erased_by_other_code - records_of_erasure <= {table.name for table in erasure.TIMED_TABLES}


@pytest.mark.parametrize("completed_batch_count", [0, 1, 3])
def test_interrupted_erasure_is_completed_later(app_context, container, monkeypatch, completed_batch_count):
    log_builder = EventLogBuilder(app_context)
    cup = log_builder.put("cup", LEFT, at=0)
    for second in range(1, 12):
        log_builder.move(cup, (LEFT, RIGHT)[second % 2], at=second)
    monkeypatch.setattr(erasure, "BATCH_SIZE", 2)
    replay, replay_calls = EventWriter.replay, []

    def replay_until_interrupted(writer, object_id):
        replay_calls.append(object_id)
        if len(replay_calls) == completed_batch_count + 1:
            raise KeyboardInterrupt
        replay(writer, object_id)

    monkeypatch.setattr(EventWriter, "replay", replay_until_interrupted)
    with pytest.raises(KeyboardInterrupt):
        container.erasure.erase_range(START + 0.5, START + 20)
    assert len(app_context.event_log.list_events()) == 12 - 2 * completed_batch_count
    assert container.erasure.complete_pending() and not container.erasure.complete_pending()
    known = app_context.event_log.get_object(cup, START + 30)
    assert (len(app_context.event_log.list_events()), known.state, known.last_seen) == (1, State.UNWATCHED, START + 0.5)


def test_preview_measures_the_erasure_and_changes_nothing(app_context, container):
    populate_database(app_context)
    preview = container.erasure.preview_range(START + EARLY - 5, START + EARLY + 5)
    assert (preview.event_count, preview.video_seconds, preview.sources) == (3, 4, ["hall"])
    assert find_markers_on_disk(app_context) == set(WORDS.values())


def test_erasure_by_another_process_reaches_conversations_and_the_llm(app_context, container):
    EventLogBuilder(app_context).put("zeppelin", LEFT, at=0)
    conversation = Conversation(container)
    assert "zeppelin" in conversation.ask("what do you see?", START + 5).text
    assert run_argus("forget", "--source", "hall").returncode == 0
    with FakeLlm("openai", [Say("I cannot tell.")]) as fake:
        assert "zeppelin" not in conversation.ask("say that again", START + 6).text
        change_settings(app_context, {"llm": fake.settings})
        conversation.ask("what did we talk about?", START + 7, llm=True)
    assert fake.requests and not any("zeppelin" in request.text for request in fake.requests)


def test_erasing_every_source_leaves_only_user_entered_data(app_context, container):
    populate_database(app_context)
    for source in app_context.sources.list_all():
        container.erasure.erase_source(source.name)
    left = {table for table, count in count_rows(app_context.database).items() if count}
    assert left == {
        "lessons",
        "names",
        "examples",
        "notes",
        "note_words",
        "watches",
        "paused_cameras",
        *BOOKKEEPING_TABLES,
    }


def test_erased_object_leaves_no_bytes_on_disk(app_context, container):
    cup = EventLogBuilder(app_context).put("cup", LEFT, at=0)
    vector = np.ones(4, np.float32)
    EventWriter(app_context.database).add_descriptor(
        cup, START, AppearanceDescriptor(vector, vector, WORDS[EARLY].encode())
    )
    assert find_markers_on_disk(app_context) == {WORDS[EARLY]}
    container.enrollment_service.forget_object(cup)
    assert find_markers_on_disk(app_context) == set()


def test_segments_in_the_range_are_deleted(app_context, container, tmp_path):
    clip = write_numbered_clip(tmp_path / "clip.mp4")
    for second in (0, 100):
        record(app_context, "hall", read_packets(clip, START + second))
    container.erasure.erase_range(START, START + 10)
    assert len(list(app_context.settings.data.rglob("*.mp4"))) == 1
    assert container.recording_reader.read_frame("hall", START + 101)
    with pytest.raises(ArgusError, match="deleted"):
        container.recording_reader.read_frame("hall", START + 1)


def test_object_with_an_erased_departure_is_unwatched(app_context, container):
    log_builder = EventLogBuilder(app_context)
    cup = log_builder.put("cup", LEFT, at=0)
    log_builder.take(cup, at=50)
    container.erasure.erase_range(START + 40, START + 60)
    known = app_context.event_log.get_object(cup, START + 70)
    assert (known.state, known.last_seen) == (State.UNWATCHED, START + 40)


def test_erased_range_is_a_coverage_gap_and_ends_open_visits(app_context, container):
    log_builder = EventLogBuilder(app_context, length=600)
    log_builder.move(log_builder.put("cup", LEFT, at=0), RIGHT, at=50)
    log_builder.visit(30, 55)
    container.erasure.erase_range(START + 40, START + 60)

    def ask(question, second):
        return Conversation(container).ask(question, START + second)

    assert "I wasn't watching for 20 seconds" in ask("Did anything move in the last minute?", 80).text
    assert ask("Is anyone there?", 50).text == "I can't tell, as I was told to forget that time."
    assert ask("Is anyone there?", 500).count == ask("How many people were here in the last minute?", 500).count == 0
    assert [
        interval.seconds for interval in StatisticsRepository(app_context.database).compute_dwell(START, START + 600)
    ] == [10]


def test_erasing_an_empty_range_raises(app_context, container):
    populate_database(app_context)
    container.erasure.erase_range(START + 5, START + 15)
    for start in (START - 7200, START + 5):
        with pytest.raises(ArgusError, match="Nothing was forgotten"):
            container.erasure.erase_range(start, start + 10)


def test_erasing_a_source_preserves_events_on_other_sources(app_context, container):
    hall, yard = EventLogBuilder(app_context), EventLogBuilder(app_context, "yard")
    cup = yard.put("cup", MIDDLE, at=0)
    yard.take(cup, at=5)
    hall.bring_back(cup, RIGHT, at=9)
    container.erasure.erase_source("hall")
    assert [(event.source, event.kind) for event in app_context.event_log.list_events()] == [
        ("yard", EventType.APPEARED),
        ("yard", EventType.DISAPPEARED),
    ]


def test_online_camera_keeps_logging_after_its_erasure(app_context, container):
    log_builder = EventLogBuilder(app_context, start=time.time() - 10, length=10)
    log_builder.put("cup", LEFT, at=0)
    container.erasure.erase_source("hall")
    log_builder.put("bowl", LEFT, at=10)
    assert [event.label for event in app_context.event_log.list_events()] == ["bowl"]


def test_command_erases_a_range_a_name_and_an_object(invoke_argus, app_context):
    populate_database(app_context)
    assert "Forgot 3 events" in invoke_argus("forget", "--from", "2026-03-02T12:01:00Z").stdout
    assert invoke_argus("forget", "keys").returncode == 0
    assert {event.name for event in app_context.event_log.list_events()} == {None}
    assert invoke_argus("forget", "1").returncode == 0
    assert {event.label for event in app_context.event_log.list_events()} == {None, "person"}


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ([], "Name one thing"),
        (["--source", "hal"], "hall"),
        (["--from", "now", "--to", "an hour ago"], "ends before"),
        (["--from", "", "--to", "now"], "Name one thing"),
    ],
)
def test_invalid_command_erases_nothing(invoke_argus, app_context, arguments, expected_message):
    EventLogBuilder(app_context).put("cup", LEFT, at=0)
    assert expected_message in get_error_line(invoke_argus("forget", *arguments))
    assert app_context.event_log.list_events()


def test_range_of_a_file_accepts_positions(invoke_argus, app_context):
    log_builder = EventLogBuilder(app_context, "talk", live=False, length=60)
    log_builder.move(log_builder.put("cup", LEFT, at=0), RIGHT, at=5)
    assert app_context.parse_timestamp("0:04") == START + 4
    assert invoke_argus("forget", "--source", "talk", "--from", "0:04", "--to", "1:30").stdout.startswith(
        "Forgot 1 event,"
    )


@pytest.mark.slow
def test_no_api_reply_has_an_erased_phrase_or_picture(app_context, container):
    populate_database(app_context)
    phrase = WORDS[EARLY]
    with serve_in_thread(container) as server:

        def list_paths_with_phrase():
            span = {"source": "talk", "since": format_iso(START), "until": format_iso(START + 200)}
            routes = server.api.get("/openapi.json").json()["paths"]
            paths = [path for path in routes if "get" in routes[path] and not path.endswith(("stream", "catalogue"))]
            paths = {re.sub(r"{\w+}", str(record_id), path) for path in paths for record_id in range(1, 6)}
            return {path for path in paths if phrase in server.owner.get(path, params=span).text}

        def read_conversation():
            """The messages that a reloaded page is sent, up to its next question."""
            with server.api.stream("GET", "/api/events/stream?conversation=tab&sync=true") as response:
                server.api.post("/api/ask", json={"question": "thank you", "conversation": "tab"})
                return "".join(takewhile(lambda line: "thank you" not in line, response.iter_lines()))

        server.api.post("/api/ask", json={"question": "what did I ask you to remember?", "conversation": "tab"})
        assert {"/api/transcript", "/api/pictures/1"} <= list_paths_with_phrase() and phrase in read_conversation()
        server.owner.post(
            "/api/forget", json={"start": format_iso(START + EARLY - 5), "end": format_iso(START + EARLY + 5)}
        )
        assert list_paths_with_phrase() == set() and phrase not in read_conversation()


def test_erasure_removes_scans_and_embeddings_from_the_database_and_the_search_cache(app_context, container):
    populate_database(app_context)
    database, scorer = app_context.database, SimpleNamespace(embed_for_verifier=lambda _: np.ones(4, np.float32))
    index = EmbeddingIndex(database)
    assert index.search("keys", scorer)
    container.erasure.erase_range(START + EARLY - 5, START + EARLY + 5)
    assert [scan.time for scan in ScanRepository(database).list_until("hall", START + 200)] == [START + LATE]
    assert count_rows(database)["look_embeddings"] == 1
    container.erasure.erase_range(START + LATE - 5, START + LATE + 5)
    assert (index.search("keys", scorer), count_rows(database)["scans"]) == ({}, 0)
