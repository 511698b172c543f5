import os
import subprocess
from types import SimpleNamespace

import psutil
import pytest

from argus_live.core import data_directory
from argus_live.core.context import AppContext
from argus_live.settings import Settings
from memory.errors import ArgusError
from tests.command import ARGUS, get_error_line, run_argus
from tests.event_log_builder import LEFT, EventLogBuilder
from tests.requirements import build_mount_namespace_prefix


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
@pytest.mark.parametrize("exists", [False, True])
def test_directory_and_database_have_owner_only_permissions(tmp_path, exists):
    if exists:
        (tmp_path / "data").mkdir(mode=0o755)
    data = AppContext(Settings()).settings.data
    assert {path.stat().st_mode & 0o077 for path in [data, *data.iterdir()]} == {0}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_directory_of_other_files_keeps_its_mode(tmp_path):
    (tmp_path / "letter.txt").touch()
    tmp_path.chmod(0o755)
    data_directory.prepare(tmp_path)
    assert tmp_path.stat().st_mode & 0o777 == 0o755


def test_network_share_is_named_as_the_cause(tmp_path, monkeypatch):
    mounts = [(tmp_path.anchor, "ext4"), (tmp_path / "nas", "autofs"), (tmp_path / "nas", "nfs4")]
    disks = [SimpleNamespace(mountpoint=str(point), fstype=kind, opts="rw") for point, kind in mounts]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: disks)
    data_directory.prepare(tmp_path / "nasty")
    with pytest.raises(ArgusError, match="on a network share"):
        data_directory.prepare(tmp_path / "nas" / "argus")


def test_file_at_the_directory_path_gives_a_one_line_error(tmp_path):
    (tmp_path / "data").touch()
    assert "Cannot write to the data directory" in get_error_line(run_argus("events"))


def test_read_only_directory_gives_an_error_without_data_loss(app_context):
    EventLogBuilder(app_context).put("cup", LEFT, at=0)
    app_context.database.close()
    read_only = build_mount_namespace_prefix('mount --bind -o ro "$ARGUS_DATA" "$ARGUS_DATA"')
    for command in (["run", "--port", "0"], ["watch", "cup"]):
        assert "read-only" in get_error_line(run_argus(*command, before=read_only)).lower()
    assert [event.text for event in app_context.event_log.list_events()] == ["cup appeared at left"]


@pytest.mark.slow
def test_full_disk_gives_an_error_without_data_loss(app_context, tmp_path):
    EventLogBuilder(app_context).put("cup", LEFT, at=0)
    app_context.database.close()
    script = """
        mkdir small && mount -t tmpfs -o size=2m tmpfs small && cp -r data small/ && export ARGUS_DATA=small/data
        cat /dev/zero > small/filler 2> /dev/null
        "$@" watch cup
        rm small/filler && "$@" events --csv
    """
    result = subprocess.run(
        [*build_mount_namespace_prefix("true"), "sh", "-c", script, "sh", *ARGUS],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    [line] = result.stderr.splitlines()
    assert "full" in line
    assert "cup appeared at left" in result.stdout
