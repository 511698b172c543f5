import math

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memory.repositories.erasure import ErasureRepository
from memory.repositories.transcripts import TranscriptFilter, TranscriptRepository

NO_FILTER = TranscriptFilter(math.inf)


@pytest.fixture
def segments(app_context):
    app_context.sources.add("talk", live=False, location="/talk.mp4", started=0)
    repository = TranscriptRepository(app_context.database)
    repository.add_speech(
        "talk",
        "whisper",
        [
            (11, 14, "We repaired the garden", [(11, "We"), (12, "repaired"), (13, "the"), (13.5, "garden")]),
            (14.2, 16, "gate near the café.", ()),
            (60, 62, "明天我们去北京开会", ()),
            (90, 92, "The gate squeaks.", ()),
        ],
    )  # fmt: skip
    repository.add_screen_text("talk", [(30, 35, "Gate 12", ())])
    return repository


@pytest.mark.parametrize(
    ("query", "starts"),
    [
        ("repairing", [12]),
        ("garden gate", [13.5]),
        ("the CAFE", [14.2]),
        ("gates", [14.2, 30, 90]),
        ("a squeaking gate", [90]),
        ("北京", [60]),
        ("garden squeaks", []),
        ('" OR * NOT(', []),
    ],
)
def test_words_are_found_at_the_time_they_begin(segments, query, starts):
    assert [segment.start for segment in segments.find_matches(query, NO_FILTER, 20)] == starts


@pytest.mark.parametrize(
    ("scope", "starts"),
    [
        (TranscriptFilter(50), [14.2, 30]),
        (TranscriptFilter(99, "screen"), [30]),
        (TranscriptFilter(99, source="other"), []),
    ],
)
def test_search_is_filtered_by_timestamp_kind_and_source(segments, scope, starts):
    assert [segment.start for segment in segments.find_matches("gate", scope, 20)] == starts


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(query=st.text())
def test_query_is_never_parsed_as_fts_syntax(segments, query):
    assert all(segment.source == "talk" for segment in segments.find_matches(query, NO_FILTER, 20))


def test_screen_text_across_a_chunk_boundary_is_one_segment(segments):
    segments.add_screen_text("talk", [(35, 40, "Gate 12", ()), (50, 55, "Gate 12", ())])
    assert [(segment.start, segment.end) for segment in segments.list_in_range("talk", 20, 58)] == [(30, 40), (50, 55)]


def test_erased_words_are_removed_from_the_database_file(app_context, segments):
    erasures = ErasureRepository(app_context.database)
    erasures.erase_rows(erasures.begin("talk", 15, 20))
    app_context.database.scrub()
    assert segments.find_matches("cafe", NO_FILTER, 20) == []
    assert b"caf" not in app_context.database.path.read_bytes()
    assert [segment.start for segment in segments.list_in_range("talk", 0, 99)] == [30, 60, 90]
