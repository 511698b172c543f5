"""A database in each released format opens with the current code."""

import sqlite3
from contextlib import closing

import pytest

from memory.database import SCHEMA, Database
from memory.repositories.enrollments import EnrollmentRepository
from memory.repositories.events import EventRepository
from memory.repositories.transcripts import TranscriptFilter, TranscriptRepository
from tests.event_log_builder import RIGHT, START
from tests.full_memory import LATE, SAMPLES, WORDS, count_rows, populate_database


def read_schema(database):
    return {
        name: [column[1:] for column in database.fetch_all(f"pragma table_info({name})")]
        for name in count_rows(database)
    } | {"everything": sorted(tuple(row) for row in database.fetch_all("select type, name from sqlite_master"))}


@pytest.mark.parametrize("version", sorted(directory.name for directory in SCHEMA.iterdir()))
def test_earlier_format_migrates_without_data_loss(version, tmp_path, app_context):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript((SAMPLES / f"{version}.sql").read_text(encoding="utf-8"))
    database = Database(tmp_path / "old.db")

    assert read_schema(database) == read_schema(app_context.database), (
        "a format was edited: add a migration in its place"
    )
    assert database.is_consistent()
    event_log = EventRepository(database)
    [keys] = event_log.list_present_objects(START + 200, ["keys"])
    assert (keys.box, keys.since, len(event_log.list_events())) == (RIGHT, START + LATE, 9)
    assert EnrollmentRepository(database).get_name_map() == {"keys": "keys"}
    assert [
        segment.start
        for segment in TranscriptRepository(database).find_matches(WORDS[LATE], TranscriptFilter(START + 200), 5)
    ] == [START + LATE]


def test_sample_has_a_row_in_every_table(app_context):
    populate_database(app_context)
    assert [table for table, count in count_rows(app_context.database).items() if not count] == []
