"""Statistics, comparisons, habits and the brief."""

import pytest

from argus_live.core.time.time_range import DAY, HOUR
from argus_live.queries.brief import BriefKind, build_brief
from argus_live.queries.scope import build_scope
from argus_live.tools.claims import check_claim, get_visit_statistics
from argus_live.tools.events import get_activity_summary
from memory.repositories.coverage import CoverageRepository
from memory.repositories.videos import VideoRepository
from tests.event_log_builder import LEFT, MIDDLE, RIGHT, START, EventLogBuilder

NOW_S = 2 * DAY + 6 * HOUR


@pytest.fixture
def shop(app_context):
    """Two visits yesterday. Today: 60 s at noon, then 30 s, 50 s and 20 s from 2 pm, of which two overlap by 10 s."""
    shop = EventLogBuilder(app_context, length=3 * DAY)
    today = 2 * DAY
    for start, duration_s in ((DAY, 10), (DAY + 100, 10), (today, 60)):
        shop.visit(start, start + duration_s)
    for offset, duration_s in ((0, 30), (20, 50), (600, 20)):
        shop.visit(today + 2 * HOUR + offset, today + 2 * HOUR + offset + duration_s)
    return shop


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What was the longest visit?", "The longest stay today lasted a minute, and began at 12 pm."),
        ("Who stayed the shortest?", "The shortest stay today lasted 20 seconds, and began at 2:10 pm."),
        ("How long did customers stay on average?", "The average stay today was 40 seconds, over four visits."),
        ("What was the average stay yesterday?", "The average stay yesterday was ten seconds, over two visits."),
        ("How long was anyone here in total since 1 pm?", "Someone was in view for two minutes in total since 1 pm,"),
        ("How long was the shop empty between 12 and 1 pm?", "Nobody was in view for 59 minutes in total between"),
        ("What's the most people there were at once?", "The most I saw at once today was two people, at 2 pm."),
        ("How many people stayed more than 40 seconds?", "Two of the four visits that I saw today."),
        ("Were there ever two people at once?", "Yes. The most I saw at once today was two people."),
        ("When was it busiest?", "The busiest hour today was 2 pm to 3 pm, with three visits."),
        ("Was today busier than yesterday?", "Yes. I counted four people today, and two people yesterday."),
        ("Did fewer people come today than yesterday?", "No. I counted four people today, and two people yesterday."),
        ("How does today compare to yesterday?", "I counted four people today, and two people yesterday."),
        ("Was it busier than last week?", "I can't compare them, as I wasn't watching at both times."),
        ("What was the busiest hour last week?", "I can't tell, as I wasn't watching then."),
        ("How long did women stay on average?", "I can't tell that from my log."),
    ],
)
def test_statistic_is_computed_over_the_requested_range(shop, ask, question, expected):
    assert ask(question, NOW_S).text.startswith(expected)


def test_tools_use_the_same_queries(container, shop):
    report = get_visit_statistics(container, START + NOW_S)
    assert (report.statistics.visit_count, report.statistics.peak.count, report.unwatched_s) == (4, 2, 0)
    questions = ("Did anyone come today?", "Is anyone there?", "Did Mum come today?")
    assert [check_claim(container, START + NOW_S, question).truth for question in questions] == [
        "true",
        "false",
        "unknown",
    ]


def test_usual_location_is_added_when_the_object_is_gone(app_context, ask):
    hall = EventLogBuilder(app_context)
    keys = hall.put("object", LEFT, 5, name="keys")
    for index, bbox in enumerate((RIGHT, LEFT, MIDDLE, LEFT, RIGHT), 1):
        hall.move(keys, bbox, 100 * index)
    usual = "Your keys are usually left on the left: 3 of the last 6 times."
    assert ask("Where do I usually leave my keys?").text == usual
    hall.take(keys, 900)
    assert ask("Where are my keys?").text.endswith(usual)


def test_longest_absence_includes_objects_that_are_still_gone(app_context, ask):
    shelf = EventLogBuilder(app_context)
    first, second = shelf.put("bottle", LEFT, 0), shelf.put("bottle", RIGHT, 0)
    shelf.take(first, 10)
    shelf.bring_back(first, LEFT, 50)
    shelf.take(second, 60)
    assert [ask("Which bottle was gone the longest?", at).objects[0].id for at in (70, 200)] == [first, second]


def test_brief_puts_the_unusual_first(app_context, ask):
    hall = EventLogBuilder(app_context, length=6 * DAY)
    cup, wallet = hall.put("cup", LEFT, 0), hall.put("object", RIGHT, 0, name="wallet")
    for day in range(6):
        hall.visit(day * DAY + 60, day * DAY + 120)
    hall.visit(5 * DAY - 9 * HOUR, 5 * DAY - 9 * HOUR + 40)
    hall.take(wallet, 5 * DAY - 9 * HOUR + 20)
    hall.move(cup, MIDDLE, 5 * DAY + 90)
    kinds = [item.kind for item in build_brief(app_context, build_scope(app_context, START + 5 * DAY + HOUR)).items]
    assert kinds == [BriefKind.UNUSUAL_HOUR, BriefKind.MISSING, BriefKind.MOVED, BriefKind.VISIT]
    answer = ask("Give me a daily report", 5 * DAY + HOUR)
    assert answer.text == (
        "Someone arrived at 3 am, which is an unusual time. Your wallet disappeared from the right at 3 am, and I"
        " haven't seen it come back. I saw up to two people today. The cup moved to the center at 12:01 pm."
    )
    assert len(answer.evidence) == 4


def test_brief_notes_an_unusually_quiet_day_only_if_it_was_watched(app_context, ask):
    hall = EventLogBuilder(app_context, length=6 * DAY)
    for day in range(5):
        hall.visit(day * DAY + 60, day * DAY + 120)
    assert ask("What did I miss?", 5 * DAY + HOUR).text.startswith("I saw nobody today, which is unusual.")
    hall.log_outage(5 * DAY, 5 * DAY + 600)
    assert ask("What did I miss?", 5 * DAY + HOUR).text == (
        "I saw nobody today. I saw nothing change. I wasn't watching for ten minutes of that time."
    )


def test_most_removed_object_and_longest_vacancy(app_context, ask):
    shop = EventLogBuilder(app_context)
    left_id, right_id = shop.put("bottle", LEFT, 0), shop.put("bottle", RIGHT, 0)
    shop.take(left_id, 10)
    shop.bring_back(left_id, LEFT, 20)
    shop.take(right_id, 30)
    assert ask("Which bottle was taken most often?", 35).text == "It's a tie: several were taken once."
    shop.take(left_id, 40)
    assert ask("Which bottle was taken the most?").text == "The bottle on the left was taken most often: twice."
    for start, end in ((100, 200), (150, 160), (230, 240), (250, 260)):
        shop.visit(start, end)
    assert (
        ask("What was the longest time the shop was empty?").text == "The longest gap between visits lasted 30 seconds."
    )


def add_video(app_context, name, offset_s, start_origin):
    """Index a minute-long file with one visitor."""
    VideoRepository(app_context.database).add(name, name, name, START + offset_s, 60, start_origin)
    CoverageRepository(app_context.database).add_examined(name, START + offset_s, START + offset_s + 60)
    EventLogBuilder(app_context, name, live=False, start=START + offset_s, length=60).visit(10, 40)


@pytest.mark.parametrize("question", ["What did I miss?", "Daily report for today", "How many people came today?"])
@pytest.mark.parametrize(("start_origin", "expected"), [("mtime", "four people"), ("metadata", "five people")])
def test_file_counts_towards_today_only_if_its_start_time_is_known(
    app_context, shop, ask, question, start_origin, expected
):
    add_video(app_context, "upload", NOW_S - HOUR, start_origin)
    assert f"{expected} " in ask(question, NOW_S).text.lower()


def test_file_with_estimated_start_is_searched_by_name_or_position(app_context, container, shop, ask):
    add_video(app_context, "upload", NOW_S - HOUR, "mtime")
    assert ask("How many people came in the first minute?", NOW_S).count == 1
    assert ask("How many people came today in the upload video?", NOW_S).count == 1
    assert get_activity_summary(container, START + NOW_S).visitors == 4
