"""A whole run in a network namespace, with every address that its processes use traced."""

import asyncio
import os
import re
import subprocess
import sys
import tempfile
from ipaddress import ip_address
from pathlib import Path

from processors.environment import TELEMETRY_OPT_OUTS
from tests.calls import WebRtcClient, over_http
from tests.command import run_argus
from tests.polling import wait_until
from tests.requirements import SHARED, build_network_namespace_prefix, require_program
from tests.rtsp import RtspServer
from tests.server import start_argus_process
from tests.sounds import synthesize_speech

DNS = 53
UNSET_OPT_OUTS = ["env", *(f"--unset={name}" for name in TELEMETRY_OPT_OUTS)]
"""A command prefix, so that `argus` does not inherit them from the test process."""


def trace_addresses(tmp_path, *command):
    """Return each host and port that is connected or sent to.

    No environment variable disables a library's telemetry.
    """
    opt_out_pattern = re.compile(r"CI$|GITHUB_|PYTEST_|.*(TELEMETRY|OFFLINE|VERSION_CHECK|USAGE_STATS|AUTOINSTALL)")
    env = {name: value for name, value in os.environ.items() if not opt_out_pattern.match(name)}
    trace = tmp_path / "trace"
    strace = [
        require_program("strace"),
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-s0",
        "-e",
        "connect,sendto,sendmsg,sendmmsg",
        "-o",
        trace,
    ]
    subprocess.run(
        [*build_network_namespace_prefix(), *strace, *command], env=env, cwd=Path(__file__).parents[2], check=True
    )
    found = re.findall(r'sin6?_port=htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace.read_text())
    return {(ip_address(host), int(port)) for port, host in found}


def filter_external(addresses):
    return {(host, port) for host, port in addresses if port == DNS or not host.is_loopback}


def test_camera_voice_enrollment_and_questions_contact_no_external_address(tmp_path, shared):
    require_program("mediamtx")
    named = trace_addresses(tmp_path, sys.executable, "-m", "tests.argus_live.test_silence")
    assert named and not filter_external(named)


def test_trace_detects_a_dns_query(tmp_path):
    query = f"import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'', ('127.0.0.1', {DNS}))"
    assert filter_external(trace_addresses(tmp_path, sys.executable, "-c", query))


def run_all_features(directory):
    with (
        RtspServer(directory) as rtsp,
        start_argus_process("run", rtsp.publish(SHARED / "data/clips/bottles.mp4"), prefix=UNSET_OPT_OUTS) as run,
    ):
        wait_until(lambda: any(event["label"] == "bottle" for event in run.api.get("/api/events").json()))
        assert (
            run_argus("teach", "duck", SHARED / "data/photos/things/duck/teach1.jpg", before=UNSET_OPT_OUTS).returncode
            == 0
        )
        assert "bottle" in run_argus("ask", "What do you see?").stdout

        # Loading Piper during the call would block the event loop, and the question would then be sent in one burst.
        question = synthesize_speech("Argus, is there a duck?")

        async def call():
            async with WebRtcClient().connected(over_http(run)) as caller:
                assert (await caller.ask(question)).any()

        asyncio.run(call())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_all_features(Path(temporary_directory))
