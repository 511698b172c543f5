import socketserver
import threading
from contextlib import suppress

import pytest

from memory.errors import ArgusError
from processors.media.camera_url import parse_address
from processors.media.network_source import AuthenticationError, read_camera
from processors.media.stream_check import measure_stream
from tests.clips import write_numbered_clip
from tests.polling import wait_until
from tests.rtsp import RtspServer


def test_camera_that_supports_only_udp_is_read(tmp_path):
    def try_measurement():
        with suppress(ArgusError):
            return measure_stream(read_camera(parse_address(url)))

    with RtspServer(tmp_path, transport="udp") as server:
        url = server.publish(write_numbered_clip(tmp_path / "a.mp4", 200, fps=20, keyframes=10))
        assert wait_until(try_measurement, 30).keyframe_interval == pytest.approx(0.5, abs=0.11)


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
@pytest.mark.parametrize(
    ("algorithms", "message"),
    [(["SHA-256"], "asks for a SHA-256 login"), (["MD5", "SHA-256"], "asks for a SHA-256"), (["MD5"], "refused the")],
)
def test_unsupported_digest_is_not_reported_as_a_wrong_password(scheme, algorithms, message):
    authorizations = []

    class DigestHandler(socketserver.StreamRequestHandler):
        def handle(self):
            while request := list(iter(lambda: self.rfile.readline().decode().strip(), "")):
                authorizations.extend(line for line in request if line.startswith("Authorization"))
                response = [f"{request[0].split()[-1]} 401 Unauthorized", "Content-Length: 0"]
                response += [line for line in request if line.startswith("CSeq")]
                response += [
                    f'WWW-Authenticate: Digest realm="a", nonce="b", algorithm="{name}"' for name in algorithms
                ]
                self.wfile.write("\r\n".join([*response, "", ""]).encode())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), DigestHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            with pytest.raises(AuthenticationError, match=message):
                next(read_camera(parse_address(f"{scheme}://admin:secret@127.0.0.1:{server.server_address[1]}/a")))
        finally:
            server.shutdown()
    # Once FFmpeg answers SHA-256, this fails, and the message can be removed.
    assert bool(authorizations) == (algorithms == ["MD5"])
