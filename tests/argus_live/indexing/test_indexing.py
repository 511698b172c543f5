import os
import shutil
import subprocess
from itertools import pairwise

import numpy as np
import psutil
import pytest

from argus_live.app.container import Container
from argus_live.inference.priority import NICENESS
from argus_live.tools.transcripts import search_passages
from memory.errors import ArgusError
from memory.models import EventType
from memory.repositories.coverage import CoverageRepository
from memory.repositories.videos import VideoRepository
from tests.clips import read_frame_number, write_numbered_clip
from tests.command import ARGUS, get_error_line, run_argus
from tests.polling import wait_until
from tests.recordings import ISO_START, PARCELS, START, summarize_events


def list_parcel_events(app_context, parcel):
    comings_and_goings = (EventType.APPEARED, EventType.REAPPEARED, EventType.DISAPPEARED)
    return [event for event in app_context.event_log.list_events(kinds=comings_and_goings) if parcel.is_at(event.box)]


def test_every_scripted_change_is_logged_once_even_at_a_chunk_boundary(shared, reference_index):
    """It needs YOLO's weights: the fallback detector takes the window, and the parcel on it, for a television."""
    app_context = reference_index.app_context
    for parcel in PARCELS:
        arrival, removal = list_parcel_events(app_context, parcel)
        assert [arrival.time - START, removal.time - START] == pytest.approx([parcel.start, parcel.end], abs=1)
        assert (arrival.object, removal.kind) == (removal.object, EventType.DISAPPEARED)
    others = [
        e
        for e in app_context.event_log.list_events(since=START + 2)
        if not any(parcel.is_at(e.box) for parcel in PARCELS)
    ]
    assert {event.label for event in others if event.kind not in (EventType.HIDDEN, EventType.REVEALED)} == {"person"}


def test_person_crossing_a_chunk_boundary_is_one_visit_and_one_track(reference_index):
    app_context = reference_index.app_context
    visit = [event for event in app_context.event_log.list_events() if event.label == "person"]
    assert len({event.object for event in visit}) == 1
    assert (visit[0].kind, visit[-1].kind) == (EventType.APPEARED, EventType.DISAPPEARED)
    rows = np.loadtxt(reference_index.mot, delimiter=",")
    assert set(rows[:, 1]) == {1}
    assert set(np.diff(rows[:, 0])) == {1}


def test_whole_video_is_analyzed_and_sampled_but_few_frames_are_stored(reference_index):
    app_context = reference_index.app_context
    coverage, end = CoverageRepository(app_context.database), app_context.sources.get("day").watched_until
    samples = coverage.get_samples("day", START, end)
    assert coverage.list_unexamined_ranges("day", START, end) == []
    assert max(later - earlier for earlier, later in pairwise([START, *samples, end])) <= 10
    assert {"anchor", "activity"} <= set(samples.values())
    assert app_context.database.fetch_all("select count(picture) from samples")[0][0] == 40


def test_progress_is_monotonic(reference_index):
    done = [job.done for job in reference_index.jobs if job.stage == "watching"]
    assert done == sorted(done)
    assert done[-1] > done[0]


def test_killed_job_is_queryable_and_resumes_to_the_same_log(reference_index, app_context, monkeypatch):
    clip = reference_index.clip
    monkeypatch.setenv("ARGUS_LIBRARY__WORKERS", "1")
    with subprocess.Popen([*ARGUS, "index", clip, "--start", ISO_START]) as job:
        wait_until(lambda: (file := VideoRepository(app_context.database).get("day")) and file.chunks_done)
        job.kill()
    assert not VideoRepository(app_context.database).get("day").finished
    assert len(list_parcel_events(app_context, PARCELS[0])) == 1
    assert CoverageRepository(app_context.database).list_unexamined_ranges("day", START, START + 9999)

    assert run_argus("index", clip).returncode == 0
    assert app_context.database.fetch_all("pragma integrity_check")[0][0] == "ok"
    assert summarize_events(app_context) == summarize_events(reference_index.app_context)


def test_indexing_lowers_its_priority_once_there_is_a_camera(reference_index, app_context):
    app_context.sources.add("hall", live=True, location="0", started=START)
    with psutil.Popen([*ARGUS, "index", reference_index.clip]) as job:
        try:
            wait_until(lambda: all(psutil.Process(thread.id).nice() >= NICENESS for thread in job.threads()))
        finally:
            job.kill()


def test_submitted_upload_is_indexed_in_the_background(container, tmp_path):
    indexing_service = container.indexing_service
    upload = indexing_service.store_upload("door.mp4", [write_numbered_clip(tmp_path / "a.mp4", 20).read_bytes()])
    upload.with_suffix(".srt").write_text("00:00:01,000 --> 00:00:02,000\nWho is there?\n")
    indexing_service.submit(upload, START)
    assert [(job.name, job.stage) for job in indexing_service.list_jobs()] == [("door", "waiting")]

    wait_until(lambda: indexing_service.list_jobs()[0].stage in ("done", "failed"))
    assert [(job.name, job.stage, job.error) for job in indexing_service.list_jobs()] == [("door", "done", None)]
    assert search_passages(container, START + 2, "who is there")[0].start == START + 1


def test_stopped_background_job_resumes_at_the_next_start(app_context, tmp_path):
    first, second = Container(app_context).indexing_service, Container(app_context).indexing_service
    first.submit(write_numbered_clip(tmp_path / "a.mp4", 20), START)
    first.stop()
    assert not first.list_videos()[0].finished
    second.resume()
    wait_until(lambda: second.list_jobs()[0].stage == "done")
    assert second.list_videos()[0].finished


def test_indexing_is_idempotent(container, tmp_path):
    clip = write_numbered_clip(tmp_path / "a.mp4", 20)
    container.indexing_service.index(clip, START)
    before = list(container.app_context.database.db.conn.iterdump())
    container.indexing_service.index([clip, shutil.copy(clip, tmp_path / "copy.mp4")], START + 500)
    assert list(container.app_context.database.db.conn.iterdump()) == before


def test_moved_file_is_reported_and_relinked(invoke_argus, container, tmp_path):
    indexing_service, notices = container.indexing_service, []
    container.app_context.notices.listen(notices.append)
    indexing_service.index(clip := write_numbered_clip(tmp_path / "a.mp4", 20), START)
    moved = clip.rename(tmp_path / "moved.mp4")
    indexing_service.resume()
    assert "argus relink a" in notices[-1]
    assert "moved" in invoke_argus("videos").stdout
    with pytest.raises(ArgusError, match="not the video that was indexed"):
        indexing_service.relink("a", write_numbered_clip(tmp_path / "other.mp4", 20, first=5))

    assert invoke_argus("relink", "a", moved).returncode == 0
    assert read_frame_number(container.recording_reader.read_frame("a", START + 1).image) == 10
    [source] = indexing_service.index(again := moved.rename(tmp_path / "again.mp4"))
    assert (source.name, source.location) == ("a", str(again))


def test_directory_of_mixed_containers_is_indexed_despite_an_invalid_file(container, tmp_path, monkeypatch):
    directory = tmp_path / "card"
    (directory / "2").mkdir(parents=True)
    for first, (name, codec) in enumerate(
        [("b.AVI", "mpeg4"), ("c.wmv", "wmv2"), ("d.flv", "flv"), ("2/d.mkv", "libx264")]
    ):
        write_numbered_clip(directory / name, 10, first=first, codec=codec)
    for name in ("a.mp4", "._b.AVI", "notes.txt"):
        (directory / name).write_text("no video")
    monkeypatch.setenv("PATH", "")

    with pytest.raises(ArgusError, match=r"a\.mp4 is not a video"):
        container.indexing_service.index(directory)
    assert {video.source.name for video in container.indexing_service.list_videos() if video.finished} == {
        "b",
        "c",
        "d",
        "d-2",
    }


def test_start_time_defaults_to_modification_time_minus_duration(container, tmp_path):
    os.utime(clip := write_numbered_clip(tmp_path / "a.mp4", 20), (START, START))
    [source] = container.indexing_service.index(clip)
    assert (source.started, source.watched_until) == pytest.approx((START - 2, START), abs=0.01)


def test_truncated_file_is_partly_indexed_with_a_notice(container, tmp_path, capsys):
    clip = write_numbered_clip(tmp_path / "a.mp4", 100, container_options={"movflags": "faststart"})
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 2 // 3])
    [source] = container.indexing_service.index(clip, START)
    assert 3 < source.watched_until - START < 8
    assert "a.mp4 is cut off at 0:0" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "line"),
    [
        (["gone.mp4"], "There is no file"),
        (["empty.mp4"], "is empty"),
        ([""], "No video was named"),
        (["a.mp4", "--mot", "no/such/directory"], "Cannot write"),
        (["--mot", "a.mp4", "empty.mp4"], "would write text over the video"),
    ],
)
def test_invalid_input_gives_a_one_line_error(invoke_argus, tmp_path, monkeypatch, words, line):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.mp4").touch()
    write_numbered_clip(tmp_path / "a.mp4", 10)
    assert line in get_error_line(invoke_argus("index", *words))
