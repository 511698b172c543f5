from dataclasses import replace
from pathlib import Path

import pytest

from argus_live.core.settings_updates import change_settings
from argus_live.recording.recorder import Recorder
from argus_live.recording.retention import RESERVE_BYTES, RecordingRetention
from memory.errors import ArgusError
from memory.repositories.event_writer import EventWriter
from processors.media.file_source import read_packets
from tests.clips import read_frame_number, record, write_numbered_clip
from tests.event_log_builder import LEFT, RIGHT, START, EventLogBuilder


@pytest.fixture
def get_packets(tmp_path):
    """`get_packets(first, last)` returns the packets of those minutes after the start, at two frames a second."""
    packets = list(read_packets(write_numbered_clip(tmp_path / "a.mp4", 120, fps=2, keyframes=4), START))
    return lambda first, last: (
        replace(packet, time=packet.time + 60 * minute, decode_time=packet.decode_time + 60 * minute)
        for minute in range(first, last)
        for packet in packets
    )


def on_disk(app_context):
    return sum(path.stat().st_size for path in (app_context.settings.data / "recordings").iterdir())


def set_storage_cap(app_context, size):
    change_settings(app_context, {"storage": {"max_gb": size / 1e9}})


def list_retained_ranges(container):
    return [
        (round(start - START), round(end - START))
        for start, end in container.recording_reader.list_recorded_ranges("hall")
    ]


def test_idle_segments_are_deleted_first_and_then_the_oldest(container, app_context, get_packets):
    record(app_context, "hall", get_packets(0, 10))
    log_builder = EventLogBuilder(app_context)
    log_builder.move(log_builder.put("cup", LEFT, 35), RIGHT, 205)
    initial_files = on_disk(app_context)
    set_storage_cap(app_context, initial_files * 0.51)
    container.recording_reader.trim()
    assert list_retained_ranges(container) == [(20, 50), (190, 220), (360, 600)]
    with pytest.raises(ArgusError, match="has been deleted"):
        container.recording_reader.read_frame("hall", START + 100)
    set_storage_cap(app_context, initial_files * 0.26)
    container.recording_reader.trim()
    assert list_retained_ranges(container) == [(190, 220), (480, 600)]
    assert container.recording_reader.get_usage().video == on_disk(app_context) <= initial_files * 0.26


def test_storage_stays_under_the_cap_during_recording(container, app_context, get_packets):
    recorder = record(app_context, "hall", get_packets(0, 1), close=False)
    set_storage_cap(app_context, allowed := 3 * on_disk(app_context))
    for packet in get_packets(1, 8):
        recorder.write(packet)
        if packet.keyframe:
            assert on_disk(app_context) <= allowed
            container.recording_reader.trim()
    recorder.close()
    assert on_disk(app_context) > allowed / 2


def test_pictures_count_towards_the_cap_and_each_objects_latest_is_kept(container, app_context):
    log_builder, event_writer = EventLogBuilder(app_context), EventWriter(app_context.database)

    def add_thumbnail(at):
        return event_writer.add_picture("hall", START + at, bytes(1000))

    only = add_thumbnail(0)
    log_builder.put("book", RIGHT, 0, picture=only)
    cup, images = log_builder.put("cup", LEFT, 1), []
    for at in range(2, 102):
        images.append(add_thumbnail(at))
        log_builder.move(cup, (LEFT, RIGHT)[at % 2], at, picture=images[-1])
    assert container.recording_reader.get_usage().pictures == 101_000
    set_storage_cap(app_context, 100_000)
    container.recording_reader.trim()
    assert container.recording_reader.get_usage().pictures == 24_000
    assert [picture for picture in images if app_context.event_log.get_picture(picture)] == images[-23:]
    set_storage_cap(app_context, 1)
    container.recording_reader.trim()
    assert [item for item in [only, *images] if app_context.event_log.get_picture(item)] == [only, images[-1]]
    assert len(app_context.event_log.list_events(limit=999)) > 100


def test_full_disk_deletes_the_oldest_segment_and_recording_resumes(
    container, app_context, get_packets, notices, monkeypatch
):
    recorder = record(app_context, "hall", get_packets(0, 4), close=False)
    disk = RESERVE_BYTES + on_disk(app_context) * 0.51
    monkeypatch.setattr(RecordingRetention, "get_free_bytes", lambda _: disk - on_disk(app_context))
    container.recording_reader.trim()
    assert list_retained_ranges(container) == [(120, 240)]
    disk = 0
    for packet in get_packets(4, 5):
        recorder.write(packet)
    assert "Cannot record hall" in recorder.problem
    disk = 2 * RESERVE_BYTES
    for packet in get_packets(5, 6):
        recorder.write(packet)
    recorder.close()
    assert list_retained_ranges(container)[-1] == (pytest.approx(300, abs=6), 360)
    assert len(notices) == 2 and notices[1] == "Recording hall again."


def test_failed_write_is_reported_once_and_leaves_no_partial_file(app_context, get_packets, notices):
    if not Path("/dev/full").exists():
        pytest.skip("needs a device that is always full")
    retention = RecordingRetention(app_context)
    retention.directory.mkdir()
    for number in range(1, 20):
        retention.get_segment_path(number).symlink_to("/dev/full")
    app_context.sources.add("hall", live=True, location="", started=START)
    recorder = Recorder("hall", retention, app_context.publish_notice)
    for packet in get_packets(0, 1):
        recorder.write(packet)
    [notice] = notices
    assert "No space left on device" in notice and not retention.recordings.list_ids()


def test_crash_recovery_keeps_the_open_segment_and_deletes_orphans(container, app_context, get_packets):
    crashed = record(app_context, "hall", list(get_packets(0, 1))[:50], close=False)
    retention = RecordingRetention(app_context)
    retention.get_segment_path(99).write_bytes(b"its row was never written")
    retention.recordings.begin("hall", START + 30)
    retention.recover()
    assert not retention.recordings.list_unfinished() and container.recording_reader.get_usage().video == on_disk(
        app_context
    )
    assert read_frame_number(container.recording_reader.read_frame("hall", START + 24).image) == 48
    crashed.close()
