import pytest

from processors.media.decoder import Decoder
from processors.media.file_source import read_packets
from processors.perception.evidence_sampler import EvidenceSampler
from processors.text.ocr import TextReader
from tests.recordings import TextProp, Walk, record_room


@pytest.fixture
def ocr_calls(monkeypatch):
    """Counts the real OCR's runs."""
    sizes, read = [], TextReader.read
    monkeypatch.setattr(TextReader, "read", lambda self, image: sizes.append(image.shape) or read(self, image))
    return sizes


def read_text_segments(path, *, keyframes_only=False):
    sampler, decoder = EvidenceSampler(read_screen=True), Decoder()
    for packet in read_packets(path, 0):
        sampler.buffer_packet(packet)
        for frame in decoder.decode(packet) if packet.keyframe or not keyframes_only else ():
            sampler.process_frame(frame, is_camera_stable=True, has_motion=False)
    return [line[:3] for line in sampler.list_text_segments()]


def approximate_segment(start, end, text):
    return pytest.approx(start, abs=0.8), pytest.approx(end, abs=0.8), text


@pytest.mark.parametrize("keyframes_only", [False, True])
def test_each_slide_is_read_once_and_timed_within_a_second(tmp_path, ocr_calls, keyframes_only):
    slides = [
        (2.3, 6.3, "Revenue in 2024 rose"),
        (6.3, 10.5, "Revenue in 2024 fell"),
        (14.3, 18.5, "Revenue in 2024 rose"),
    ]
    clip = record_room(tmp_path / "a.mp4", 22, [TextProp(*slide) for slide in slides])
    assert read_text_segments(clip, keyframes_only=keyframes_only) == [approximate_segment(*slide) for slide in slides]
    assert len(ocr_calls) == 2


def test_room_with_no_text_is_never_read(tmp_path, ocr_calls):
    assert read_text_segments(record_room(tmp_path / "a.mp4", 10, [Walk(2, 8)], noise=3)) == []
    assert ocr_calls == []


def test_timestamp_overlay_is_read_only_once(tmp_path, ocr_calls):
    clock = [TextProp(second, second + 1, f"2026-03-02 12:00:{second:02}") for second in range(12)]
    assert read_text_segments(record_room(tmp_path / "a.mp4", 12, clock)) == []
    assert len(ocr_calls) == 1


@pytest.mark.parametrize(
    ("name", "word"), [("iphone6_rotated_text.mov", "REDEMPTION"), ("chrome_recorder_no_duration.webm", "REILLY")]
)
def test_text_in_real_footage_is_read(shared, name, word):
    assert any(word in text for *_, text in read_text_segments(shared / "data/formats" / name))
