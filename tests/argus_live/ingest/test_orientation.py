"""A camera that is mounted sideways or upside down, and whose stream has no rotation metadata."""

import av
import numpy as np
import pytest

from argus_live.core.settings_updates import change_settings
from processors.media.file_source import read_packets
from tests.clips import write_clip
from tests.polling import wait_until
from tests.scripted_camera import ScriptedCamera

FPS, DURATION_S = 5, 11


@pytest.fixture(scope="module")
def upright_frames(shared):
    with av.open(shared / "data/clips/visitors.mp4") as container:
        frames = zip(range(2 * FPS * DURATION_S), container.decode(video=0), strict=False)
        return [frame.to_ndarray(width=480, height=270, format="bgr24") for index, frame in frames if index % 2]


@pytest.fixture
def write_rotated_clip(upright_frames, tmp_path):
    def write(quarter_turns):
        images = [np.ascontiguousarray(np.rot90(image, quarter_turns)) for image in upright_frames]
        return write_clip(tmp_path / "hall.mp4", images, fps=FPS, keyframes=FPS)

    return write


def measure_error(container, time, expected_image):
    image = container.recording_reader.read_frame("hall", time).image
    return np.abs(image.astype(int) - expected_image).mean() if image.shape == expected_image.shape else np.inf


@pytest.mark.parametrize("quarter_turns", [1, 2])
def test_file_is_analyzed_and_replayed_upright(container, write_rotated_clip, upright_frames, quarter_turns):
    [source] = container.indexing_service.index(write_rotated_clip(quarter_turns))
    assert "person" in container.app_context.event_log.list_labels()
    assert measure_error(container, source.started, upright_frames[0]) < 10
    assert container.indexing_service.get_playable_path(source) is None


@pytest.mark.parametrize(
    "changes", [{"rotation": {"Hall": 0}}, {"zones": {"hall": {"door": [[0, 0], [0.5, 0], [0.5, 0.5]]}}}]
)
def test_setting_or_zone_prevents_automatic_rotation(container, write_rotated_clip, upright_frames, changes):
    change_settings(container.app_context, changes)
    [source] = container.indexing_service.index(write_rotated_clip(1))
    assert measure_error(container, source.started, np.rot90(upright_frames[0])) < 10


def test_camera_is_rotated_from_the_time_of_detection(container, write_rotated_clip, upright_frames, monkeypatch):
    container.cameras.start()
    camera = ScriptedCamera(container.cameras, monkeypatch.setattr)
    try:
        camera.send(read_packets(write_rotated_clip(1), 0), 1 / FPS)
        container.cameras.catch_up()
        wait_until(lambda: "person" in container.app_context.event_log.list_labels())
        assert container.cameras.get_rotation("hall") == 270
        [(start, end)] = container.recording_reader.list_recorded_ranges("hall")
        assert measure_error(container, start, np.rot90(upright_frames[0])) < 10
        assert measure_error(container, end, upright_frames[-1]) < 10
    finally:
        camera.close()
        container.cameras.stop()
