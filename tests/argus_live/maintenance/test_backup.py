import threading

import pytest

from argus_live.app.container import Container
from argus_live.core.context import AppContext
from argus_live.core.data_directory import lock_directory
from argus_live.core.settings_updates import change_settings
from argus_live.maintenance.backup import ORIGIN, create_backup, restore
from argus_live.settings import Settings
from argus_live.settings.loader import load_settings
from memory.errors import ArgusError
from memory.repositories.notes import NoteRepository
from tests.command import get_error_line, run_argus
from tests.event_log_builder import LEFT, RIGHT, EventLogBuilder
from tests.hall import populate_hall


@pytest.fixture
def backup(app_context, tmp_path):
    EventLogBuilder(app_context).put("cup", LEFT, at=0)
    upload = app_context.settings.data / "videos" / "talk.mp4"
    upload.parent.mkdir()
    upload.write_bytes(b"video")
    app_context.sources.add("talk", live=False, location=str(upload), started=0)
    create_backup(app_context, tmp_path / "backup")
    return tmp_path / "backup"


def test_restore_preserves_the_log_and_relocates_uploads(app_context, backup, tmp_path):
    restore(backup, Settings(data=tmp_path / "new"))
    restored = AppContext(Settings(data=tmp_path / "new"))
    assert restored.database.db.journal_mode == "wal"
    assert restored.event_log.list_events() == app_context.event_log.list_events()
    assert restored.sources.get("talk").location == str(tmp_path / "new" / "videos" / "talk.mp4")
    assert (tmp_path / "new" / "videos" / "talk.mp4").read_bytes() == b"video"


def test_backup_during_writes_is_a_consistent_snapshot(app_context, tmp_path):
    log_builder, done = EventLogBuilder(app_context), threading.Event()
    cup = log_builder.put("cup", LEFT, at=0)

    def keep_moving():
        for second in range(1, 100_000):
            with app_context.database.transaction():
                log_builder.move(cup, (LEFT, RIGHT)[second % 2], at=second)
            if done.is_set():
                break

    writer = threading.Thread(target=keep_moving)
    writer.start()
    create_backup(app_context, tmp_path / "backup")
    done.set()
    writer.join()

    restore(tmp_path / "backup", Settings(data=tmp_path / "new"))
    event_log = AppContext(Settings(data=tmp_path / "new")).event_log
    events = event_log.list_events()
    assert events == app_context.event_log.list_events()[: len(events)]
    assert event_log.get_object(cup, events[-1].time).box == events[-1].box


def test_backup_and_restore_never_overwrite(app_context, backup):
    with pytest.raises(ArgusError, match="is not empty"):
        create_backup(app_context, backup)
    with pytest.raises(ArgusError, match="inside the data directory"):
        create_backup(app_context, app_context.settings.data / "copy")
    with pytest.raises(ArgusError, match="already holds a log"):
        restore(backup, Settings(data=app_context.settings.data))
    with lock_directory(app_context.settings.data), pytest.raises(ArgusError, match="Another Argus is running"):
        restore(backup, Settings(data=app_context.settings.data))


@pytest.mark.parametrize(
    ("damaged_file", "expected_message"), [(ORIGIN, "not a finished backup"), ("argus.db", "is damaged")]
)
def test_damaged_backup_is_rejected(backup, tmp_path, damaged_file, expected_message):
    if damaged_file == ORIGIN:
        (backup / damaged_file).unlink()
    else:
        (backup / damaged_file).write_bytes((backup / damaged_file).read_bytes()[:9000])
    with pytest.raises(ArgusError, match=expected_message):
        restore(backup, Settings(data=tmp_path / "new"))
    assert AppContext(Settings(data=tmp_path / "new")).event_log.list_events() == []


def test_restore_is_whole_while_another_connection_has_the_directory_open(app_context, backup, tmp_path):
    settings = Settings(data=tmp_path / "new")
    other_process = AppContext(settings)
    restore(backup, settings)
    assert (
        other_process.event_log.list_events()
        == AppContext(settings).event_log.list_events()
        == app_context.event_log.list_events()
    )


@pytest.mark.parametrize("content", ["watch", "note"])
def test_restore_never_replaces_a_log_without_sources(backup, tmp_path, monkeypatch, content):
    monkeypatch.setenv("ARGUS_DATA", str(tmp_path / "new"))
    if content == "watch":
        assert run_argus("watch", "dog").returncode == 0
    else:
        NoteRepository(AppContext(Settings()).database).add("The key is under the mat", 0)
    assert "already holds a log" in get_error_line(run_argus("restore", backup))


def test_backup_without_video_restores_zones_and_reports_the_video_as_not_kept(app_context, tmp_path, monkeypatch):
    hall, shelf, door = populate_hall(app_context, tmp_path), [(0, 0), (1, 0), (1, 1)], [(0, 0), (0, 1), (1, 1)]
    change_settings(app_context, {"zones": {"hall": {"shelf": shelf, "door": shelf}}})
    create_backup(app_context, tmp_path / "backup", video=False)
    monkeypatch.setenv("ARGUS_DATA", str(tmp_path / "new"))
    monkeypatch.setenv("ARGUS_CONFIG", str(tmp_path / "new.toml"))
    (tmp_path / "new.toml").write_text("[zones.Hall]\nDoor = [[0, 0], [0, 1], [1, 1]]\n")

    [notice] = restore(tmp_path / "backup", load_settings())
    restored = Container(AppContext(load_settings()))
    assert "'door'" in notice and restored.app_context.settings.zones == {"Hall": {"Door": door, "shelf": shelf}}
    assert restored.recording_reader.get_usage().video == 0
    with pytest.raises(ArgusError, match="not kept"):
        restored.recording_reader.read_frame("hall", hall.start + 5)
