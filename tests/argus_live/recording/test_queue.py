import threading

import pytest

from argus_live.recording import queue
from argus_live.recording.queue import RecordingQueue
from argus_live.recording.recorder import FilePlayback, Recorder
from argus_live.recording.retention import RecordingRetention
from processors.media.file_source import read_packets
from tests.clips import read_frame_number, write_numbered_clip
from tests.event_log_builder import START


@pytest.fixture
def record_while_locked(app_context, container, tmp_path):
    """Put 300 packets while another thread holds the write lock. Returns the frame numbers that were recorded."""

    def record():
        app_context.sources.add("hall", live=True, location="", started=START)
        packets = RecordingQueue(
            Recorder("hall", RecordingRetention(app_context), app_context.publish_notice), lambda _: None
        )
        thread = threading.Thread(target=packets.run)
        thread.start()
        with app_context.database.transaction():
            for packet in read_packets(write_numbered_clip(tmp_path / "clip.mp4", 300), START):
                packets.put(packet)
        packets.close()
        thread.join()
        frames = container.recording_reader.read_frames("hall", START, START + 30, 0)
        return [read_frame_number(frame.image) for frame in frames], packets.problem

    return record


def test_no_frame_is_lost_while_the_database_is_locked(record_while_locked):
    assert record_while_locked() == (list(range(300)), None)


def test_full_buffer_drops_the_newest_packets_and_reports_it(record_while_locked, monkeypatch):
    monkeypatch.setattr(queue, "MAX_BUFFERED_BYTES", 5000)
    numbers, problem = record_while_locked()
    assert 0 < len(numbers) < 300 and numbers[:5] == list(range(5)) and "not being recorded" in problem


def test_file_playback_is_registered_and_finished_by_the_recorder_thread(app_context, tmp_path):
    app_context.sources.add("hall", live=True, location="", started=START)
    retention, playback = RecordingRetention(app_context), FilePlayback(tmp_path / "clip.mp4", START, START)
    packets = RecordingQueue(Recorder("hall", retention, app_context.publish_notice), lambda _: None)
    packets.begin_playback(playback)
    playback.end = START + 5
    packets.close()
    assert retention.recordings.list_in_range("hall", START, START + 5) == []
    packets.run()
    [recording] = retention.recordings.list_in_range("hall", START, START + 5)
    assert (recording.path, recording.end) == (str(playback.path), START + 5)
