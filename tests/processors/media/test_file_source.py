import socket
import subprocess

import av
import numpy as np
import pytest

from memory.errors import ArgusError
from processors.media.clips import make_clip
from processors.media.file_source import probe, read_packets
from processors.media.images import from_jpeg, to_jpeg
from processors.media.seek import Piece, decode
from tests.clips import draw_numbered_frame, read_frame_number, write_numbered_clip
from tests.requirements import require_program

START = 1_800_000_000.0

KINDS = {
    "plain.mp4": {},
    "b-frames.mp4": {"b_frames": 3},
    "b-frames.mkv": {"b_frames": 3},
    "b-frames.ts": {"b_frames": 3},
    "b-frames.avi": {"b_frames": 3},
    "b-frames.flv": {"b_frames": 2},
    "hevc.mov": {"codec": "libx265", "b_frames": 3},
    "mpeg4.avi": {"codec": "mpeg4", "b_frames": 2},
    "mpeg2.mpg": {"codec": "mpeg2video", "b_frames": 2},
    "old.wmv": {"codec": "wmv2"},
    "old.flv": {"codec": "flv"},
    "vp8.webm": {"codec": "libvpx"},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"deadline": "realtime"}},
    "mjpeg.avi": {"codec": "mjpeg"},
    "raw.avi": {"codec": "rawvideo", "pix_fmt": "bgr24"},
    "raw.y4m": {"codec": "rawvideo"},
    "lossless.mkv": {"codec": "ffv1"},
    "no-times.h264": {},
    "no-times-b-frames.h264": {"b_frames": 2},
    "ismv.mp4": {"b_frames": 2, "container_options": {"movflags": "frag_keyframe+empty_moov"}},
}


def decode_frame_numbers(path, *range_):
    return [(read_frame_number(f.full), round(f.time - START, 3)) for f in decode(read_packets(path, START, *range_))]


@pytest.mark.parametrize("name", KINDS)
def test_frames_are_read_in_order_with_exact_timestamps_from_any_offset(tmp_path, name):
    clip = write_numbered_clip(tmp_path / name, 70, fps=25, **KINDS[name])
    truth = [(number, round(number / 25, 3)) for number in range(70)]
    assert decode_frame_numbers(clip) == truth
    part = decode_frame_numbers(clip, 1.9, 2.2)
    assert set(truth[47:56]) <= set(part) <= set(truth[0 if name.endswith(".h264") else 15 : 65])
    info = probe(clip)
    assert (info.duration, info.width, info.height, info.is_truncated) == (pytest.approx(2.8, abs=0.05), 160, 96, False)
    assert info.estimated == name.endswith(".h264")


@pytest.mark.parametrize("rotation", [90, -90, 180])
def test_rotated_file_is_upright(tmp_path, rotation):
    clip = write_numbered_clip(tmp_path / "phone.mov", 5, rotation=rotation)
    assert [number for number, _ in decode_frame_numbers(clip)] == [0, 1, 2, 3, 4]
    assert (probe(clip).width, probe(clip).height) == (160, 96)


def test_file_that_states_no_duration_is_measured(shared):
    assert probe(shared / "data/formats/chrome_recorder_no_duration.webm").duration == pytest.approx(7.6, abs=0.1)


def test_creation_time_is_read(shared):
    assert probe(shared / "data/formats/iphone6_rotated_text.mov").created == 1563956740


@pytest.mark.parametrize("clock_origin", [0, 3600])
@pytest.mark.parametrize("b_frames", [0, 2])
def test_concatenated_recordings_have_their_true_length_and_frame_times(tmp_path, clock_origin, b_frames):
    origins = {0: 100, 40: clock_origin, 80: 50}
    parts = [
        write_numbered_clip(
            tmp_path / "part.ts",
            40,
            first=first,
            b_frames=b_frames,
            container_options={"output_ts_offset": str(origin)},
        ).read_bytes()
        for first, origin in origins.items()
    ]
    clip = tmp_path / "joined.ts"
    clip.write_bytes(b"".join(parts))
    assert (probe(clip).duration, probe(clip).is_truncated) == (pytest.approx(12, abs=0.25), False)
    for frames in (decode_frame_numbers(clip), decode_frame_numbers(clip, 9.0, 9.5)):
        assert 92 in dict(frames)
        assert [time for _, time in frames] == pytest.approx([number / 10 for number, _ in frames], abs=0.25)


def test_pause_in_an_mp4_is_preserved(tmp_path):
    assert decode_frame_numbers(write_numbered_clip(tmp_path / "a.mp4", 4, times=[0, 0.1, 60, 60.1]))[2] == (2, 60)


@pytest.mark.parametrize(("name", "codec"), [("a.h264", "libx264"), ("a.hevc", "libx265"), ("a.m2v", "mpeg2video")])
def test_elementary_stream_has_the_frame_rate_of_its_bitstream(tmp_path, name, codec):
    clip = write_numbered_clip(tmp_path / name, 30, fps=15, codec=codec)
    assert probe(clip).duration == pytest.approx(2, abs=0.01)
    assert dict(decode_frame_numbers(clip))[15] == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("bitstream.mp4", "-vf setsar=2"),
        ("bitstream.h264", "-vf setsar=2"),
        ("container.mp4", "-c copy -aspect 10:3"),
        ("container.mkv", "-c copy -aspect 10:3"),
        ("vp8.webm", "-vf setsar=2 -c:v libvpx"),
        ("mjpeg.avi", "-vf setsar=2 -c:v mjpeg"),
        ("converted.mkv", "-vf setsar=2 -c:v ffv1"),
    ],
)
def test_anamorphic_frames_and_clips_have_square_pixels(tmp_path, name, options):
    video, clip = tmp_path / name, tmp_path / "clip.mp4"
    ffmpeg = [require_program("ffmpeg"), "-v", "error", "-i", write_numbered_clip(tmp_path / "input.mp4", 5)]
    subprocess.run([*ffmpeg, *options.split(), video], check=True)
    clip.write_bytes(b"".join(make_clip([Piece(video, 0, 0, 0.5, segment=False)], 0, 0.5)))
    for path in (video, clip):
        assert {frame.full.shape for frame in decode(read_packets(path, 0))} == {(96, 320, 3)}
        assert (probe(path).width, probe(path).height) == (320, 96)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", {"container_options": {"movflags": "faststart"}}), ("a.mkv", {}), ("a.avi", {"codec": "mjpeg"})],
)
def test_truncated_file_yields_its_readable_frames(tmp_path, name, options):
    clip = write_numbered_clip(tmp_path / name, 300, **options)
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 2 // 3])
    numbers = [number for number, _ in decode_frame_numbers(clip)]
    assert 100 < len(numbers) < 250 and numbers == list(range(len(numbers)))
    assert probe(clip).is_truncated and probe(clip).duration == pytest.approx(len(numbers) / 10, abs=0.2)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("missing.mp4", None, "There is no file"),
        ("empty.mp4", b"", "is empty"),
        ("noise.mp4", np.random.default_rng(0).bytes(20_000), "is not a video"),
        ("notes.txt", b"Remember the milk.\n" * 2000, "holds no video"),
        ("photo.jpg", to_jpeg(draw_numbered_frame(1)), "single picture"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_non_video_file_gives_a_one_line_error(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ArgusError, match=message):
        probe(tmp_path / name)


def test_directory_audio_file_and_mp4_without_an_index_are_rejected(tmp_path):
    with av.open(str(tmp_path / "sound.wav"), "w") as container:
        container.add_stream("pcm_s16le")
        container.start_encoding()
    clip = write_numbered_clip(tmp_path / "cut.mp4")
    clip.write_bytes(clip.read_bytes()[:2000])
    for path, message in [(tmp_path, "not a file"), (tmp_path / "sound.wav", "no video"), (clip, "cut off")]:
        with pytest.raises(ArgusError, match=message):
            probe(path)


@pytest.mark.parametrize("name", ["list.m3u8", "list.ffconcat", "remote.m3u8"])
def test_playlist_opens_no_other_file_or_url(tmp_path, name):
    other = write_numbered_clip(tmp_path / "other.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        entry = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts" if name.startswith("remote") else other
        hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{entry}\n#EXT-X-ENDLIST\n"
        (tmp_path / name).write_text(hls if name.endswith("m3u8") else "ffconcat version 1.0\nfile other.ts\n")
        with pytest.raises(ArgusError):
            probe(tmp_path / name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_file_with_any_name_is_read(tmp_path):
    clip = write_numbered_clip(tmp_path / "a.mp4", 5).rename(tmp_path / "concat:café %03d?.mp4")
    assert len(decode_frame_numbers(clip)) == 5


def test_jpeg_is_downscaled_but_never_upscaled():
    assert from_jpeg(to_jpeg(draw_numbered_frame(7), width=80)).shape == (48, 80, 3)
    assert read_frame_number(from_jpeg(to_jpeg(draw_numbered_frame(7), width=800))) == 7
    with pytest.raises(ArgusError):
        from_jpeg(b"not a picture")
