from datetime import UTC, datetime

import pytest

from argus_live import Argus, ArgusError
from memory.models import State
from memory.repositories.alerts import Alert, AlertRepository
from tests.clips import add_file, read_frame_number, write_numbered_clip
from tests.event_log_builder import LEFT, RIGHT, START, EventLogBuilder
from tests.recordings import Parcel, record_room


@pytest.fixture
def argus(app_context):
    log_builder = EventLogBuilder(app_context, live=False, length=600)
    log_builder.move(log_builder.put("cup", LEFT, at=0), RIGHT, at=300)
    with Argus(app_context.settings.data) as opened:
        yield opened


@pytest.mark.parametrize(
    "timestamp", ["nine minutes ago", "2026-03-02T12:01:00Z", datetime(2026, 3, 2, 12, 1, tzinfo=UTC), START + 60]
)
def test_time_may_be_given_in_any_form(argus, timestamp):
    assert [obj.box for obj in argus.objects(at=timestamp)] == [LEFT]
    assert [event.text for event in argus.events(since=timestamp)] == ["cup moved from left to right"]
    assert argus.ask("Where is the cup?", at=timestamp).objects[0].box == LEFT


async def test_ask_works_inside_a_running_event_loop(argus):
    [cup] = argus.ask("Where is the mug?").objects
    assert (cup.box, cup.state) == (RIGHT, State.VISIBLE)


def test_object_is_taught_from_paths_given_one_by_one_or_in_a_list(argus, shared):
    first, second = sorted(shared.glob("data/photos/things/duck/teach*.jpg"))
    assert argus.teach("duck", str(first), [second]).name == "duck"


def test_frames_are_readable_until_their_range_is_erased(argus, app_context, tmp_path):
    add_file(app_context, write_numbered_clip(tmp_path / "talk.mp4"), START)
    assert [read_frame_number(frame.image) for frame in argus.frames("talk", "0:01", START + 3)] == [10, 20, 30]
    assert argus.forget(START - 1, START + 10) == 1
    assert [event.text for event in argus.events(search="cup")] == ["cup moved from left to right"]
    with pytest.raises(ArgusError):
        list(argus.frames("talk", START + 1, START + 3))


def test_invalid_input_raises_argus_error(argus):
    with pytest.raises(ArgusError, match=r"Did you mean detect\.device"):
        Argus(detect={"devise": "cpu"})
    with pytest.raises(ArgusError, match=r"nowhere\.mp4"):
        argus.index("nowhere.mp4")
    with pytest.raises(ArgusError, match="no camera or video"):
        argus.events(source="nowhere")
    assert argus.events(since=0) == argus.events(since="1970-01-01") == argus.events()
    for timestamp in (float("nan"), 1e30):
        with pytest.raises(ArgusError, match="is not a time"):
            argus.ask("Where is the cup?", at=timestamp)


def test_alerts_are_listed_oldest_first_and_filtered_by_read_state(argus, app_context):
    repository = AlertRepository(app_context.database)
    first_id, _ = (repository.add_alert(Alert(text, START, START)) for text in ("first", "second"))
    repository.mark_read([first_id])
    assert [alert.text for alert in argus.alerts()] == ["first", "second"]
    assert [alert.text for alert in argus.alerts(unread=True)] == ["second"]


@pytest.mark.slow
def test_state_is_taught_from_positions_in_a_video(argus, app_context, tmp_path):
    add_file(app_context, record_room(tmp_path / "den.mp4", 12, [Parcel(4, 8, (0.36, 0.36))]), START)
    assert argus.teach_state("lamp", [("off", "0:02"), ("on", "0:06")], "den", (0.32, 0.29, 0.4, 0.43)) == 2
