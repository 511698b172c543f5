import os
import signal

import pytest

from argus_live.core.data_directory import lock_directory
from memory.models import EventType
from tests.command import get_error_line, run_argus
from tests.polling import wait_until
from tests.recordings import Walk, record_room
from tests.requirements import build_network_namespace_prefix
from tests.server import start_argus_process


def wait_for_output(run, words):
    wait_until(lambda: any(words in line for line in run.output))


def test_demo_answers_from_a_temporary_data_directory_and_deletes_it(app_context, tmp_path):
    assert run_argus("watch", "keys", "--when", "appeared").returncode == 0
    (temporary_directory := tmp_path / "tmp").mkdir()
    with (
        lock_directory(app_context.settings.data),
        start_argus_process("demo", TMPDIR=str(temporary_directory)) as demo,
    ):
        assert "hall table" in demo.api.post("/api/ask", json={"question": "Where are my keys?"}).json()["text"]
        assert 'argus_camera_online{camera="sample"} 1.0' in demo.api.get("/metrics").text
        assert demo.api.get("/api/watches").json() == []
        [data_directory] = temporary_directory.glob("argus-sample-*")
        assert {path.stat().st_mode & 0o077 for path in data_directory.rglob("*")} == {0}

    assert demo.process.returncode == 0
    assert not any(text in "".join(demo.output) for text in ("Traceback", "keys appeared"))
    assert not data_directory.exists() and app_context.sources.list_all() == []


def test_rejected_source_stops_no_other_and_a_kill_is_logged_as_a_gap(app_context, shared):
    with start_argus_process("run", "nowhere.mp4", f"desk={shared / 'data/clips/bottles.mp4'}") as first:
        wait_for_output(first, "nowhere.mp4")
        shown = wait_until(lambda: app_context.event_log.list_events(kinds=[EventType.APPEARED]))
        assert "Another Argus is running" in get_error_line(run_argus("run", "--port", "0"))
        first.process.kill()

    with start_argus_process("run") as second:
        second.process.send_signal(signal.SIGINT)
        assert second.process.wait() == 0
    assert {event.id for event in shown} <= {event.id for event in app_context.event_log.list_events()}
    assert [event.kind for event in app_context.event_log.list_events(kinds=[EventType.ONLINE, EventType.OFFLINE])] == [
        EventType.ONLINE,
        EventType.OFFLINE,
    ]


def test_failed_yolo_download_is_reported_and_the_fallback_detector_runs(app_context, tmp_path):
    cache = tmp_path / "cache"
    cache.mkdir()
    for model in app_context.settings.cache.iterdir():
        if model.is_dir() and "yolo" not in model.name:
            (cache / model.name).symlink_to(model)
    clip = record_room(tmp_path / "hall.mp4", 2, [Walk(-3, 5)])
    result = run_argus(
        "index",
        clip,
        before=build_network_namespace_prefix(),
        env=os.environ | {"ARGUS_CACHE": str(cache), "ARGUS_MODELS": ""},
    )

    assert result.returncode == 0, result
    assert len([line for line in result.stderr.splitlines() if "facebook/detr-resnet-50" in line]) == 1
    assert "person" in app_context.event_log.list_labels()


@pytest.mark.parametrize("content", [None, b"", b"not a video"])
def test_run_exits_if_its_only_source_is_invalid(tmp_path, content):
    if content is not None:
        (tmp_path / "clip.mp4").write_bytes(content)
    assert "clip.mp4" in get_error_line(run_argus("run", tmp_path / "clip.mp4", "--port", "0"))
