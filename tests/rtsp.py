"""A real RTSP server on loopback: mediamtx, fed by ffmpeg."""

import base64
import hashlib
import json
import socket
import subprocess

from tests.polling import wait_until
from tests.requirements import require_program


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class RtspServer:
    """`with RtspServer(directory) as server: url = server.publish(clip)`.

    With a `password`, readers log in as admin.
    """

    def __init__(self, directory, password=None, transport="tcp"):
        self.port = find_free_port()
        self._settings = directory / f"mediamtx-{self.port}.yml"
        self._processes, self._transport = [], transport
        rtp_port = find_free_port() & ~1
        reader = {"user": "any"}
        if password:
            # Hashed, since mediamtx takes few symbols in a plain password.
            reader = {
                "user": "admin",
                "pass": "sha256:" + base64.b64encode(hashlib.sha256(password.encode()).digest()).decode(),
            }
        settings = {
            "logLevel": "error",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": [transport],
            "rtpAddress": f"127.0.0.1:{rtp_port}",
            "rtcpAddress": f"127.0.0.1:{rtp_port + 1}",
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {**reader, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        self._settings.write_text(json.dumps(settings))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def url(self, path="camera"):
        return f"rtsp://127.0.0.1:{self.port}/{path}"

    def start(self):
        self._run(require_program("mediamtx"), self._settings)
        wait_until(self._is_listening)

    def publish(self, clip, path="camera", loop=True):
        """Play a clip at its own speed, without encoding it again. Returns its URL."""
        self._run(
            require_program("ffmpeg"), "-v", "fatal", "-re", "-stream_loop", -1 if loop else 0, "-i", clip, "-an",
            "-c", "copy",
            "-f", "rtsp", "-rtsp_transport", self._transport, self.url(path),
        )  # fmt: skip
        return self.url(path)

    def stop(self):
        for process in self._processes:
            process.kill()
            process.wait()
        self._processes.clear()

    def _run(self, *command):
        self._processes.append(
            subprocess.Popen([str(part) for part in command], stdin=subprocess.DEVNULL, cwd=self._settings.parent)
        )

    def _is_listening(self):
        assert self._processes[0].poll() is None, "mediamtx stopped"
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0
