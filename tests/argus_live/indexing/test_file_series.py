"""Start times in file names, consecutive files as one recording, and failures that stop no other file."""

import os
from datetime import UTC, datetime
from pathlib import PurePath

import pytest

from argus_live.indexing import job
from argus_live.indexing.file_names import parse_name_timestamp
from argus_live.indexing.importer import VideoImporter
from memory.errors import ArgusError
from memory.repositories.coverage import CoverageRepository
from tests.clips import read_frame_number, write_numbered_clip

pytestmark = pytest.mark.slow

LOCAL_TIME = datetime(2026, 6, 1, 14, 5, 10).timestamp()  # noqa: DTZ001
UTC_TIME = datetime(2026, 6, 1, 14, 5, 10, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("stem", "expected"),
    [
        ("ch01_20260601140510", LOCAL_TIME),
        ("NVR_ch1_main_20260601140510_20260601141510", LOCAL_TIME),
        ("192.168.1.64_01_20260601140510250", LOCAL_TIME + 0.25),
        ("VID_20260601_140510", LOCAL_TIME),
        ("2026_0601_140510_001F", LOCAL_TIME),
        ("2026-06-01 14-05-10", LOCAL_TIME),
        ("Screen Recording 2026-06-01 at 2.05.10\u202fPM", LOCAL_TIME),
        ("hall-2026-06-01T14:05:10Z", UTC_TIME),
        ("PXL_20260601_140510000", UTC_TIME),
        ("GMT20260601-140510_Recording", UTC_TIME),
        ("holiday 2026-06-01", None),
        ("01-06-2026 14-05-10", None),
        ("20261301140510", None),
        ("Ring_7202606011405101234", None),
    ],
)
def test_timestamp_is_parsed_from_file_name(stem, expected):
    timestamp = parse_name_timestamp(PurePath(f"{stem}.mp4"))
    assert (timestamp and timestamp.time) == expected


@pytest.mark.parametrize(
    ("first", "second", "is_joined"),
    [
        ("ch1_20260601140510", "ch1_20260601140512", True),
        ("20260601_140510_001F", "20260601_140512_002F", True),
        ("2026-06-01/20260601235959", "2026-06-02/20260602000001", True),
        ("ch1_20260601140510", "ch2_20260601140512", False),
        ("20260601_140510_001F", "20260601_140512_002R", False),
        ("hall/20260601140510", "yard/20260601140512", False),
        ("ch1_20260601140510", "ch1_20260601140530", False),
        ("a/ch1_20260601140510", "a/ch1_20260601140510_copy", False),
    ],
)
def test_only_consecutive_files_of_one_camera_are_joined(app_context, tmp_path, first, second, is_joined):
    for number, stem in enumerate((first, second)):
        (tmp_path / stem).parent.mkdir(exist_ok=True)
        VideoImporter(app_context).register(write_numbered_clip(tmp_path / f"{stem}.mp4", 20, first=20 * number))
    assert len(app_context.sources.list_all()) == (1 if is_joined else 2)


def test_recording_is_extended_replayed_and_relinked_across_its_files(container, tmp_path):
    directory, indexing_service = tmp_path / "export", container.indexing_service
    directory.mkdir()
    # The first file overlaps the second by half a second.
    first = write_numbered_clip(directory / "ch1_20260601140510.mp4", 45)
    second = write_numbered_clip(directory / "ch1_20260601140514.mp4", 40, first=40)
    [source] = indexing_service.index([second, first])
    write_numbered_clip(directory / "ch1_20260601140518.mp4", 40, first=80)
    (directory / "ch1_20260601140518.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nGood morning\n")
    [source] = indexing_service.index(directory)

    assert (source.started, source.watched_until) == pytest.approx((LOCAL_TIME, LOCAL_TIME + 12), abs=0.01)
    assert (
        CoverageRepository(container.app_context.database).list_unexamined_ranges(
            source.name, LOCAL_TIME, LOCAL_TIME + 12
        )
        == []
    )
    assert [segment.start - LOCAL_TIME for segment in indexing_service.get_transcript(source.name)] == [9]
    moved = directory.rename(tmp_path / "moved")
    assert indexing_service.list_videos()[0].missing
    indexing_service.relink(source.name, moved / first.name)
    assert not indexing_service.list_videos()[0].missing
    frames = container.recording_reader.read_frames(source.name, LOCAL_TIME, LOCAL_TIME + 12, 0)
    assert [read_frame_number(frame.image) for frame in frames] == list(range(120))


def test_modification_time_is_reported_as_an_estimate(invoke_argus, tmp_path):
    assert (
        "estimated from the file's modification time"
        in invoke_argus("index", write_numbered_clip(tmp_path / "a.mp4", 5)).stderr
    )
    assert "(estimated)" in invoke_argus("videos").stdout


def test_undecodable_name_and_unexpected_error_stop_no_other_file(container, tmp_path, monkeypatch):
    for number, name in enumerate(("a", os.fsdecode(b"b-K\xfcche"), "c", "d")):
        write_numbered_clip(tmp_path / "clip", 5, first=number, format="mp4").rename(tmp_path / f"{name}.mp4")
    monkeypatch.setattr(job, "store_captions", lambda app_context, file: file.name == "c" and 1 / 0)
    with pytest.raises(ArgusError, match="Could not index c "):
        container.indexing_service.index(tmp_path)
    assert {video.source.name for video in container.indexing_service.list_videos() if video.finished} == {"a", "d"}
    assert r"b-K\xfcche.mp4 is not valid UTF-8" in container.app_context.recent_notices[-1]
