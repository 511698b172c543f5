"""Which audio reaches the transcriber. Voice activity detection is real; the transcriber only records its input."""

import subprocess

import numpy as np
import pytest

from processors.speech.audio import INPUT_SAMPLE_RATE
from processors.text.transcription import transcribe_window
from tests.requirements import require_program


@pytest.fixture
def encode(tmp_path, shared):
    """Return a function that writes a 10 s video from a filter graph over `[1]`, which is 3 s of speech."""

    def encode_video(name, graph, *options):
        inputs = ["-f", "lavfi", "-i", "color=s=32x32:r=2:d=10"]
        inputs += ["-i", shared / "data/speech/would_you_please_turn_on_living_room_lamp.wav"]
        outputs = ["-filter_complex", graph, "-map", "0", "-t", "10", *options, tmp_path / name]
        subprocess.run([require_program("ffmpeg"), "-v", "error", *inputs, *outputs], check=True)
        return tmp_path / name

    return encode_video


def find_loud_seconds(video, begin=0, end=10):
    inputs = [np.zeros(0)]
    transcribe_window(video, 0, begin, end, lambda samples: inputs.append(samples) or [])
    return set((np.flatnonzero(np.abs(inputs[-1]) > 0.3) // INPUT_SAMPLE_RATE + begin).tolist())


@pytest.mark.parametrize("layout", ["stereo|c0=c0|c1=-1*c0", "stereo|c1=c0", "5.1|LFE=c0", "7.1|c7=c0", "10C|c9=c0"])
def test_speech_is_found_in_any_channel(encode, layout):
    video = encode("a.mkv", f"[1]adelay=5000:all=1,apad,pan={layout}", "-c:a", "pcm_s16le")
    assert {6} <= find_loud_seconds(video) <= {5, 6, 7, 8}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", {1, 6}),
        ("-metadata:s:a:0 language=eng -metadata:s:a:1 language=ger -disposition:a:0 0 -disposition:a:1 default", {6}),
        ("-disposition:a:1 comment", {1}),
    ],
    ids=["two microphones", "dub", "commentary"],
)
def test_tracks_are_merged_unless_they_are_alternatives(encode, options, expected):
    video = encode("a.mkv", "[1]apad;[1]adelay=5000:all=1,apad", "-c:a", "aac", *options.split())
    assert find_loud_seconds(video) & {1, 6} == expected


def test_speech_after_a_timestamp_reset_keeps_its_position(encode):
    video = encode("a.ts", "[1]adelay=5000:all=1,apad", "-c:v", "libx264", "-bf", "0", "-c:a", "aac")
    video.write_bytes(video.read_bytes() * 2)
    assert {16} <= find_loud_seconds(video, 10, 20) <= {15, 16, 17, 18}
