"""Questions about a state region whose readings are scripted. The log starts at noon, and is asked at 1 pm."""

import pytest

from memory.models import EventType, Evidence
from memory.repositories.states import StateExample, StateReading, StateRepository
from tests.event_log_builder import LEFT, START, EventLogBuilder

READINGS = {
    "fridge": {0: "closed", 600: "open", 660: "closed", 1200: None, 1210: "closed", 3000: "open", 3030: "closed"},
    "stove": {0: "off", 1800: "on", 2000: None, 2020: "on"},
}


@pytest.fixture(autouse=True)
def log(app_context):
    builder, repository = EventLogBuilder(app_context), StateRepository(app_context.database)
    for name, readings in READINGS.items():
        region_id = repository.add_region(name, "hall", LEFT)
        for value in dict.fromkeys(filter(None, readings.values())):
            repository.add_example(region_id, StateExample(value, START, b""))
        for second, value in readings.items():
            repository.append_reading(repository.find_region(name), StateReading(START + second, value))
    return builder


ANSWERS = {
    "Is the fridge open?": "No, the fridge is closed. It has been closed for ten minutes.",
    "Is the refrigerator door shut": "Yes, the fridge is closed. It has been closed for ten minutes.",
    "Did I close the fridge?": "Yes, the fridge is closed. It has been closed for ten minutes.",
    "Is the fridge open or closed?": "The fridge is closed. It has been closed for ten minutes.",
    "When was the fridge last opened?": "The fridge was last opened ten minutes ago.",
    "How long was it open?": "The fridge was open for 30 seconds, until ten minutes ago.",
    "When did I first open the fridge?": "The fridge was first opened at 12:10 pm.",
    "How many times was the fridge opened?": "The fridge was opened twice.",
    "Did anyone open the fridge in the last 20 minutes?": "Yes, the fridge was last opened ten minutes ago.",
    "Has the fridge been opened in the last 5 minutes?": (
        "No, I haven't seen the fridge being opened in the last 5 minutes."
    ),
    "How long was the fridge open in the last hour?": "The fridge was open for two minutes in the last hour.",
    "Did I leave the stove on?": "Yes, the stove is on. It has been on for 30 minutes.",
    "How long has it been on?": "The stove has been on for 30 minutes.",
    "Did I turn off the stove?": "No, the stove is on. It has been on for 30 minutes.",
    "Was the stove on at 12:15?": "No, the stove was off at 12:15 pm.",
    "When was the stove turned on?": "The stove was last turned on 30 minutes ago.",
}


def test_questions_are_answered_from_the_readings(ask):
    assert {question: ask(question).text for question in ANSWERS} == ANSWERS


def test_unknown_reading_is_no_event_and_gets_no_verdict(app_context, ask):
    events = app_context.event_log.list_events(kinds=[EventType.STATE_CHANGED])
    assert [(event.name, event.value) for event in events if event.name == "stove"] == [("stove", "on")]
    assert app_context.event_log.get_unwatched_start("hall", START + 3600) is None
    answer = ask("Is the stove on?", 2010)
    assert answer.text.startswith("I can't tell: the view is blocked") and answer.count is None


def test_unwatched_time_is_stated(log, ask):
    log.log_outage(2400, 3000)
    assert ask("Is the stove on?", 2700).text.startswith("I can't tell: I wasn't watching. The stove was on")
    assert ask("Is the stove on?").text.endswith("but I wasn't watching for ten minutes of that time.")


def test_erased_range_has_no_readings_and_later_ones_survive(app_context, container, ask):
    container.erasure.erase_range(START + 1700, START + 2500)
    assert "was off when I last saw it" in ask("Is the stove on?", 2100).text
    assert ask("Is the stove on?").text.startswith("Yes")
    assert [event.name for event in app_context.event_log.list_events()] == ["fridge"] * 4


def test_unenrolled_state_returns_the_picture_and_offers_enrollment(ask):
    answer = ask("Is the window open?")
    assert "here is the picture. i can learn it" in answer.text.lower()
    assert (answer.evidence, answer.count) == ((Evidence("hall", START + 3600, START + 3600),), None)
