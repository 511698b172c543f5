import time
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from argus_live.core.time import (
    describe_duration,
    describe_since,
    describe_time,
    format_iso,
    parse_time_range,
    parse_timestamp,
)
from memory.errors import ArgusError
from memory.models import Source


@pytest.fixture(autouse=True, scope="module")
def in_new_york():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


def make_timestamp(text):
    return datetime.fromisoformat(text if text.startswith("202") else f"2026-03-04T{text}-05:00").timestamp()


NOW = make_timestamp("15:20")  # A Wednesday.
VIDEO = Source("talk", False, "talk.mp4", make_timestamp("14:00"), make_timestamp("15:20"))


@pytest.mark.parametrize(
    ("words", "expected_time"),
    [
        ("two minutes ago", "15:18"),
        ("19 seconds ago", "15:19:41"),
        ("half an hour ago", "14:50"),
        ("about an hour and a half ago", "13:50"),
        ("two and a half hours ago", "12:50"),
        ("1 hour 20 minutes ago", "14:00"),
        ("a couple of mins back", "15:18"),
        ("twenty-five minutes ago", "14:55"),
        ("10m", "15:10"),
        ("at 1:30", "13:30"),
        ("at one thirty", "13:30"),
        ("at 1.30 a.m.", "01:30"),
        ("at nine oh five", "09:05"),
        ("at 130", "13:30"),
        ("at 4", "04:00"),
        ("01:30", "01:30"),
        ("quarter to three", "14:45"),
        ("ten past two", "14:10"),
        ("around 9 o'clock this morning", "09:00"),
        ("noon", "12:00"),
        ("yesterday at 3", "2026-03-03T15:00-05:00"),
        ("at 11 last night", "2026-03-03T23:00-05:00"),
        ("last night at 2", "02:00"),
        ("on Monday at 8", "2026-03-02T08:00-05:00"),
        ("December 25th at 6 pm", "2025-12-25T18:00-05:00"),
        ("2026-03-04 09:15", "09:15"),
        ("2026-03-04T14:00:00Z", "09:00"),
        ("2026-03-04T15:00:00 01:00", "09:00"),
        ("now", "15:20"),
    ],
)
def test_timestamp_is_parsed(words, expected_time):
    assert parse_timestamp(words, NOW) == make_timestamp(expected_time)


@pytest.mark.parametrize(
    ("words", "start", "end"),
    [
        ("this morning", "05:00", "12:00"),
        ("since lunch", "12:00", "15:20"),
        ("after lunch", "14:00", "15:20"),
        ("since 9", "09:00", "15:20"),
        ("before noon", "00:00", "12:00"),
        ("in the last minute", "15:19", "15:20"),
        ("over the past two hours", "13:20", "15:20"),
        ("the last half hour", "14:50", "15:20"),
        ("between 2 and 3", "14:00", "15:00"),
        ("from 11 to 1 pm", "11:00", "13:00"),
        ("between 9 and 10 am yesterday", "2026-03-03T09:00-05:00", "2026-03-03T10:00-05:00"),
        ("between 5 and 10 minutes ago", "15:10", "15:15"),
        ("last night", "2026-03-03T20:00-05:00", "06:00"),
        ("yesterday afternoon", "2026-03-03T12:00-05:00", "2026-03-03T18:00-05:00"),
        ("last week", "2026-02-23T00:00-05:00", "2026-03-02T00:00-05:00"),
        ("in the last week", "2026-02-25T15:20-05:00", "15:20"),
    ],
)
def test_time_range_is_parsed(words, start, end):
    time_range = parse_time_range(words, NOW)
    assert (time_range.start, time_range.end) == (make_timestamp(start), make_timestamp(end))


@pytest.mark.parametrize(
    ("words", "offset"),
    [
        ("at 12:40 into the video", 760),
        ("at 0:07", 7),
        ("30 seconds in", 30),
        ("75", 75),
        ("at 2:30", 1800),
        ("0:04.5", 4.5),
        ("1:25:00", 5100),
    ],
)
def test_clock_time_is_a_video_position_unless_the_file_covers_it(words, offset):
    assert parse_timestamp(words, NOW, VIDEO) == VIDEO.started + offset


def test_time_of_day_in_a_file_is_on_the_files_own_day():
    assert parse_timestamp("14:30", NOW + 7 * 86400, VIDEO) == VIDEO.started + 1800


@pytest.mark.parametrize(
    "words", ["", "soon", "at 25:00", "February 30", "0001-01-01", "9999 years ago", "nan", "x" * 999]
)
def test_invalid_time_gives_a_one_line_error(words):
    with pytest.raises(ArgusError, match="is not a time"):
        parse_timestamp(words, NOW)


def test_day_length_follows_daylight_saving():
    spring, autumn = make_timestamp("2026-03-09T10:00-04:00"), make_timestamp("2026-11-02T10:00-05:00")
    assert [(s.end - s.start) / 3600 for s in (parse_time_range("yesterday", now) for now in (spring, autumn))] == [
        23,
        25,
    ]
    assert parse_timestamp("yesterday at 9 am", spring) == make_timestamp("2026-03-08T09:00-04:00")
    assert (
        describe_time(make_timestamp("2026-03-07T23:30-05:00"), make_timestamp("2026-03-09T00:10-04:00"))
        == "on Saturday at 11:30 pm"
    )
    assert format_iso(make_timestamp("2026-03-08T12:00Z")) == "2026-03-08T08:00:00.000-04:00"


def test_repeated_hour_resolves_to_its_latest_past_occurrence():
    assert parse_timestamp("1:30 am", make_timestamp("2026-11-01T01:10-05:00")) == make_timestamp(
        "2026-11-01T01:30-04:00"
    )
    assert parse_timestamp("1:30 am", make_timestamp("2026-11-01T03:00-05:00")) == make_timestamp(
        "2026-11-01T01:30-05:00"
    )


def test_times_are_formatted_for_speech():
    described = [describe_time(NOW - ago, NOW) for ago in (2, 20, 125, 4500, 86_400, 9 * 86_400)]
    assert described == [
        "just now", "20 seconds ago", "two minutes ago", "at 2:05 pm", "yesterday at 3:20 pm",
        "on February 23 at 3:20 pm",
    ]  # fmt: skip
    assert describe_time(VIDEO.started + 760, NOW, VIDEO) == "at 12:40 into the video"
    assert [describe_since(NOW - ago, NOW) for ago in (120, 4500)] == ["for two minutes", "since 2:05 pm"]
    assert describe_duration(7800) == "two hours and ten minutes"


NOWS = st.floats(make_timestamp("2026-01-01T00:00Z"), make_timestamp("2026-12-31T00:00Z")) | st.sampled_from(
    [make_timestamp("2026-03-08T03:30-04:00"), make_timestamp("2026-11-01T01:30-05:00")]
)
PIECES = (
    "at since between and from to before the last past this half quarter an hour minutes ago yesterday night lunch "
    "monday march 0 1 12 31 99 2400 1:30 0:07 pm am oclock into video first in week noon 9999 years"
)


@given(NOWS, st.floats(0, 300 * 86_400))
def test_spoken_time_round_trips(now, ago):
    described = describe_time(now - ago, now)
    hour_came_twice = abs(now - ago - make_timestamp("2026-11-01T01:00-05:00")) <= 3600
    assert abs(parse_timestamp(described, now) - (now - ago)) <= 120 + 3600 * hour_came_twice


@given(NOWS)
def test_iso_timestamp_round_trips(now):
    assert parse_timestamp(format_iso(now), NOW) == pytest.approx(now, abs=1e-3, rel=0)


@given(st.text(max_size=30) | st.lists(st.sampled_from(PIECES.split()), max_size=7).map(" ".join), NOWS, st.booleans())
def test_any_text_gives_an_ordered_range_or_none(words, now, in_video):
    time_range = parse_time_range(words, now, VIDEO if in_video else None)
    assert (
        time_range is None or time_range.start <= time_range.first_instant <= time_range.last_instant <= time_range.end
    )
