"""An MJPEG camera on loopback, whose frames carry their numbers."""

import threading
import time
from base64 import b64encode
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from itertools import count

from processors.media.images import to_jpeg
from tests.clips import draw_numbered_frame
from tests.loopback import LoopbackServer


@contextmanager
def serve_http_camera(size=lambda number: (160, 96)):
    """MJPEG at 10 frames a second, which FFmpeg assumes to be 25. With `server.sending` clear, 5 bytes a second."""

    class MjpegHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            if server.login and self.headers["Authorization"] != f"Basic {b64encode(server.login).decode()}":
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="camera"')
                self.end_headers()
                return
            self.send_response(200)
            if self.path in server.pages:
                self.send_header("Content-Length", len(server.pages[self.path]))
                self.end_headers()
                self.wfile.write(server.pages[self.path])
                return
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(OSError):
                while True:
                    jpeg = to_jpeg(draw_numbered_frame(number := next(numbers), size(number)))
                    server.sent[number] = time.time()
                    self.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg))
                    while jpeg and not server.sending.wait(0.2):
                        jpeg = jpeg[self.wfile.write(jpeg[:1]) :]
                    self.wfile.write(jpeg + b"\r\n")
                    time.sleep(0.1)

        def log_message(self, *_):
            pass

    numbers = count()
    with LoopbackServer(MjpegHandler) as server:
        server.sending, server.pages, server.sent = threading.Event(), {}, {}
        server.login = None
        server.sending.set()
        try:
            yield server
        finally:
            server.sending.set()
