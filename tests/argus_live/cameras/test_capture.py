"""The whole live path with the real models, on a virtual clock."""

import math
from dataclasses import replace

import pytest

from argus_live.cameras import worker
from argus_live.core.settings_updates import change_settings
from argus_live.dialog.conversation import Conversation
from memory.errors import ArgusError
from memory.models import State
from memory.repositories.backgrounds import BackgroundRepository
from processors.media.file_source import read_packets
from tests.polling import wait_until
from tests.recordings import Parcel, record_room
from tests.scripted_camera import ScriptedCamera

pytestmark = pytest.mark.usefixtures("shared")

FPS = 5
PARCEL = Parcel(6.1, 99, (0.6, 0.8))


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    """`room(start, end)` are the packets of those seconds in a room where a parcel is put down at 6.1 s."""
    directory = tmp_path_factory.mktemp("room")
    clips = {width: record_room(directory / f"{width}.mp4", 24, [PARCEL], width=width, fps=FPS) for width in (640, 480)}
    return lambda start, end, width=640: list(read_packets(clips[width], 0))[round(start * FPS) : round(end * FPS)]


@pytest.fixture
def camera(cameras, monkeypatch):
    scripted_camera = ScriptedCamera(cameras, monkeypatch.setattr)
    yield scripted_camera
    scripted_camera.close()


def list_parcel_events(app_context):
    return [event for event in app_context.event_log.list_events() if PARCEL.is_at(event.box)]


def test_question_flushes_the_deferred_frames_of_an_idle_scene(container, camera, tmp_path):
    faint = Parcel(6.1, 99, PARCEL.position, side=40)
    clip = record_room(tmp_path / "noisy.mp4", 8, [faint], fps=FPS, noise=4)
    camera.send(read_packets(clip, 0), 1 / FPS)
    assert not list_parcel_events(container.app_context)
    Conversation(container).ask("what do you see?")
    assert [event.kind for event in list_parcel_events(container.app_context)] == ["appeared"]


def test_system_suspend_logs_a_gap_and_the_changes_during_it(container, cameras, camera, room, gaps):
    camera.send(room(0, 6), 1 / FPS)
    suspend_time = camera.now
    camera.now += 3600
    camera.send(room(8, 16), 1 / FPS)
    cameras.catch_up()
    wait_until(lambda: list_parcel_events(container.app_context))
    _, offline, online = (event.time for event in container.app_context.event_log.list_events() if event.object is None)
    assert gaps("hall") == ["online", "offline", "online"]
    assert (offline, online) == pytest.approx((suspend_time, suspend_time + 3600), abs=0.5)
    assert [round(end - start) for start, end in container.recording_reader.list_recorded_ranges("hall")] == [6, 8]
    [found] = list_parcel_events(container.app_context)
    assert found.kind == "appeared" and found.time >= online


def test_camera_rescans_after_its_history_is_erased(container, camera, room, gaps):
    camera.send(room(0, 2), 1 / FPS)
    wait_until(lambda: BackgroundRepository(container.app_context.database, "hall").get_initial_view())
    container.erasure.erase_range(0, math.inf)
    camera.send(room(2, 6), 1 / FPS)
    wait_until(lambda: gaps("hall") == ["online", "offline", "online"])


def test_timestamps_stay_monotonic_when_the_system_clock_steps_back(container, camera, room, gaps):
    camera.send(room(0, 4), 1 / FPS)
    camera.now -= 3
    camera.send(room(4, 20), 1 / FPS)
    wait_until(lambda: list_parcel_events(container.app_context))
    [(start, end)] = container.recording_reader.list_recorded_ranges("hall")
    times = [frame.time for frame in container.recording_reader.read_frames("hall", start, end, 0)]
    assert len(times) >= 20 * FPS - 1 and times == sorted(set(times))
    assert end == pytest.approx(camera.now, abs=0.5) and gaps("hall") == ["online"]


def test_event_matches_its_frame_despite_a_wrong_frame_rate_and_outlier_timestamps(container, camera, room):
    packets, start_time = room(0, 16), camera.now
    packets[20] = replace(packets[20], time=7200, decode_time=7200)
    camera.send(packets, 25 / 21 / FPS)
    [event] = wait_until(lambda: list_parcel_events(container.app_context))
    assert event.time - start_time == pytest.approx(6.4 * 25 / 21, abs=0.4)
    before, after = (
        container.recording_reader.read_frame("hall", event.time + step).image[288, 384] for step in (-0.7, 0.3)
    )
    assert abs(before.astype(int) - after).max() > 30


def test_resolution_change_keeps_the_zones_and_logs_no_event(container, cameras, camera, room, gaps):
    app_context = container.app_context
    change_settings(app_context, {"zones": {"hall": {"mat": [[0.5, 0.7], [0.7, 0.7], [0.7, 0.9], [0.5, 0.9]]}}})
    camera.send(room(0, 12), 1 / FPS)
    [put_down] = wait_until(lambda: list_parcel_events(app_context))
    resized = camera.now
    camera.send(room(12, 24, width=480), 1 / FPS)
    cameras.stop()
    assert [event.kind for event in app_context.event_log.list_events() if event.time > resized] == ["offline"]
    [parcel] = [obj for obj in app_context.event_log.list_objects(resized + 11) if obj.id == put_down.object]
    assert (parcel.state, parcel.zone) == (State.VISIBLE, "mat")
    assert [container.recording_reader.read_frame("hall", resized + step).image.shape[1] for step in (-1, 1)] == [
        640,
        480,
    ]


def test_perception_error_is_cleared_without_a_new_event(container, camera, room, status, monkeypatch):
    def fail(*_):
        raise ArgusError("The disk is full.")

    monkeypatch.setattr(worker, "RETRY_S", 0)
    with monkeypatch.context() as patch:
        patch.setattr(container.app_context.sources, "set_watched_until", fail)
        camera.send(room(0, 2), 1 / FPS)
        wait_until(lambda: status("hall").problem)
    camera.send([*room(0, 6), *room(0, 2)], 1 / FPS)
    wait_until(lambda: status("hall").problem is None)
    assert not list_parcel_events(container.app_context)
