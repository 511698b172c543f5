"""Reading a camera's authentication challenge, which FFmpeg does not expose."""

import http.client
import re
import socket
import ssl
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

from processors.media.camera_url import NetworkCamera

DEFAULT_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
TIMEOUT_S = 3.0
MAX_STATUS_LINE_BYTES = 4096


def find_unsupported_digest(camera: NetworkCamera) -> str | None:
    """Return the SHA-2 algorithm of the camera's last Digest challenge: FFmpeg answers that one, and only with MD5.

    The request carries no login, so it does not count towards a lockout.
    """
    challenges: list[str] = []
    with suppress(OSError, http.client.HTTPException):
        challenges = _request_challenges(camera)
    digests = [challenge for challenge in challenges if challenge.lower().startswith("digest")]
    algorithm = re.search(r'algorithm="?(SHA-[0-9-]*[0-9])', digests[-1], re.IGNORECASE) if digests else None
    return algorithm[1] if algorithm else None


def _request_challenges(camera: NetworkCamera) -> list[str]:
    parts = urlsplit(camera.urls[0])
    authority = parts.netloc.rpartition("@")[2]
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    if camera.scheme.startswith("rtsp"):
        request = f"DESCRIBE {camera.scheme}://{authority}{target} RTSP/1.0\r\nCSeq: 1\r\n\r\n"
    else:
        request = f"GET {target} HTTP/1.1\r\nHost: {authority}\r\nConnection: close\r\n\r\n"
    with ExitStack() as stack:
        address = camera.host, parts.port or DEFAULT_PORTS[camera.scheme]
        connection = stack.enter_context(socket.create_connection(address, TIMEOUT_S))
        if camera.scheme in ("rtsps", "https"):
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # Cameras sign their own certificates.
            connection = stack.enter_context(context.wrap_socket(connection))
        connection.sendall(request.encode())
        response = stack.enter_context(connection.makefile("rb"))
        response.readline(MAX_STATUS_LINE_BYTES)
        return http.client.parse_headers(response).get_all("WWW-Authenticate", [])
