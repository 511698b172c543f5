from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from processors.media.decoder import Decoder
from processors.media.file_source import read_packets
from processors.perception.chunks import CHUNK_S, OVERRUN_S, list_chunk_ranges
from processors.perception.evidence_sampler import EvidenceSampler, Sample, select_sample_times
from tests.recordings import Walk, record_room


@dataclass(frozen=True)
class OtherShot:
    start: float
    end: float

    def draw(self, frame, time):
        frame[:] = frame[::-1, ::-1].copy()


class Dusk(OtherShot):
    def draw(self, frame, time):
        frame //= 3


def sample_clip(clip, is_camera_stable=lambda time: True):
    sampler, decoder = EvidenceSampler(read_screen=False), Decoder()
    for packet in read_packets(clip, 0):
        for frame in decoder.decode(packet):
            sampler.process_frame(frame, is_camera_stable=is_camera_stable(frame.time), has_motion=False)
    return sampler


def list_cut_times(sampler):
    return [sample.time for sample in sampler.samples if sample.reason == "cut"]


def test_cut_is_sampled_but_motion_and_illumination_changes_are_not_cuts(tmp_path):
    clip = record_room(tmp_path / "a.mp4", 16, [OtherShot(2.4, 5), Dusk(7, 9), Walk(12, 14)], width=320)
    assert list_cut_times(sample_clip(clip)) == pytest.approx([2.4, 5])


def test_camera_motion_is_excluded_from_processed_ranges(tmp_path):
    sampler = sample_clip(
        record_room(tmp_path / "a.mp4", 8, [], width=320), is_camera_stable=lambda time: not 2.9 < time < 5.9
    )
    assert sampler.processed_ranges == [pytest.approx((0, 2.8)), pytest.approx((6, 7.8))]
    assert list_cut_times(sampler) == [3]


@given(st.lists(st.sampled_from(["cut", "text", "activity", "anchor"])), st.integers(0, 30))
def test_selected_samples_fill_the_quota_and_prioritize_cuts(reasons, count):
    selected = select_sample_times([Sample(time, reason, b"") for time, reason in enumerate(reasons)], count)
    assert len(selected) == min(count, len(reasons))
    assert [reasons[time] for time in selected].count("cut") == min(count, reasons.count("cut"))


@given(st.floats(0.1, 100_000))
def test_chunks_cover_a_video_and_have_similar_lengths(duration):
    begins, ends = zip(*list_chunk_ranges(duration), strict=True)
    assert (*begins, duration) == (0, *ends)
    assert all(0 < end - begin <= CHUNK_S + OVERRUN_S[-1] for begin, end in list_chunk_ranges(duration))
