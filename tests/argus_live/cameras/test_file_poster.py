import threading

from argus_live.cameras import capture
from argus_live.cameras.worker import PerceptionWorker
from processors.media.file_source import read_packets
from tests.polling import wait_until
from tests.recordings import record_room


def test_first_frame_is_relayed_while_a_file_waits_for_the_models(container, cameras, monkeypatch, tmp_path):
    test_finished = threading.Event()
    monkeypatch.setattr(capture, "POSTER_INTERVAL_S", 0.01)
    monkeypatch.setattr(PerceptionWorker, "run", lambda _: test_finished.wait())
    clip = record_room(tmp_path / "hall.mp4", 2, [])
    try:
        cameras.add(str(clip))
        [poster] = wait_until(lambda: cameras.get_current_gop("hall"))
        assert poster.data == next(read_packets(clip, 0)).data
        assert [status.state for status in cameras.list_statuses()] == ["connecting"]
        assert container.recording_reader.list_recorded_ranges("hall") == []
    finally:
        test_finished.set()
