"""Arrivals, moves, occlusions and removals, from encoded video to the log, with the real models."""

import pytest

from memory.models import State
from tests.event_log_builder import START
from tests.synthetic_video import (
    FLOOR,
    SHELF,
    TABLE,
    SyntheticVideo,
    group_events_by_object,
    matches_events,
    process_clips,
    render_keys,
    render_parcel,
)

pytestmark = pytest.mark.usefixtures("shared")
RED, BLUE = (40, 40, 200), (190, 90, 30)
WITH_HIDING = ("appeared", "moved", "disappeared", "reappeared", "hidden", "revealed")


@pytest.mark.parametrize("every_frame", [False, True])
def test_keys_are_put_down_moved_and_taken_as_one_object(app_context, tmp_path, every_frame):
    video = SyntheticVideo(24).add_object(render_keys(), SHELF, 3, 10).add_object(render_keys(140), TABLE, 13, 19)
    video.add_walk((SHELF, 2.5, 3.5)).add_walk((SHELF, 9.5, 10.5), (TABLE, 12.5, 13.5)).add_walk((TABLE, 18.5, 19.5))
    process_clips(app_context, video.write(tmp_path / "a.mp4"), every_frame=every_frame)
    [events] = group_events_by_object(app_context)
    assert matches_events(events, ("appeared", 3.5, SHELF), ("moved", 13.5, TABLE), ("disappeared", 20, TABLE))
    assert events[-1].heading == "left"


def test_occluded_object_is_hidden_not_gone(app_context, tmp_path):
    video = SyntheticVideo(50).add_object(render_keys(), SHELF, 3).add_walk((SHELF, 2.5, 3.5)).add_walk((SHELF, 9, 45))
    process_clips(app_context, video.write(tmp_path / "a.mp4"))
    [events] = [events for events in group_events_by_object(app_context, WITH_HIDING) if events[0].time > START]
    assert matches_events(events, ("appeared", 3.5, SHELF), ("hidden", 9, SHELF), ("revealed", 45.5, SHELF))


def test_covered_object_keeps_its_identity_when_revealed(app_context, tmp_path):
    video = SyntheticVideo(22).add_object(render_keys(), TABLE, 3).add_object(render_parcel(BLUE, 90, 56), TABLE, 9, 16)
    video.add_walk((TABLE, 2.5, 3.5)).add_walk((TABLE, 8.5, 9.3)).add_walk((TABLE, 15.5, 16.3))
    process_clips(app_context, video.write(tmp_path / "a.mp4"))
    object_events, box = group_events_by_object(app_context)
    assert matches_events(object_events, ("appeared", 3.5, TABLE))
    assert matches_events(box, ("appeared", 9.5, TABLE), ("disappeared", 16.5, TABLE))
    states = [app_context.event_log.get_object(object_events[0].object, START + at).state for at in (13, 21.5)]
    assert states == [State.HIDDEN, State.VISIBLE]


def test_replacement_is_a_new_object(app_context, tmp_path):
    video = (
        SyntheticVideo(14)
        .add_object(render_keys(), SHELF, 3, 9)
        .add_object(render_parcel(RED), SHELF, 9)
        .add_walk((SHELF, 2.5, 3.5))
        .add_walk((SHELF, 8.5, 9.5))
    )
    process_clips(app_context, video.write(tmp_path / "a.mp4"))
    first, second = group_events_by_object(app_context)
    assert matches_events(first, ("appeared", 3.5, SHELF), ("disappeared", 10, SHELF))
    assert matches_events(second, ("appeared", 10, SHELF))


def test_initially_present_object_appears_at_the_first_frame(app_context, tmp_path):
    video = (
        SyntheticVideo(10)
        .add_object(render_keys(), SHELF, end=3)
        .add_object(render_keys(70), TABLE, 6)
        .add_walk((SHELF, 2.5, 3.5), (TABLE, 5.5, 6.5))
    )
    process_clips(app_context, video.write(tmp_path / "a.mp4"))
    [events] = group_events_by_object(app_context)
    assert matches_events(events, ("appeared", 0, SHELF), ("moved", 6.5, TABLE))


def test_identical_objects_keep_separate_identities(app_context, tmp_path):
    video = SyntheticVideo(18).add_object(render_parcel(RED), SHELF, 3).add_object(render_parcel(RED), TABLE, 9, 14)
    video.add_walk((SHELF, 2.5, 3.5)).add_walk((TABLE, 8.5, 9.5)).add_walk((TABLE, 13.5, 14.5))
    process_clips(app_context, video.write(tmp_path / "a.mp4"))
    first, second = group_events_by_object(app_context)
    assert matches_events(first, ("appeared", 3.5, SHELF))
    assert matches_events(second, ("appeared", 9.5, TABLE), ("disappeared", 15, TABLE))


def test_two_second_change_between_keyframes_is_detected(app_context, tmp_path):
    process_clips(
        app_context, SyntheticVideo(18).add_object(render_parcel(BLUE), FLOOR, 10.2, 12.2).write(tmp_path / "a.mp4")
    )
    [events] = group_events_by_object(app_context, ("appeared", "held", "disappeared"))
    assert matches_events(events, ("appeared", 10.2, FLOOR), ("disappeared", 12.2, FLOOR))


def test_change_during_downtime_is_detected_after_a_restart(app_context, tmp_path):
    process_clips(
        app_context,
        SyntheticVideo(7).add_object(render_keys(), SHELF, 3).add_walk((SHELF, 2.5, 3.5)).write(tmp_path / "a.mp4"),
    )
    process_clips(
        app_context, SyntheticVideo(5).add_object(render_keys(60), TABLE).write(tmp_path / "b.mp4"), start=START + 100
    )
    [events] = group_events_by_object(app_context)
    assert [event.kind for event in events[:1]] == ["appeared"]
    assert matches_events(events[-1:], (events[-1].kind, 100, TABLE))


def test_object_keeps_its_identity_across_cameras(app_context, tmp_path):
    hall = (
        SyntheticVideo(13)
        .add_object(render_keys(), SHELF, 3, 9)
        .add_walk((SHELF, 2.5, 3.5))
        .add_walk((SHELF, 8.5, 9.5))
    )
    process_clips(app_context, hall.write(tmp_path / "a.mp4"), source="hall")
    den = SyntheticVideo(7).add_object(render_keys(80), TABLE, 3).add_walk((TABLE, 2.5, 3.5))
    process_clips(app_context, den.write(tmp_path / "b.mp4"), source="den", start=START + 20)
    [events] = [events for events in group_events_by_object(app_context) if len(events) > 1]
    assert matches_events(events, ("appeared", 3.5, SHELF), ("disappeared", 10, SHELF), ("reappeared", 23.5, TABLE))
    assert events[-1].source == "den"
