"""No image may stop the pipeline, and what it cannot or should not see makes no events."""

import av
import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memory.models import State
from memory.observations import BackgroundSnapshot
from processors.media.file_source import read_packets
from processors.perception.debug_video import write_debug_video
from processors.perception.frame_processor import FrameProcessor
from processors.perception.pipeline import Pipeline
from processors.recognition.augmentation import paste_sprite
from tests.clips import write_clip
from tests.event_log_builder import START
from tests.synthetic_video import (
    HEIGHT,
    SHELF,
    TABLE,
    WIDTH,
    SyntheticVideo,
    group_events_by_object,
    load_models,
    matches_events,
    process_clips,
    render_keys,
    render_room,
)

pytestmark = pytest.mark.usefixtures("shared")

SHOT_FRAMES = 8
shots = st.tuples(st.sampled_from([0, 0.03, 0.5, 1, 8]), st.sampled_from([0, 4, 120]), st.booleans())


def render_shots(script, size):
    """Each shot has a gain and a noise level, and may have a bright rectangle in it."""
    random, scene = np.random.default_rng(0), cv2.resize(render_room(), size)
    for gain, noise, has_rectangle in script:
        image = scene * float(gain) + random.normal(0, noise, scene.shape)
        image[: size[1] // 5 * has_rectangle, : size[0] // 5] = 255
        for _ in range(SHOT_FRAMES):
            yield (image + random.normal(0, min(noise, 4), scene.shape)).clip(0, 255).astype(np.uint8)


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(shots, min_size=2, max_size=4), st.sampled_from([(16, 16), (320, 18), (160, 90)]))
def test_arbitrary_frames_raise_no_error(app_context, tmp_path, caplog, script, size):
    clip, pipeline = (
        write_clip(tmp_path / "a.mp4", render_shots(script, size), fps=4),
        Pipeline(load_models(app_context)),
    )
    observations = [item for packet in read_packets(clip, START) for item in pipeline.feed(packet)] + pipeline.finish()
    assert isinstance(observations[0], BackgroundSnapshot)
    assert [record.exc_info for record in caplog.records if record.exc_info] == []


def test_error_restarts_from_a_new_background(app_context, tmp_path, monkeypatch):
    process_frame = FrameProcessor.process_frame

    def fail_once(processor, frame):
        if frame.time >= START + 1:
            monkeypatch.setattr(FrameProcessor, "process_frame", process_frame)
            raise OverflowError
        return process_frame(processor, frame)

    monkeypatch.setattr(FrameProcessor, "process_frame", fail_once)
    process_clips(
        app_context,
        SyntheticVideo(14).add_object(render_keys(), SHELF, 10).add_walk((SHELF, 9.5, 10.5)).write(tmp_path / "a.mp4"),
    )
    assert matches_events(group_events_by_object(app_context)[-1], ("appeared", 10.5, SHELF))


def test_covered_lens_is_unwatched_until_it_is_uncovered(app_context, tmp_path):
    video = SyntheticVideo(20, lambda frame, time: frame * 0 + 16 if 7 <= time < 16 else frame)
    process_clips(
        app_context, video.add_object(render_keys(), SHELF, 3).add_walk((SHELF, 2.5, 3.5)).write(tmp_path / "a.mp4")
    )
    [[arrival]] = group_events_by_object(app_context)
    assert [app_context.event_log.get_object(arrival.object, START + at).state for at in (14, 19.5)] == [
        State.UNWATCHED,
        State.VISIBLE,
    ]
    assert [event.text for event in app_context.event_log.list_events() if event.object is None] == [
        "room is covered or dark",
        "room can see again",
    ]


def test_masked_area_logs_no_events(app_context, tmp_path):
    video = (
        SyntheticVideo(9)
        .add_object(render_keys(), SHELF, 3)
        .add_object(render_keys(), TABLE, 6)
        .add_walk((SHELF, 2.5, 3.5), (TABLE, 5.5, 6))
    )
    x, y = SHELF[0] / WIDTH, SHELF[1] / HEIGHT
    process_clips(
        app_context,
        video.write(tmp_path / "a.mp4"),
        masks=[[(x - 0.1, y - 0.1), (x + 0.1, y - 0.1), (x + 0.1, y + 0.1), (x - 0.1, y + 0.1)]],
    )
    [events] = group_events_by_object(app_context)
    assert matches_events(events, ("appeared", 6.5, TABLE))


def test_person_in_a_framed_photo_is_no_visitor(open_vocabulary, app_context, shared, tmp_path):
    portrait = cv2.imread(str(shared / "data/photos/person.png"), cv2.IMREAD_UNCHANGED)
    image = cv2.resize(cv2.imread(str(shared / "data/photos/rooms/lounge.jpg")), (WIDTH, HEIGHT))
    cv2.rectangle(image, (260, 20), (380, 175), (20, 30, 50), -1)
    cv2.rectangle(image, (267, 27), (373, 168), (200, 210, 215), -1)
    paste_sprite(
        image,
        cv2.resize(portrait, None, fx=130 / len(portrait), fy=130 / len(portrait), interpolation=cv2.INTER_AREA),
        320,
        98,
    )
    assert "person" in load_models(app_context).detector.detect(image).data["class_name"]
    process_clips(app_context, write_clip(tmp_path / "a.mp4", [image] * 20, fps=5))
    assert "person" not in app_context.event_log.list_labels()


def test_debug_video_draws_the_accepted_candidate(app_context, tmp_path):
    clip = SyntheticVideo(7).add_object(render_keys(), SHELF, 3).add_walk((SHELF, 2.5, 3.5)).write(tmp_path / "a.mp4")
    write_debug_video(Pipeline(load_models(app_context)), read_packets(clip, START), START, tmp_path / "debug.mp4")
    with av.open(tmp_path / "debug.mp4") as video:
        green_counts = {
            frame.time: cv2.countNonZero(cv2.inRange(frame.to_ndarray(format="bgr24"), (40, 145, 8), (72, 175, 40)))
            for frame in video.decode(video=0)
        }
    assert green_counts[0] < 100 and max(green_counts.values()) > 1000
    assert 3.5 < max(green_counts, key=green_counts.get) < 7
