"""Real footage, against its model-labelled truth."""

import json

import av
import pytest

from memory.geometry import Box
from tests.clips import write_clip
from tests.event_log_builder import START
from tests.synthetic_video import group_events_by_object, process_clips

KINDS = {"appeared": "arrive", "reappeared": "arrive", "disappeared": "leave", "moved": "move"}


@pytest.mark.parametrize("name", ["bottles.mp4", "sofa.mp4", "breakfast.mp4", "idle.mp4"])
def test_each_real_change_is_one_event_and_there_are_no_others(app_context, shared, name):
    truth = json.loads((shared / "data/clips/truth.json").read_text())[name]["events"]
    process_clips(app_context, shared / "data/clips" / name)
    logged = [event for events in group_events_by_object(app_context) for event in events if event.time > START]
    for change in truth:
        (early, late), point = change["between"], Box(*change["point"] * 2).expand(0.03)
        [event] = [
            event
            for event in logged
            if KINDS[event.kind] == change["kind"]
            and early - 1 <= event.time - START <= late + 1
            and event.box.intersection_area(point)
        ]
        logged.remove(event)
    assert logged == []


def test_three_bottles_stay_three_objects(app_context, shared):
    process_clips(app_context, shared / "data/clips/bottles.mp4")
    assert [obj.label for obj in app_context.event_log.list_objects(START + 39)].count("bottle") == 3


def test_bottles_removed_by_hands_present_in_the_first_frame_are_gone(app_context, shared, tmp_path):
    with av.open(shared / "data/clips/bottles.mp4") as video:
        images = [frame.to_ndarray(format="bgr24") for frame in video.decode(video=0) if 16.6 < frame.time < 21][::6]
    process_clips(app_context, write_clip(tmp_path / "a.mp4", images + images[-1:] * 10, fps=5))
    states = [obj.state for obj in app_context.event_log.list_objects(START + 6) if obj.label == "bottle"]
    assert sorted(states) == ["gone", "gone", "visible"]
