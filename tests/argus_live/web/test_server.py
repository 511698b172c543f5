"""`argus run` as a process: where it listens, what it rejects under a memory limit, and how it stops."""

import io
import socket
import ssl
import stat
import struct
import zlib
from contextlib import closing
from http.client import HTTPConnection

import cv2
import httpx
import numpy as np
import psutil
import pytest
from cryptography import x509
from PIL import Image
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from argus_live.core.time import format_iso
from argus_live.web.certificate import compute_fingerprint, ensure_certificate
from argus_live.web.server import print_links
from tests.clips import write_numbered_clip
from tests.command import get_error_line, run_argus
from tests.requirements import require_program
from tests.server import start_argus_process

MEMORY_CAP = 1_500_000_000
"""Bytes of data segment. The body that is refused below is larger."""


def make_oversized_png():
    """A few bytes that claim to hold 144 megapixels."""
    file = io.BytesIO()
    Image.new("RGB", (1, 1)).save(file, "PNG")
    png = bytearray(file.getvalue())
    png[16:24] = struct.pack(">II", 12_000, 12_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    return bytes(png)


def iter_megabytes(count):
    return (bytes(1_000_000) for _ in range(count))


def test_port_in_use_gives_a_one_line_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert get_error_line(run_argus("run", "--port", port)).startswith(f"Port {port} is already in use.")


def test_server_binds_only_loopback_and_closes_open_streams_on_stop(shared, tmp_path):
    clip = write_numbered_clip(tmp_path / "hall.mp4", 600)
    with start_argus_process("run", clip, ARGUS_TOKEN="a b&c") as server:
        sockets = psutil.Process(server.process.pid).net_connections()
        assert [socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN] == ["127.0.0.1"]
        address = f"{server.url.replace('http', 'ws')}/api/live?source=hall"
        with (
            server.api.stream("GET", "/api/events/stream") as stream,
            connect(address, additional_headers={"authorization": "Bearer a b&c"}, proxy=None) as video,
        ):
            assert any(isinstance(message, bytes) for message in video)
            server.process.terminate()
            assert server.process.wait(60) == 0
            # A process that had to be abandoned would have cut both off.
            assert "event: ready" in stream.read().decode()
            with pytest.raises(ConnectionClosed) as closed:
                while True:
                    video.recv()
            assert closed.value.rcvd is not None
    assert "Traceback" not in "".join(server.output)


def test_oversized_requests_are_rejected_under_a_memory_limit(hall, tmp_path):
    capped = [require_program("prlimit"), f"--data={MEMORY_CAP}"]
    with start_argus_process("run", prefix=capped, ARGUS_LIBRARY__MAX_GB="0.002") as server:
        api = server.api
        day = {"source": "hall", "start": format_iso(hall.start), "end": format_iso(hall.start + 86_400)}
        json, form = {"content-type": "application/json"}, {"content-type": "multipart/form-data; boundary=x"}
        oversized_headers = {"content-length": "2000000000"}
        assert send_headers_only(server, "/api/ask", json | oversized_headers) == 413
        assert send_headers_only(server, "/api/teach", form | oversized_headers) == 413
        assert send_headers_only(server, "/api/videos/upload?filename=a.mp4", oversized_headers) == 413
        replies = {
            "a body of no stated length": (api.post("/api/ask", content=iter_megabytes(3), headers=json), 413),
            "an upload of no stated length": (
                server.owner.post("/api/videos/upload?filename=a.mp4", content=iter_megabytes(3)),
                400,
            ),
            "a long question": (api.post("/api/ask", json={"question": "a" * 2001}), 422),
            "a vast picture": (api.post("/api/teach", data={"name": "x"}, files={"photos": make_oversized_png()}), 400),
            "many photos": (api.post("/api/teach", data={"name": "x"}, files=[("photos", b"x")] * 9), 422),
            "a day-long clip": (api.get("/api/clip", params=day), 400),
            "a vast frame": (api.get("/api/frame", params={"source": "hall", "time": "now", "width": 10**6}), 422),
            "a vast page": (api.get("/api/events", params={"limit": 10**6}), 422),
        }
        assert {case: reply.status_code for case, (reply, _) in replies.items()} == {
            case: status for case, (_, status) in replies.items()
        }
        assert api.get("/api/health").json()["status"] == "ok"
    assert not [path for path in (tmp_path / "data/videos").rglob("*") if path.is_file()]
    assert "Traceback" not in "".join(server.output)


def send_headers_only(server, path, headers):
    """Return the status of a request whose body is never sent, which shows that it was rejected without being read."""
    cookie = "; ".join(f"{name}={value}" for name, value in server.owner.cookies.items())
    connection = HTTPConnection(server.url.removeprefix("http://"), timeout=60)
    with closing(connection):
        connection.request("POST", path, headers={"cookie": cookie, **headers})
        return connection.getresponse().status


def test_lan_serves_https_with_a_certificate_that_a_client_can_pin(tmp_path):
    with start_argus_process("run", "--lan") as server:
        pem = tmp_path / "data/lan.pem"
        assert compute_fingerprint(pem) in "".join(server.output)
        pinned_client = ssl.create_default_context(cafile=pem)
        with httpx.Client(verify=pinned_client, trust_env=False) as client:
            assert "Secure" in client.get(server.link).headers["set-cookie"]
            assert client.get(f"{server.url}/api/health").status_code == 200
    assert server.url.startswith("https://")
    assert stat.S_IMODE(pem.stat().st_mode) == 0o600


def test_phone_is_given_a_link_and_its_qr_code(capsys):
    print_links("https", ["192.168.1.20"], 8440, "secret")
    lines = capsys.readouterr().out.splitlines()
    link = "https://192.168.1.20:8440/?token=secret"
    assert f"On another device: {link}" in lines
    halves = {" ": (0, 0), "▀": (255, 0), "▄": (0, 255), "█": (255, 255)}
    rows = [row for line in lines if set(line) <= set(halves) for row in zip(*map(halves.get, line), strict=True)]
    image = np.pad(np.array(rows[:-1], np.uint8), 4, constant_values=255).repeat(8, 0).repeat(8, 1)
    assert cv2.QRCodeDetector().detectAndDecode(image)[0] == link


def test_certificate_is_kept_until_the_address_changes_or_it_is_damaged(tmp_path):
    first = compute_fingerprint(ensure_certificate(tmp_path, {"localhost", "192.168.1.20"}))
    assert compute_fingerprint(ensure_certificate(tmp_path, {"localhost"})) == first
    path = ensure_certificate(tmp_path, {"192.168.1.21"})
    names = x509.load_pem_x509_certificate(path.read_bytes()).extensions.get_extension_for_class(
        x509.SubjectAlternativeName
    )
    assert [str(name.value) for name in names.value] == ["192.168.1.21"]
    path.write_text("damaged")
    assert compute_fingerprint(ensure_certificate(tmp_path, {"localhost"})) != first
