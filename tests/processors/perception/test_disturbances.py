"""Disturbances of the image must log no event, and must not prevent later detection of real changes."""

import cv2
import numpy as np
import pytest

from memory.models import State
from tests.event_log_builder import START
from tests.synthetic_video import (
    HEIGHT,
    SHELF,
    TABLE,
    WIDTH,
    SyntheticVideo,
    contains_point,
    group_events_by_object,
    make_daylight_effect,
    make_lamp_effect,
    matches_events,
    process_clips,
    render_keys,
    render_parcel,
)

pytestmark = pytest.mark.usefixtures("shared")


def apply_between(start, effect, end=1e9):
    return lambda frame, time: effect(frame, time) if start <= time < end else frame


def apply_night_mode(frame, time):
    blue, _, red = cv2.split(frame)
    return cv2.merge([cv2.addWeighted(red, 0.55, 255 - blue, 0.15, 10)] * 3)


def apply_glare(frame, time):
    y, x = np.ogrid[:HEIGHT, :WIDTH]
    haze = 110 * min((time - 7) / 2, 1) * np.exp(-((x - 450) ** 2 + (y - 90) ** 2) / 110**2)
    return cv2.add(frame, cv2.merge([haze.astype(np.uint8)] * 3))


def apply_shadow(frame, time):
    shade = np.ones((HEIGHT, WIDTH), np.float32)
    cv2.ellipse(shade, (230, 300), (70, 30), 20, 0, 360, 0.65, -1)
    return (frame * cv2.blur(shade, (13, 13))[..., None]).astype(np.uint8)


def draw_television(frame, time):
    """A TV program that cuts every two seconds."""
    image = np.random.default_rng(int(time / 2)).integers(256, size=(3, 4, 3), dtype=np.uint8)
    frame[30:120, 180:310] = 20
    frame[35:115, 185:305] = cv2.resize(image, (120, 80), interpolation=cv2.INTER_NEAREST)
    return frame


def make_shift_effect(x, y, degrees=0.0):
    warp = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), degrees, 1) + np.array([[0, 0, x], [0, 0, y]])
    return lambda frame, time: cv2.warpAffine(frame, warp, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)


def apply_shake(frame, time):
    return make_shift_effect(14 * np.sin(3 * time), 8 * np.cos(2 * time), np.sin(time))(frame, time)


DISTURBANCES = {
    "lamp": make_lamp_effect(8, 12),
    "dusk": make_daylight_effect(40, 0.6),
    "exposure": apply_between(8, lambda frame, time: cv2.convertScaleAbs(frame, alpha=1.25, beta=-12)),
    "night mode": apply_between(8, apply_night_mode),
    "glare": apply_between(7, apply_glare),
    "shadow": apply_between(8, apply_shadow),
    "television": draw_television,
    "lights out": apply_between(8, lambda frame, time: frame // 40, 12),
    "shaken and put back": apply_between(7, apply_shake, 12),
}


@pytest.mark.parametrize("name", DISTURBANCES)
def test_only_the_real_changes_are_logged(app_context, tmp_path, name):
    video = (
        SyntheticVideo(22, DISTURBANCES[name])
        .add_object(render_keys(), SHELF, 3, 17)
        .add_walk((SHELF, 2.5, 3.5))
        .add_walk((SHELF, 16.5, 17.5))
    )
    process_clips(app_context, video.write(tmp_path / "a.mp4"))
    [events] = group_events_by_object(app_context)
    assert matches_events(events, ("appeared", 3.5, SHELF), ("disappeared", 18, SHELF))


@pytest.mark.parametrize(("x", "y", "degrees"), [(3, 2, 0), (30, -12, 1.5)])
def test_camera_shift_logs_no_event_and_transforms_boxes(app_context, tmp_path, x, y, degrees):
    video = (
        SyntheticVideo(14, apply_between(8, make_shift_effect(x, y, degrees)))
        .add_object(render_keys(), SHELF, 3)
        .add_walk((SHELF, 2.5, 3.5))
    )
    process_clips(app_context, video.write(tmp_path / "a.mp4"))
    [events] = group_events_by_object(app_context)
    assert matches_events(events, ("appeared", 3.5, SHELF))
    found = app_context.event_log.get_object(events[0].object, START + 13.5)
    assert found.state is State.VISIBLE
    assert contains_point(found.box, (SHELF[0] + x, SHELF[1] + y))


def test_new_view_marks_objects_unwatched(app_context, tmp_path):
    video = (
        SyntheticVideo(14, apply_between(8, lambda frame, time: cv2.flip(frame, -1)))
        .add_object(render_keys(), SHELF, 3)
        .add_walk((SHELF, 2.5, 3.5))
    )
    process_clips(app_context, video.write(tmp_path / "a.mp4"))
    [events] = [events for events in group_events_by_object(app_context) if events[0].label == "object"]
    assert matches_events(events, ("appeared", 3.5, SHELF))
    assert app_context.event_log.get_object(events[0].object, START + 13.5).state is State.UNWATCHED


def test_resolution_change_logs_no_event(app_context, tmp_path):
    large = SyntheticVideo(7).add_object(render_keys(), SHELF, 3).add_walk((SHELF, 2.5, 3.5))
    small = SyntheticVideo(8, lambda frame, time: cv2.resize(frame, (480, 270), interpolation=cv2.INTER_AREA))
    small.add_object(render_keys(), SHELF).add_object(render_parcel((40, 40, 200)), TABLE, 4).add_walk(
        (TABLE, 3.5, 4.5)
    )
    process_clips(app_context, large.write(tmp_path / "a.mp4"), small.write(tmp_path / "b.mp4"))
    first, second = group_events_by_object(app_context)
    assert matches_events(first, ("appeared", 3.5, SHELF))
    assert matches_events(second, ("appeared", 11.5, TABLE))


def test_stationary_person_is_one_visit_and_no_object(app_context, tmp_path):
    process_clips(app_context, SyntheticVideo(45).add_walk((TABLE, 3, 40)).write(tmp_path / "a.mp4"))
    assert group_events_by_object(app_context) == []
    visit = [
        event for event in app_context.event_log.list_events() if event.label == "person" and event.kind != "moved"
    ]
    assert [event.kind for event in visit] == ["appeared", "disappeared"]
