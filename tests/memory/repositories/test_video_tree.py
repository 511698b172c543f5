from datetime import datetime

import pytest

from memory.geometry import Box
from memory.models import EventType
from memory.repositories.coverage import CoverageRepository
from memory.repositories.event_writer import EventWriter
from memory.repositories.transcripts import TranscriptRepository
from memory.repositories.video_tree import VideoTreeRepository
from memory.repositories.videos import VideoRepository


def log_appearance(app_context, source, label, time):
    event_writer = EventWriter(app_context.database)
    picture = event_writer.add_picture(source, time, b"jpeg")
    event_writer.record(
        event_writer.create(source, label, 0.9, time),
        EventType.APPEARED,
        time,
        source,
        Box(0, 0, 0.1, 0.1),
        picture=picture,
    )
    return picture


def list_children(app_context, source, node):
    return VideoTreeRepository(app_context.database).list_children(source, node.kind, node.start, node.end)


def summarize_nodes(nodes):
    return [(node.start, node.end, node.title) for node in nodes]


@pytest.fixture
def shift(app_context):
    """Fifteen minutes, of which the first ten have been examined."""
    VideoRepository(app_context.database).add("shift", "/shift.mp4", "content", 1000, 900)
    CoverageRepository(app_context.database).add_examined("shift", 1000, 1300)
    CoverageRepository(app_context.database).add_examined("shift", 1300, 1600)
    return VideoTreeRepository(app_context.database)


def test_file_tree_descends_from_chapters_to_evidence(app_context, shift):
    image = log_appearance(app_context, "shift", "bottle", 1050)
    CoverageRepository(app_context.database).add_sample("shift", 1060, "cut", None)
    TranscriptRepository(app_context.database).add_speech("shift", "captions", [(1061, 1063, "Mind the step", ())])

    chapters = shift.list_roots("shift")
    assert summarize_nodes(chapters) == [
        (1000, 1300, "bottle · Mind the step"),
        (1300, 1600, "Nothing logged"),
        (1600, 1900, "Not fully examined"),
    ]
    scenes = list_children(app_context, "shift", chapters[0])
    assert summarize_nodes(scenes) == [
        (1000, 1050, "Nothing logged"),
        (1050, 1060, "bottle"),
        (1060, 1300, "Mind the step"),
    ]
    [event] = list_children(app_context, "shift", scenes[1])
    [evidence] = list_children(app_context, "shift", event)
    assert (event.title, evidence.picture, evidence.opens) == ("bottle appeared at top-left", image, False)


def test_files_own_chapters_are_used(shift):
    shift.add_chapters("shift", {1000: "Briefing", 1120: "Packing"})
    assert summarize_nodes(shift.list_roots("shift")) == [(1000, 1120, "Briefing"), (1120, 1900, "Packing")]


def test_camera_tree_has_local_days_and_hours(app_context):
    def make_local_timestamp(day, hour=0, minute=0):
        return datetime(2026, 3, day, hour, minute).astimezone().timestamp()

    app_context.sources.add("hall", live=True, location="0", started=make_local_timestamp(2))
    for label, time in [
        ("cup", make_local_timestamp(2, 9, 30)),
        ("dog", make_local_timestamp(2, 23, 59)),
        ("book", make_local_timestamp(5)),
    ]:
        log_appearance(app_context, "hall", label, time)

    days = VideoTreeRepository(app_context.database).list_roots("hall")
    assert summarize_nodes(days) == [
        (make_local_timestamp(2), make_local_timestamp(3), "cup, dog"),
        (make_local_timestamp(5), make_local_timestamp(6), "book"),
    ]
    assert summarize_nodes(list_children(app_context, "hall", days[0])) == [
        (make_local_timestamp(2, 9), make_local_timestamp(2, 10), "cup"),
        (make_local_timestamp(2, 23), make_local_timestamp(3), "dog"),
    ]


def test_time_that_is_not_indexed_or_was_erased_is_unexamined(app_context, shift):
    coverage = CoverageRepository(app_context.database)
    assert coverage.list_unexamined_ranges("shift", 0, 1500) == []
    coverage.erase_range(None, 1250, 1350)
    assert coverage.list_unexamined_ranges("shift", 0, 9999) == [(1250, 1350), (1600, 1900)]
