"""Teaching, live monitoring and backfill, on a drawn room with a door."""

import time
from types import SimpleNamespace

import pytest

from argus_live.app.container import Container
from argus_live.core.context import AppContext
from argus_live.core.settings_updates import change_settings
from argus_live.dialog.intent_router import IntentRouter
from argus_live.integrations.home_assistant import Topics, build_retained_messages
from argus_live.states import backfill
from argus_live.states.monitor import StateMonitor
from memory.errors import ArgusError
from memory.geometry import Box
from memory.models import EventType
from memory.repositories.alert_rules import RuleSpec
from processors.media.file_source import read_packets
from processors.recognition.dino import Dino
from tests.clips import record
from tests.drawn_door import DOOR, draw_door, write_door_clip
from tests.event_log_builder import START, EventLogBuilder
from tests.polling import wait_until
from tests.virtual_clock import VirtualClock

pytestmark = pytest.mark.usefixtures("shared")


@pytest.fixture
def record_door(app_context, tmp_path):
    def record_script(*script, fps=4):
        record(app_context, "hall", read_packets(write_door_clip(tmp_path / "door.mp4", script, fps), START))
        return EventLogBuilder(app_context, length=sum(seconds for _, seconds in script))

    return record_script


def list_changes(app_context):
    return [
        (round(event.time - START), event.value)
        for event in app_context.event_log.list_events(kinds=[EventType.STATE_CHANGED])
    ]


def test_state_is_enrolled_by_two_sentences_and_becomes_a_sensor(app_context, container, record_door):
    record_door(("closed", 5), ("open", 5), ("closed", 5))
    router = IntentRouter(container)
    assert "Mark it once" in router.answer("The door is closed now", START + 2).text
    corners = [(DOOR.left, DOOR.top), (DOOR.right, DOOR.top), (DOOR.right, DOOR.bottom), (DOOR.left, DOOR.bottom)]
    change_settings(app_context, {"zones": {"hall": {"door": corners}}})
    assert 'say "the door is open now"' in router.answer("The door is closed now", START + 2).text
    assert router.answer("Is the door closed?", START + 3).text.startswith("I can't tell")
    assert router.answer("Now it's open", START + 7).text == "I've learnt what the door looks like when open."
    assert list_changes(app_context) == [(5, "open"), (10, "closed")]
    assert router.answer("Is the door open?", START + 14).text.startswith("No")
    assert "looks the same" not in router.answer("No, it's closed", START + 14).text
    assert list_changes(app_context) == [(5, "open"), (10, "closed")]
    messages = build_retained_messages(app_context, Topics(app_context.settings.mqtt))
    assert '"last_value": "closed"' in messages["argus/states/door"]
    assert '"state_topic": "argus/states/door"' in messages["homeassistant/sensor/argus/state--door/config"]


def test_correction_adds_an_example_and_replaces_the_one_it_contradicts(app_context, container, record_door):
    record_door(("closed", 5), ("open", 5))
    states = container.states
    states.add_examples("door", [("closed", START + 1), ("closed", START + 7)], "hall", DOOR)
    list(states.apply_region(states.add_examples("the Door", [("Open", START + 8)])))
    assert list_changes(app_context) == [(5, "open")]
    with pytest.raises(ArgusError, match="looks the same"):
        states.add_examples("door", [("ajar", START + 9)])
    assert states.get_region("door").values == ("closed", "open")
    states.remove_region("door")
    assert (app_context.event_log.list_events(), app_context.database.fetch_all("select * from pictures")) == ([], [])


def test_long_recording_is_embedded_only_where_the_region_changed(app_context, container, record_door, monkeypatch):
    script = (("closed", 70), ("open", 5), ("closed", 75), ("open", 90), ("closed", 400))
    record_door(*script, fps=2).visit(65, 80)
    region = container.states.add_examples("door", [("closed", START + 1), ("open", START + 200)], "hall", DOOR)
    calls, patches = [], Dino.embed_patches
    monkeypatch.setattr(Dino, "embed_patches", lambda *arguments: calls.append(1) or patches(*arguments))
    assert list(container.states.apply_region(region))[-1] == 1
    assert list_changes(app_context) == [(70, "open"), (75, "closed"), (150, "open"), (240, "closed")]
    assert len(calls) < 40


@pytest.mark.parametrize(
    ("name", "value", "box", "message"),
    [
        (" ", "open", DOOR, "needs a letter"),
        ("door", "unknown", DOOR, "reserved"),
        ("door", "open", Box(0.5, 0.5, 0.2, 2), "not in the picture"),
        ("door", "open", Box(0.5, 0.5, 0.51, 0.51), "pixels across"),
        ("door", "open", None, "Give its source and its box"),
    ],
)
def test_invalid_example_stores_nothing(container, record_door, name, value, box, message):
    record_door(("closed", 2))
    with pytest.raises(ArgusError, match=message):
        container.states.add_examples(name, [(value, START + 1)], "hall", box)
    assert container.state_queries.list_regions() == []


def test_live_change_is_logged_and_raises_an_alert_with_its_picture(app_context, container, tmp_path):
    clip = write_door_clip(tmp_path / "door.mp4", [("closed", 1), ("open", 1), ("closed", 4), ("open", 60)])
    start = time.time() - 600
    record(app_context, "hall", read_packets(clip, start))
    region = container.states.add_examples("door", [("closed", start + 0.5), ("open", start + 1.5)], "hall", DOOR)
    # The stored value is then "open" even if the camera's first seconds pass before the models are loaded.
    list(container.states.apply_region(region))
    container.alert_rules.add_rule(RuleSpec("door", value="closed"))
    container.start_monitoring()
    try:
        container.cameras.add(f"hall={write_door_clip(tmp_path / 'live.mp4', [('open', 6), ('closed', 60)])}")
        [alert] = wait_until(container.inbox.list_alerts)
    finally:
        container.stop()
    assert (alert.text, alert.event.value) == ("The door was closed.", "closed")
    assert app_context.event_log.get_picture(alert.picture).startswith(b"\xff\xd8")


def test_interrupted_backfill_resumes_after_a_restart(app_context, container, record_door, monkeypatch):
    monkeypatch.setattr(backfill, "WINDOW_S", 5)
    record_door(("closed", 3), ("open", 9), ("closed", 3))
    region = container.states.add_examples("door", [("closed", START + 1), ("open", START + 7)], "hall", DOOR)
    next(container.states.apply_region(region))
    assert list_changes(app_context) == [(12, "closed")]
    assert len(list(Container(AppContext(app_context.settings)).states.apply_region(region))) == 2
    assert list_changes(app_context) == [(3, "open"), (12, "closed")]
    assert list(container.states.apply_region(region)) == []
    container.states.add_examples("door", [("closed", START + 14)])
    container.states.resume_backfills()
    assert list(container.states.apply_region(container.states.get_region("door"))) == []


def test_frame_from_an_erased_range_is_not_stored_again(app_context, container, record_door):
    record_door(("closed", 3), ("open", 3))
    region = container.states.add_examples("door", [("closed", START + 1), ("open", START + 4)], "hall", DOOR)
    list(container.states.apply_region(region))
    clock = VirtualClock(START)
    monitor = StateMonitor(app_context, container.recording_reader, container._build_state_models, clock)

    def submit_open_frames(*seconds):
        for second in seconds:
            clock.now = START + second
            app_context.sources.set_watched_until("hall", clock.now)
            monitor.submit_frame("hall", SimpleNamespace(time=START + second, image=draw_door("open")))
            monitor.poll()

    submit_open_frames(4, 4.5, 5, 5.5)
    container.erasure.erase_range(START + 2, START + 6)
    submit_open_frames(7, 7.5, 8, 8.5)
    assert list_changes(app_context) == [(8, "open")]
