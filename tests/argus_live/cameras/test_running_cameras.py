"""Sources as they are given to `argus run`."""

import time
from pathlib import Path

import pytest

from tests.clips import read_frame_number, write_numbered_clip
from tests.http_camera import serve_http_camera
from tests.polling import wait_until
from tests.requirements import build_mount_namespace_prefix
from tests.server import start_argus_process

pytestmark = pytest.mark.usefixtures("shared")


def test_file_plays_in_real_time_and_is_referenced_not_copied(container, cameras, status, gaps, tmp_path):
    clip = write_numbered_clip(tmp_path / "porch.mp4", 30, container_options={"movflags": "faststart"})
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 2 // 3])
    start_time = time.time()
    assert cameras.add(str(clip)) == "porch"
    wait_until(lambda: gaps("porch") == ["online", "offline"])
    [(start, end)] = container.recording_reader.list_recorded_ranges("porch")
    assert start_time <= start < start + 1 < end <= time.time()
    assert read_frame_number(container.recording_reader.read_frame("porch", start + 1).image) == 10
    assert "cut off" in status("porch").problem and not list(container.app_context.settings.data.rglob("*.mp4"))


def test_each_invalid_source_is_reported_and_a_full_disk_stops_only_the_recording(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    (tmp_path / "empty.mp4").touch()
    bad = {
        tmp_path / "missing.mp4": "There is no file",
        tmp_path / "empty.mp4": "is empty",
        "rtsp:/typo": "not a camera address",
        "/dev/video987": "was not found",
    }
    small = build_mount_namespace_prefix(f"mount -t tmpfs -o size=300m none {disk}")
    with (
        serve_http_camera(size=lambda number: (160 + 16 * (number // 5 % 2), 96)) as camera,
        start_argus_process(
            "run", *bad, f"door={camera.url}/video", prefix=small, ARGUS_DATA=str(disk / "data")
        ) as server,
    ):
        inside = Path(f"/proc/{server.process.pid}/root{disk}")

        def count_output_lines(words):
            return sum(words in line for line in server.output)

        wait_until(lambda: (inside / "data/recordings/2.mp4").exists())
        (inside / "filler").write_bytes(bytes(200_000_000))
        wait_until(lambda: count_output_lines("Cannot record door") and not list(inside.glob("data/recordings/*")))
        wait_until(lambda: "door" in [event["source"] for event in server.api.get("/api/events").json()])
        assert server.api.post("/api/ask", json={"question": "what do you see?"}).json()["text"]
        (inside / "filler").unlink()
        wait_until(lambda: count_output_lines("Recording door again"))
    assert [count_output_lines(words) for words in [*bad.values(), "Cannot record", "Traceback"]] == [1, 1, 1, 1, 1, 0]
