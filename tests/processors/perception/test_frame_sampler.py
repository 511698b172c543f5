import numpy as np
import pytest

from processors.config import SAMPLING
from processors.media.file_source import read_packets
from processors.perception.frame_sampler import FrameSampler
from tests.clips import write_clip


def list_decoded_times(path, bright_frames, *, keyframes=20, **options):
    """The times of the frames that are decoded, of 12 seconds that are bright during the frames `bright_frames`."""
    images = (np.full((96, 160, 3), 200 if index in bright_frames else 50, np.uint8) for index in range(120))
    frames = []

    def is_bright(frame):
        return frame.gray.mean() > 128

    sampler = FrameSampler(
        lambda: bool(frames) and not is_bright(frames[-1]), is_bright, every_frame=options.pop("every_frame", False)
    )
    for packet in read_packets(write_clip(path / "a.mp4", images, keyframes=keyframes, **options), 0):
        frames.extend(sampler.feed(packet))
    return sorted({round(frame.time, 1) for frame in frames})


def test_static_scene_decodes_only_keyframes(tmp_path):
    assert [time for time in list_decoded_times(tmp_path, ()) if time >= 2] == [2, 4, 6, 8, 10]


@pytest.mark.parametrize("b_frames", [0, 2])
def test_changed_keyframe_decodes_the_deferred_frames(tmp_path, b_frames):
    assert {7.0, 7.5, 7.9} <= set(list_decoded_times(tmp_path, range(70, 90), b_frames=b_frames))


def test_sparse_keyframes_do_not_exceed_the_decode_gap(tmp_path):
    assert np.diff(list_decoded_times(tmp_path, (), keyframes=50)).max() <= SAMPLING.max_decode_gap_s


def test_every_frame_decodes_every_frame(tmp_path):
    assert len(list_decoded_times(tmp_path, (), every_frame=True)) == 120
