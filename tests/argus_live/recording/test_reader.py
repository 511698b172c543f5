import io
import subprocess
import sys
from datetime import datetime
from itertools import accumulate, chain
from random import Random

import av
import pytest

from argus_live.core.time import format_iso
from memory.errors import ArgusError
from processors.media.decoder import Decoder
from processors.media.file_source import read_packets
from processors.media.images import from_jpeg
from tests.clips import add_file, read_frame_number, record, write_numbered_clip

pytestmark = pytest.mark.slow

START = 1_800_000_000.0
UNEVEN = [0.0, *(round(time, 3) for time in accumulate(Random(1).choices([0.02, 0.05, 0.1, 0.4], k=179)))]

KINDS = {
    "variable rate": {"times": UNEVEN},
    "B-frames": {"b_frames": 3},
    "variable rate with B-frames": {"times": UNEVEN, "b_frames": 3},
    "open groups": {"b_frames": 3, "options": {"x264-params": "open-gop=1"}},
    "HEVC": {"codec": "libx265", "b_frames": 3},
    "MJPEG": {"codec": "mjpeg"},
}


def read_frame_numbers(frames):
    return [read_frame_number(frame.image) for frame in frames]


def decode_frame_numbers(chunks):
    """Each frame's number and time as a player shows them."""
    with av.open(io.BytesIO(b"".join(chunks))) as container:
        assert container.streams.video[0].name == "h264"
        return [(read_frame_number(f.to_ndarray(format="bgr24")), round(f.time, 2)) for f in container.decode(video=0)]


@pytest.fixture
def hall(app_context, tmp_path):
    """A camera with 35 s of recording at 10 frames a second."""
    record(app_context, "hall", read_packets(write_numbered_clip(tmp_path / "hall.mp4", 350, b_frames=2), START))
    return "hall"


@pytest.mark.parametrize("recorded", [False, True], ids=["file", "recording"])
@pytest.mark.parametrize("kind", KINDS)
def test_frames_are_exact_in_files_and_across_segment_boundaries(container, tmp_path, kind, recorded):
    clip = write_numbered_clip(tmp_path / "clip.mp4", 180, **KINDS[kind])
    times = KINDS[kind].get("times") or [number / 10 for number in range(180)]
    if recorded:
        record(container.app_context, "clip", read_packets(clip, START))
        assert len(list((container.app_context.settings.data / "recordings").iterdir())) > 1
    else:
        add_file(container.app_context, clip, START)
    every = list(container.recording_reader.read_frames("clip", START, START + 99, 0))
    assert read_frame_numbers(every) == list(range(180))
    assert [frame.time - START for frame in every] == pytest.approx(times, abs=1e-3)
    for number in [0, 179, *range(70, 110)]:
        for late in (0, 0.015):
            frame = container.recording_reader.read_frame("clip", START + times[number] + late)
            assert (read_frame_number(frame.image), frame.estimated) == (number, False)


def test_formatted_frame_time_round_trips(container, tmp_path):
    record(container.app_context, "hall", read_packets(write_numbered_clip(tmp_path / "a.mp4", 45, fps=30), START))
    written = [
        datetime.fromisoformat(format_iso(frame.time))
        for frame in container.recording_reader.read_frames("hall", START, START + 9, 0)
    ]
    assert read_frame_numbers(
        container.recording_reader.read_frame("hall", item.timestamp()) for item in written
    ) == list(range(45))


def test_rotated_file_is_read_upright_and_large_frames_keep_their_resolution(container, tmp_path):
    add_file(
        container.app_context, write_numbered_clip(tmp_path / "phone.mov", 3, size=(2560, 96), rotation=-90), START
    )
    image = container.recording_reader.read_frame("phone", START + 0.2).image
    assert (read_frame_number(image), image.shape) == (2, (96, 2560, 3))


def test_estimated_timestamp_is_flagged(container, tmp_path):
    add_file(container.app_context, write_numbered_clip(tmp_path / "bare.h264", fps=25), START)
    assert container.recording_reader.read_frame("bare", START + 1).estimated


def test_segment_being_written_can_be_read(container, tmp_path):
    packets = list(read_packets(write_numbered_clip(tmp_path / "a.mp4", 140), START))
    recorder = record(container.app_context, "hall", packets[:125], close=False)
    assert read_frame_number(container.recording_reader.read_frame("hall", START + 12.3).image) == 123
    for packet in packets[125:]:
        recorder.write(packet)
    assert read_frame_numbers(container.recording_reader.read_frames("hall", START + 9.8, START + 13.8, 1)) == [
        98,
        108,
        118,
        128,
        138,
    ]
    recorder.close()


def test_dense_range_is_decoded_once_and_a_sparse_one_only_in_part(container, hall, monkeypatch):
    decoded, real = [], Decoder.decode
    monkeypatch.setattr(Decoder, "decode", lambda self, packet: decoded.append(packet.time) or real(self, packet))
    assert read_frame_numbers(container.recording_reader.read_frames(hall, START + 5, START + 25, 0.2)) == list(
        range(50, 251, 2)
    )
    assert len(decoded) == len(set(decoded)) < 220
    decoded.clear()
    assert read_frame_numbers(container.recording_reader.read_frames(hall, START + 1, START + 34, 11)) == [
        10,
        120,
        230,
        340,
    ]
    assert len(decoded) < 60


def test_resolution_change_starts_a_new_segment_and_loses_no_frame(container, tmp_path):
    small = read_packets(write_numbered_clip(tmp_path / "a.mp4", 20), START)
    large = read_packets(write_numbered_clip(tmp_path / "b.mp4", 20, size=(320, 192), first=20), START + 2)
    record(container.app_context, "hall", chain(small, large))
    assert len(list((container.app_context.settings.data / "recordings").iterdir())) == 2
    frames = list(container.recording_reader.read_frames("hall", START, START + 4, 0))
    assert read_frame_numbers(frames) == list(range(40))
    assert (frames[19].image.shape[1], frames[20].image.shape[1]) == (160, 320)
    assert [
        number for number, _ in decode_frame_numbers(container.recording_reader.stream_clip("hall", START, START + 4))
    ] == list(range(40))


def test_gaps_are_skipped_and_reported_as_never_recorded(container, tmp_path):
    clip = write_numbered_clip(tmp_path / "a.mp4", 30)
    record(container.app_context, "hall", chain(read_packets(clip, START), read_packets(clip, START + 3600)))
    spans = [
        (start - START, round(end - START, 2)) for start, end in container.recording_reader.list_recorded_ranges("hall")
    ]
    assert spans == [(0, 3), (3600, 3603)]
    assert read_frame_numbers(container.recording_reader.read_frames("hall", START + 0.5, START + 4000, 2)) == [
        5,
        25,
        5,
        25,
    ]
    with pytest.raises(ArgusError, match="never recorded"):
        container.recording_reader.read_frame("hall", START + 1800)


def test_erased_video_is_removed_from_disk_and_reported_as_deleted(container, hall):
    container.recording_reader.erase_range(None, START + 12, START + 14)
    assert len(list((container.app_context.settings.data / "recordings").iterdir())) == 3
    assert [round(time - START) for span in container.recording_reader.list_recorded_ranges(hall) for time in span] == [
        0,
        10,
        20,
        35,
    ]
    for time in (10.5, 13, 19.5):
        with pytest.raises(ArgusError, match="has been deleted"):
            container.recording_reader.read_frame(hall, START + time)


def test_erasure_includes_the_open_segment_and_recording_continues(container, tmp_path):
    packets = list(read_packets(write_numbered_clip(tmp_path / "a.mp4", 80), START))
    recorder = record(container.app_context, "hall", packets[:30], close=False)
    container.recording_reader.erase_range("hall", float("-inf"), float("inf"))
    for packet in packets[30:]:
        recorder.write(packet)
    recorder.close()
    assert read_frame_numbers(container.recording_reader.read_frames("hall", START, START + 9, 0)) == list(
        range(40, 80)
    )
    assert len(list((container.app_context.settings.data / "recordings").iterdir())) == 1


def test_erased_range_of_a_user_file_is_hidden_and_the_file_is_unmodified(container, tmp_path):
    clip = write_numbered_clip(tmp_path / "talk.mp4", 100)
    before = clip.read_bytes()
    container.recording_reader.erase_range(add_file(container.app_context, clip, START), START + 2.5, START + 6.5)
    assert read_frame_numbers(container.recording_reader.read_frames("talk", START, START + 9, 1)) == [
        0,
        10,
        20,
        70,
        80,
        90,
    ]
    exported = io.BytesIO(b"".join(container.recording_reader.stream_clip("talk", START + 6.5, START + 8)))
    with av.open(exported, options={"ignore_editlist": "1"}) as video_file:
        assert read_frame_number(next(video_file.decode(video=0)).to_ndarray(format="bgr24")) == 65
    assert clip.read_bytes() == before


def test_error_for_a_moved_file_names_the_relink_command(container, tmp_path):
    clip = write_numbered_clip(tmp_path / "talk.mp4")
    add_file(container.app_context, clip, START)
    clip.unlink()
    assert container.recording_reader.list_recorded_ranges("talk") == []
    with pytest.raises(ArgusError, match=r"moved or deleted.*argus relink talk"):
        container.recording_reader.read_frame("talk", START + 1)


@pytest.mark.parametrize("keep", [0, 0.05, 0.4, None], ids=["emptied", "header only", "cut short", "deleted"])
def test_corrupt_segment_is_reported_and_adjacent_segments_still_play(container, hall, keep):
    segment = container.app_context.settings.data / "recordings/2.mp4"
    segment.unlink() if keep is None else segment.write_bytes(
        segment.read_bytes()[: int(segment.stat().st_size * keep)]
    )
    with pytest.raises(ArgusError, match="is damaged"):
        container.recording_reader.read_frame(hall, START + 18)
    with pytest.raises(ArgusError, match="is damaged"):
        list(container.recording_reader.read_frames(hall, START + 17, START + 18, 0.5))
    assert {50, 250} <= set(read_frame_numbers(container.recording_reader.read_frames(hall, START + 5, START + 25, 1)))


@pytest.mark.parametrize(
    ("start", "end", "every", "message"),
    [
        (0, 30, 0.001, "too many frames"),
        (5, 1, 1, "not a range"),
        (float("nan"), 1, 1, "not a range"),
        (0, 1e300, 1, "not a range"),
        (0, 1, -1, "not a time between"),
        (0, 1, float("nan"), "not a time between"),
    ],
)
def test_range_past_the_limits_is_rejected_before_any_decoding(container, hall, start, end, every, message):
    with pytest.raises(ArgusError, match=message):
        container.recording_reader.read_frames(hall, START + start, START + end, every)


def test_unknown_source_and_oversized_clip_are_rejected(container, hall):
    with pytest.raises(ArgusError, match=r"no camera or video named '/etc/passwd'.*hall"):
        container.recording_reader.read_frame("/etc/passwd", START)
    with pytest.raises(ArgusError, match="at most 5 minutes"):
        container.recording_reader.stream_clip(hall, START, START + 301)


def test_clip_across_segments_is_stream_copied_from_the_requested_timestamp(container, hall, monkeypatch):
    monkeypatch.setattr(Decoder, "decode", None)
    frames = decode_frame_numbers(container.recording_reader.stream_clip(hall, START + 8.7, START + 12))
    assert frames[:34] == [(87 + step, step / 10) for step in range(34)]


@pytest.mark.parametrize("options", [{"codec": "libx265", "b_frames": 2}, {"codec": "mjpeg"}, {"rotation": 90}])
def test_video_that_browsers_cannot_play_is_replayed_as_h264(container, tmp_path, options):
    add_file(container.app_context, write_numbered_clip(tmp_path / "a.mov", **options), START)
    assert decode_frame_numbers(container.recording_reader.stream_clip("a", START + 1.5, START + 2.5)) == [
        (15 + n, n / 10) for n in range(11)
    ]


def test_argus_frames_saves_the_same_exact_frames(hall, tmp_path):
    command = [
        sys.executable,
        "-m",
        "argus_live",
        "frames",
        hall,
        "--from",
        format_iso(START + 9),
        "--to",
        format_iso(START + 11),
    ]
    subprocess.run([*command, "--every", "0.5", "--out", tmp_path / "out"], check=True, capture_output=True)
    saved = sorted((tmp_path / "out").iterdir())
    assert [read_frame_number(from_jpeg(path.read_bytes())) for path in saved] == [90, 95, 100, 105, 110]
    assert saved[1].name == "20270115T080009.500Z.jpg"
