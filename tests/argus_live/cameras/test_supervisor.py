"""Camera names, pausing and editing. The cameras are paused or have no worker, so no model runs."""

import pytest

from argus_live.cameras.capture import Camera
from argus_live.cameras.supervisor import CameraSupervisor
from argus_live.settings.cameras import CameraSettings
from memory.errors import ArgusError
from tests.http_camera import serve_http_camera

ADDRESS = "rtsp://127.0.0.1:9/first"


@pytest.fixture(autouse=True)
def disable_threads(monkeypatch):
    monkeypatch.setattr(Camera, "start", lambda _, after: after)


@pytest.mark.parametrize("name", ["Hall", " hall ", "HALL"])
def test_name_that_differs_by_case_or_spaces_is_rejected(app_context, cameras, name):
    cameras.save("hall ", CameraSettings(source=ADDRESS))
    with pytest.raises(ArgusError, match="already a camera"):
        cameras.save(name, CameraSettings(source="rtsp://127.0.0.1:9/second"))
    with pytest.raises(ArgusError, match="already a camera"):
        cameras.add(f"{name}=rtsp://127.0.0.1:9/second")
    assert app_context.settings.cameras == {"hall": CameraSettings(source=ADDRESS)}


def test_command_line_camera_stays_paused_after_a_restart(app_context, container, cameras, notices):
    cameras.pause(cameras.add(f"hall={ADDRESS}"))
    cameras.stop()
    for expected_state in ("paused", "connecting"):
        restarted = CameraSupervisor(app_context, container.observation_writer)
        restarted.add(f"Hall={ADDRESS}")
        assert [(status.name, status.state) for status in restarted.list_statuses()] == [("hall", expected_state)]
        restarted.pause("hall", False)
        restarted.stop()
    assert len([notice for notice in notices if "hall is still paused" in notice]) == 1


def test_unreachable_substream_fails_the_connection_test(cameras):
    with serve_http_camera() as server:
        source = f"{server.url}/video"
        assert cameras.capture_test_image(CameraSettings(source=source, substream=source))
        with serve_http_camera() as stopped_server:
            pass
        with pytest.raises(ArgusError, match="sub-stream does not"):
            cameras.capture_test_image(CameraSettings(source=source, substream=f"{stopped_server.url}/video"))
