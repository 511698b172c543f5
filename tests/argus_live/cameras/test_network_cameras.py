"""Network cameras on loopback: mediamtx for RTSP, and a small server for MJPEG over HTTP."""

import socket
import threading
import time
from contextlib import suppress
from itertools import pairwise
from urllib.parse import quote

import pytest

from argus_live.core.settings_updates import change_settings
from argus_live.settings.cameras import CameraSettings
from memory.errors import ArgusError
from memory.models import EventType, State
from memory.repositories.backgrounds import BackgroundRepository
from processors.media.images import from_jpeg
from tests.clips import add_file, read_frame_number, write_clip, write_numbered_clip
from tests.http_camera import serve_http_camera
from tests.polling import wait_until
from tests.rtsp import RtspServer, find_free_port

PASSWORD = "s3cret@#/?%x"
"""mediamtx cannot take a colon, which is tried over HTTP."""


def measure_recorded_seconds(container, name):
    return sum(end - start for start, end in container.recording_reader.list_recorded_ranges(name))


def test_rtsp_camera_is_analyzed_and_recorded_across_a_server_restart(
    container, cameras, gaps, notices, shared, tmp_path
):
    app_context, clip = container.app_context, tmp_path / "bottles.mp4"
    frames = container.recording_reader.read_frames(
        add_file(app_context, shared / "data/clips/bottles.mp4", 0, "file"), 0, 3, 0.1
    )
    write_clip(clip, (frame.image for frame in frames), keyframes=5, b_frames=2)

    def get_bottle_states():
        return {obj.id: obj.state for obj in app_context.event_log.list_objects(time.time()) if obj.label == "bottle"}

    with RtspServer(tmp_path) as server:
        cameras.add(f"nowhere=rtsp://127.0.0.1:{find_free_port()}/")
        cameras.add(f"hall={server.publish(clip)}")
        wait_until(lambda: len(get_bottle_states()) == 3)
        before, stopped = dict.fromkeys(get_bottle_states(), State.VISIBLE), time.time()
        server.stop()
        wait_until(
            lambda: gaps("hall")[-1] == "offline" and get_bottle_states() == dict.fromkeys(before, State.UNWATCHED)
        )
        time.sleep(1)
        server.start()
        server.publish(clip)
        wait_until(lambda: len(container.recording_reader.list_recorded_ranges("hall")) == 2)
        wait_until(lambda: get_bottle_states() == before)
        cameras.stop()
    assert gaps("hall")[-4:] == ["online", "offline", "online", "offline"]
    assert gaps("nowhere") == ["offline"]
    assert "hall is back." in notices
    (first, gap_began), (gap_ended, _) = container.recording_reader.list_recorded_ranges("hall")
    assert first < stopped < gap_ended and gap_began < gap_ended
    for event in app_context.event_log.list_events(source="hall"):
        assert container.recording_reader.read_frame("hall", event.time).image.shape == (360, 640, 3)


def test_substream_is_analyzed_while_the_main_stream_is_recorded_losslessly(container, cameras, status, tmp_path):
    main = write_numbered_clip(
        tmp_path / "main.mp4", 400, (320, 192), fps=20, keyframes=10, codec="libx265", b_frames=2
    )
    with RtspServer(tmp_path) as server:
        small = server.publish(write_numbered_clip(tmp_path / "sub.mp4", 600, fps=20, keyframes=10), "sub")
        cameras.save("hall", CameraSettings(source=server.publish(main), substream=small))
        wait_until(lambda: measure_recorded_seconds(container, "hall") > 1.5)
        assert wait_until(lambda: cameras.get_current_gop("hall"))[0].format.width == 160
        cameras.save("door", CameraSettings(source=server.url("missing"), substream=small))
        wait_until(lambda: status("door").state == "online" and "main stream is not" in str(status("door").problem))
    start, _ = container.recording_reader.list_recorded_ranges("hall")[0]
    frames = list(container.recording_reader.read_frames("hall", start, start + 1, 0))
    assert frames[0].image.shape == (192, 320, 3) and len(frames) > 10
    assert {
        read_frame_number(later.image) - read_frame_number(earlier.image) for earlier, later in pairwise(frames)
    } == {1}


def test_rtsp_password_with_special_characters_works_and_is_never_printed(
    app_context, cameras, status, notices, tmp_path
):
    def capture_image(**settings):
        with suppress(ArgusError):
            return cameras.capture_test_image(CameraSettings(**settings))

    with RtspServer(tmp_path, PASSWORD) as server:
        url = server.publish(write_numbered_clip(tmp_path / "a.mp4", 250, fps=50, keyframes=5))
        apart = wait_until(lambda: capture_image(source=url, username="admin", password=PASSWORD))
        assert from_jpeg(apart).shape == (96, 160, 3)
        for typed in (PASSWORD, quote(PASSWORD, safe="")):
            assert capture_image(source=url.replace("//", f"//admin:{typed}@"))
        with pytest.raises(ArgusError, match="no stream at that path"):
            cameras.capture_test_image(CameraSettings(source=server.url("other"), username="admin", password=PASSWORD))
        cameras.add("wrong=" + url.replace("//", "//admin:s3cret-old@") + "?token=s3cret")
        assert "refused the login" in wait_until(lambda: status("wrong").problem)
    cameras.stop()
    stored = b"".join(path.read_bytes() for path in app_context.settings.data.glob("argus.db*"))
    assert (
        b"s3cret" not in stored
        and "s3cret" not in f"{notices} {cameras.list_statuses()} {app_context.sources.list_all()}"
    )


@pytest.mark.parametrize("password", ["a@#/?%:b", "100%25"])
def test_http_password_with_special_characters_works(cameras, password):
    with serve_http_camera() as server:
        server.login, url = f"admin:{password}".encode(), f"{server.url}/video"
        assert cameras.capture_test_image(CameraSettings(source=url, username="admin", password=password))
        for typed in (password, quote(password, safe="")):
            assert cameras.capture_test_image(CameraSettings(source=url.replace("//", f"//admin:{typed}@")))
        with pytest.raises(ArgusError, match="refused the login"):
            cameras.capture_test_image(CameraSettings(source=url))


def test_silent_or_stalled_camera_goes_offline_and_reconnects(cameras, status, gaps):
    with socket.create_server(("127.0.0.1", 0)) as mute, serve_http_camera() as stalling:
        cameras.add(f"mute=rtsp://127.0.0.1:{mute.getsockname()[1]}/")
        cameras.add(f"stalling={stalling.url}/video")
        wait_until(lambda: gaps("stalling") == ["online"])
        assert len(stalling.requests) == 1
        stalling.sending.clear()
        wait_until(lambda: gaps("mute") == ["offline"] and gaps("stalling") == ["online", "offline"])
        wait_until(lambda: "does not answer" in status("mute").problem)
        wait_until(lambda: len(stalling.requests) == 2)
        assert status("stalling").state == "offline"
        stalling.sending.set()
        wait_until(lambda: gaps("stalling") == ["online", "offline", "online"])


def test_mjpeg_uses_arrival_timestamps_and_follows_a_resolution_change(container, cameras):
    with serve_http_camera(size=lambda number: (320, 192) if number < 15 else (160, 96)) as server:
        cameras.add(f"door={server.url}/video")
        wait_until(lambda: len(server.sent) > 30)
        cameras.stop()
    frames = list(container.recording_reader.read_frames("door", 0, time.time() + 9, 0))
    assert all(frame.image.shape[1] == (320 if read_frame_number(frame.image) < 15 else 160) for frame in frames)
    assert len(frames) > 20 and len(list((container.app_context.settings.data / "recordings").iterdir())) == 2
    last = frames[-1]
    # At the claimed 25 fps, it would be two seconds early by now.
    assert last.time > server.sent[read_frame_number(last.image)] - 1.1


def test_web_page_playlist_and_closed_port_give_one_line_errors(cameras):
    with serve_http_camera() as server:
        server.pages["/"] = b"<html><body>Log in to your camera</body></html>"
        server.pages["/a.m3u8"] = b"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n/other.ts\n#EXT-X-ENDLIST\n"
        for path in server.pages:
            with pytest.raises(ArgusError, match="does not send a video stream"):
                cameras.capture_test_image(CameraSettings(source=server.url + path))
        assert server.requests == list(server.pages)
    with pytest.raises(ArgusError, match="refused the connection"):
        cameras.capture_test_image(CameraSettings(source=f"rtsp://127.0.0.1:{find_free_port()}/live"))


def test_cameras_follow_the_settings_without_a_restart(app_context, cameras, status, gaps):
    with serve_http_camera() as server:
        settings = CameraSettings(source=f"{server.url}/video")
        change_settings(app_context, {"cameras": {"typo": {"source": "rtsp:/camera"}}})
        cameras.save("door", settings)
        wait_until(lambda: gaps("door") == ["online"])
        assert "not a camera address" in status("typo").problem
        assert cameras.capture_test_image(settings) and len(server.requests) == 1
        with pytest.raises(ArgusError, match="already a camera"):
            cameras.save("door", settings)
        cameras.pause("door")
        assert app_context.settings.cameras["door"].paused and status("door").state == "paused"
        wait_until(lambda: gaps("door") == ["online", "offline"])
        cameras.pause("door", False)
        wait_until(lambda: gaps("door") == ["online", "offline", "online"])
        change_settings(app_context, {"detect": {"confidence": 0.5}})
        wait_until(lambda: len(gaps("door")) == 5)
        cameras.remove("door")
        wait_until(lambda: len(gaps("door")) == 6)
        assert [status.name for status in cameras.list_statuses()] == list(app_context.settings.cameras) == ["typo"]


def test_repeated_reconnections_leak_no_thread(cameras, status):
    with serve_http_camera() as server:
        cameras.add(f"door={server.url}/video")
        for _ in range(5):
            wait_until(lambda: status("door").state == "online")
            cameras.pause("door")
            cameras.pause("door", False)
        cameras.remove("door")
        assert wait_until(lambda: not any(thread.name == "door" for thread in threading.enumerate()))


def test_camera_erased_while_offline_is_analyzed_after_reconnecting(container, cameras, status, gaps, notices):
    app_context = container.app_context
    with serve_http_camera() as server:
        cameras.add(f"door={server.url}/video")
        wait_until(lambda: BackgroundRepository(app_context.database, "door").load_background())
        server.sending.clear()
        wait_until(lambda: gaps("door") == ["online", "offline"] and status("door").state == "offline")
        container.erasure.erase_source("door")
        assert app_context.sources.get("door") is None
        server.sending.set()
        wait_until(lambda: gaps("door")[-1:] == ["online"] and measure_recorded_seconds(container, "door") > 1, 40)
        opened, _ = wait_until(lambda: BackgroundRepository(app_context.database, "door").get_initial_view())
        assert opened == pytest.approx(
            app_context.event_log.list_events(source="door", kinds=[EventType.ONLINE])[0].time, abs=0.01
        )
    assert not [notice for notice in notices if "Cannot examine" in notice or "could not be read" in notice]
