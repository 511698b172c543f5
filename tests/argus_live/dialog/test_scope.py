"""Sources, finished recordings, views and zones limit the scope of an answer."""

import pytest

from argus_live.core.settings_updates import change_settings
from argus_live.core.time.time_range import DAY, HOUR
from argus_live.core.zone_updates import apply_zones
from argus_live.dialog.conversation import Conversation
from memory.errors import ArgusError
from memory.models import State
from memory.repositories import zone_assignments
from tests.event_log_builder import LEFT, RIGHT, START, EventLogBuilder, make_box

LEFT_ZONE = [(0, 0), (0.3, 0), (0.3, 1), (0, 1)]


@pytest.fixture
def videos(app_context):
    """`first` has a cup and a visitor who never leaves. `second`, a day later, has two visitors and a moved book."""
    first = EventLogBuilder(app_context, "first", live=False, length=60)
    first.put("cup", LEFT, 5)
    first.visit(30)
    second = EventLogBuilder(app_context, "second", live=False, start=START + DAY, length=60)
    second.move(second.put("book", LEFT, 0), RIGHT, 20)
    second.visit(10, 20)
    second.visit(30, 40)


def test_source_limits_the_answer(container, videos):
    def ask(question, source):
        return Conversation(container).ask(question, source=source)

    assert [ask("How many people came?", source).count for source in ("first", "second", None)] == [1, 2, 3]
    assert "book" not in ask("What happened?", "first").text + ask("What moved?", "first").text
    assert ask("Where is the cup?", "second").objects == ()
    with pytest.raises(ArgusError, match="no camera or video named 'third'"):
        ask("What moved?", "third")


def test_finished_recording_gives_no_verdict_about_the_present(container, app_context):
    EventLogBuilder(app_context, live=False, length=60).visit(30)
    assert Conversation(container).ask("Is anyone home?").text == (
        "I only have a recording, so I can't tell about now. I saw someone at the end of the video."
    )
    assert Conversation(container).ask("Is anyone home?", START + 50).text.startswith("Yes.")
    assert Conversation(container).ask("Is anyone home?", START + DAY).text.startswith("I can't tell")


def test_grouped_files_are_one_camera_with_dates(container, app_context, videos):
    for name in ("first", "second"):
        app_context.sources.assign_camera(name, "porch")
    EventLogBuilder(app_context, "other", live=False, start=START + DAY - HOUR, length=60).visit(5, 10)
    answer = Conversation(container).ask("How many people came?", source="porch")
    assert answer.text == "Up to three people came on the porch camera, most recently on Tuesday, March 3 at 12 pm."
    assert Conversation(container).ask("Did anyone come on the porch camera on Monday?").count == 1


def test_object_of_an_earlier_video_keeps_its_state(app_context, videos):
    cup = next(obj for obj in app_context.event_log.browse_objects(app_context.now()) if obj.label == "cup")
    assert (cup.state, cup.since) == (State.VISIBLE, START + 5)


def test_neighbors_come_from_the_same_view(app_context, ask):
    hall = EventLogBuilder(app_context)
    bottle = hall.put("bottle", make_box(0.5, 0.5), 0)
    app_context.database.execute("update objects set unwatched_since = ? where id = ?", [START + 100, bottle])
    hall.put("cup", make_box(0.57, 0.5), 100)
    assert "next to" not in ask("Where is the cup?").text + ask("Where is the bottle?").text


def test_edited_zones_apply_to_past_events(container, app_context):
    hall = EventLogBuilder(app_context)
    hall.put("cup", LEFT, 0)
    hall.move(hall.put("book", LEFT, 0), RIGHT, 10)

    def ask(question):
        return Conversation(container).ask(question, START + 60).text

    change_settings(app_context, {"zones": {"hall": {"tray": LEFT_ZONE}}})
    assert app_context.event_log.list_events()[-1].text == "book moved from tray to right"
    assert ask("What is on the tray?") == "I can see a cup on the tray."
    app_context.settings = app_context.settings.model_copy(update={"zones": {}})
    assert "tray" not in ask("Where is the cup?") + ask("Where was the book before?")


def test_zone_update_resumes_after_its_timeout(app_context, monkeypatch):
    monkeypatch.setattr(zone_assignments, "BATCH_SIZE", 2)
    hall = EventLogBuilder(app_context)
    for second in (1, 2, 2, 2, 2, 3, 4, 5, 6):
        hall.put("cup", LEFT, second)
    app_context.settings = app_context.settings.model_copy(update={"zones": {"hall": {"tray": LEFT_ZONE}}})
    apply_zones(app_context, timeout_s=0)
    assert [event.zone for event in app_context.event_log.list_events()] == ["left"] * 7 + ["tray"] * 2
    apply_zones(app_context)
    assert app_context.event_log.list_zones() == ["tray"]
