import threading
import time
from itertools import pairwise

from argus_live.cameras import packet_queue, startup_replay
from argus_live.ingest.writer import ObservationWriter
from memory.models import EventType
from processors.perception.pipeline import Pipeline
from tests.clips import write_numbered_clip
from tests.polling import wait_until
from tests.rtsp import RtspServer

QUEUE_TIMEOUT_S = 10.0
"""Shorter than the delay of the models in this test, and longer than any stall of a busy machine."""


def test_video_is_relayed_and_recorded_before_the_models_load_and_analyzed_afterwards(
    container, cameras, tmp_path, monkeypatch
):
    models_ready, create_pipeline, feed, examined_times = (
        threading.Event(),
        ObservationWriter.create_pipeline,
        Pipeline.feed,
        [],
    )
    monkeypatch.setattr(
        ObservationWriter,
        "create_pipeline",
        lambda *args, **kwargs: models_ready.wait() and create_pipeline(*args, **kwargs),
    )
    monkeypatch.setattr(Pipeline, "feed", lambda self, packet: examined_times.append(packet.time) or feed(self, packet))
    monkeypatch.setattr(packet_queue, "STARTUP_MAX_WAIT_S", QUEUE_TIMEOUT_S)
    monkeypatch.setattr(packet_queue, "MAX_WAIT_S", QUEUE_TIMEOUT_S)
    monkeypatch.setattr(startup_replay, "MAX_QUEUED_S", 1.0)
    with RtspServer(tmp_path) as server:
        cameras.add(f"hall={server.publish(write_numbered_clip(tmp_path / 'a.mp4', 1200, keyframes=5))}")
        try:
            wait_until(lambda: cameras.get_current_gop("hall"))
            list_ranges = container.recording_reader.list_recorded_ranges
            wait_until(lambda: any(end - start > QUEUE_TIMEOUT_S + 2 for start, end in list_ranges("hall")))
        finally:
            models_ready.set()
        wait_until(lambda: examined_times)
        loaded_time = time.time()
        wait_until(lambda: examined_times[-1] > loaded_time + 3)
        assert cameras.list_statuses()[0].dropped == 0
        [online] = container.app_context.event_log.list_events(kinds=[EventType.ONLINE])
    assert abs(online.time - container.recording_reader.list_recorded_ranges("hall")[0][0]) < 0.01
    assert all(0 < later - earlier < 1.5 for earlier, later in pairwise(examined_times))
