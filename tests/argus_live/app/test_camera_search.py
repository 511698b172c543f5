import subprocess
import sys

import pytest

from memory.errors import ArgusError
from processors.discovery.onvif_client import query_streams
from tests.clips import write_numbered_clip
from tests.command import ARGUS, run_argus
from tests.onvif_camera import NAMESPACE_HOST, PASSWORD, USERNAME, serve_onvif
from tests.requirements import build_network_namespace_prefix
from tests.rtsp import RtspServer, find_free_port


def test_network_is_probed_only_on_request():
    beside_camera = [*build_network_namespace_prefix(), sys.executable, "-m", "tests.onvif_camera"]
    output = run_argus("doctor", "--find-cameras", before=beside_camera).stdout
    assert "Probed" in output
    assert f"Hall Camera C100. For its streams: argus doctor --onvif {NAMESPACE_HOST}:8000" in output
    output = run_argus("doctor", before=beside_camera).stdout
    assert "privacy" in output and "Probed" not in output


def test_doctor_prints_and_assesses_the_streams_of_an_onvif_camera(tmp_path):
    with RtspServer(tmp_path, PASSWORD) as rtsp, serve_onvif(rtsp.port) as address:
        rtsp.publish(write_numbered_clip(tmp_path / "main.mp4", 100, (1280, 720), keyframes=10), "main")
        rtsp.publish(write_numbered_clip(tmp_path / "sub.mp4", 90, (640, 360), keyframes=30), "sub")
        command = [*ARGUS, "doctor", "--onvif", address]
        # In its own session there is no terminal, so the password is read from standard input.
        result = subprocess.run(
            command, input=f"{USERNAME}\n{PASSWORD}\n", capture_output=True, encoding="utf-8", start_new_session=True
        )
    assert result.returncode == 0, result
    for expected in (rtsp.url("main"), rtsp.url("sub"), "main stream is 1280×720", "At 640×360", "Keyframes are far"):
        assert expected in result.stdout
    assert PASSWORD not in result.stdout + result.stderr and "embedded" not in result.stdout


def test_each_onvif_failure_names_its_cause():
    with serve_onvif(554) as address, pytest.raises(ArgusError, match="refused the ONVIF login"):
        query_streams(address, USERNAME, "wrong")
    with pytest.raises(ArgusError, match="does not answer ONVIF"):
        query_streams(f"127.0.0.1:{find_free_port()}", USERNAME, PASSWORD)
    for address in ("", "127.0.0.1:port", "admin:secret@127.0.0.1"):
        with pytest.raises(ArgusError, match="not an ONVIF address"):
            query_streams(address, USERNAME, PASSWORD)
