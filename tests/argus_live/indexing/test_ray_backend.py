"""A real Ray cluster of two nodes, in a network namespace of its own."""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from memory.models import EventType
from memory.repositories.videos import VideoRepository
from tests.command import ARGUS, get_error_line, run_argus
from tests.polling import wait_until
from tests.recordings import ISO_START, Parcel, record_room, summarize_events
from tests.requirements import SHARED, build_network_namespace_prefix, require_program

ADDRESS = "127.0.0.1:6379"
TIMEOUT_S = 240


@contextmanager
def start_process(*command, **options):
    """Yield a process that is killed afterwards, with its descendants."""
    with psutil.Popen([str(word) for word in command], stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                for item in [process, *process.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        item.kill()


def wait_while_running(process, predicate):
    found = wait_until(lambda: predicate() or process.poll() is not None, TIMEOUT_S, interval_s=0.2)
    assert process.poll() is None
    return found


class TwoNodeCluster:
    def __init__(self, stack):
        holder = stack.enter_context(
            start_process(*build_network_namespace_prefix(), "sh", "-c", "echo; exec sleep 900", stdout=subprocess.PIPE)
        )
        holder.stdout.readline()
        user = ["--user", "--preserve-credentials"] if os.geteuid() else []
        self.inside = [require_program("nsenter"), "--target", str(holder.pid), "--net", *user]
        directory = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        head = ["--head", "--include-dashboard=false", f"--temp-dir={directory}"]
        self.nodes = [self._start_node(stack, *role) for role in (head, [f"--address={ADDRESS}"])]

    def _start_node(self, stack, *role):
        ray = Path(sys.executable).with_name("ray")
        options = ["--node-ip-address=127.0.0.1", "--num-cpus=1", "--object-store-memory=100000000", "--block"]
        command = [*self.inside, ray, "start", *role, *options, "--disable-usage-stats"]
        node = stack.enter_context(
            start_process(*command, stdout=subprocess.PIPE, env=os.environ | {"PYTHONUNBUFFERED": "1"})
        )
        assert any(b"Ray runtime started" in line for line in node.stdout)
        return node

    def list_workers(self, task_name):
        """Return, for each node, the processes whose title contains `doing`."""
        return [
            [item for item in node.children(recursive=True) if f"ray::{task_name}" in get_process_title(item)]
            for node in self.nodes
        ]


def get_process_title(process):
    with suppress(psutil.Error):
        return " ".join(process.cmdline())
    return ""


@pytest.fixture(scope="module")
def cluster():
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARGUS_MODELS", str(SHARED / "models"))
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        yield TwoNodeCluster(stack)


def test_two_nodes_give_the_same_log_as_one_machine_despite_a_killed_worker(cluster, reference_index, app_context):
    with start_process(
        *cluster.inside, *ARGUS, "index", reference_index.clip, "--start", ISO_START, "--ray", ADDRESS
    ) as job:
        [killed_worker] = wait_while_running(job, lambda: cluster.list_workers("_process_chunk")[1])
        killed_worker.kill()
        assert job.wait(TIMEOUT_S) == 0
    assert VideoRepository(app_context.database).get("day").finished
    assert summarize_events(app_context) == summarize_events(reference_index.app_context)


def test_camera_is_analyzed_on_the_cluster_and_survives_a_killed_worker(cluster, app_context, tmp_path):
    parcel = Parcel(4.2, 999, (0.6, 0.78))
    clip = record_room(tmp_path / "hall.mp4", 600, [parcel])

    def list_status_kinds():
        return [event.kind for event in app_context.event_log.list_events(kinds=(EventType.ONLINE, EventType.OFFLINE))]

    def list_object_event_kinds():
        return [event.kind for event in app_context.event_log.list_events() if parcel.is_at(event.box)]

    with start_process(*cluster.inside, *ARGUS, "run", clip, "--ray", ADDRESS) as run:
        wait_while_running(run, list_object_event_kinds)
        [killed_worker] = [worker for node in cluster.list_workers("_PipelineActor") for worker in node]
        killed_worker.kill()
        wait_while_running(run, lambda: list_status_kinds() == [EventType.ONLINE, EventType.OFFLINE, EventType.ONLINE])
        run.terminate()
        assert run.wait(TIMEOUT_S) == 0
    assert list_object_event_kinds() == [EventType.APPEARED]


def test_wrong_token_is_reported_as_an_authentication_error(cluster, reference_index, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "wrong")
    result = run_argus("index", reference_index.clip, "--ray", ADDRESS, before=cluster.inside)
    assert "refused this machine" in result.stderr.splitlines()[-1]


def test_address_without_a_cluster_gives_a_one_line_error(tmp_path):
    result = run_argus(
        "index", record_room(tmp_path / "a.mp4", 2, []), "--ray", ADDRESS, before=build_network_namespace_prefix()
    )
    assert "Could not join a Ray cluster" in get_error_line(result)
