"""The HTTP server of the dashboard and the API."""

import asyncio
import socket
import sys
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import segno
import uvicorn

from argus_live.dialog.conversation import Conversations
from argus_live.settings import Settings
from argus_live.web.addresses import list_host_names, list_lan_addresses, open_listener
from argus_live.web.app import create_app
from argus_live.web.services import SampleFactory, WebServices
from argus_live.web.tokens import load_access_token

SHUTDOWN_GRACE_S = 1
"""The grace period for running requests. The whole shutdown must take under 3 s."""

MAX_CONNECTIONS = 256
MAX_WEBSOCKET_BYTES = 1024
"""The client sends almost nothing on a WebSocket."""


class _StoppableServer(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, stop: asyncio.Event) -> None:
        super().__init__(config)
        self._stop = stop

    @contextmanager
    def capture_signals(self) -> Generator[None]:
        """The caller handles signals."""
        yield

    async def main_loop(self) -> None:
        """Uvicorn's own loop wakes ten times a second, which costs as much CPU as an idle camera."""
        await self._stop.wait()


async def serve(
    services: WebServices,
    create_sample: SampleFactory,
    stop: asyncio.Event,
    conversations: Conversations | None = None,
    sock: socket.socket | None = None,
) -> None:
    """Print the link, and serve until `stop` is set."""
    settings = services.app_context.settings
    with sock or open_listener(settings) as listener:
        pem = _prepare_certificate(settings) if settings.server.lan else None
        config = uvicorn.Config(
            create_app(services, create_sample, conversations, stop),
            ssl_certfile=pem,
            log_config=None,
            log_level="error",
            access_log=False,  # the link holds the token
            server_header=False,
            date_header=False,
            proxy_headers=False,
            limit_concurrency=MAX_CONNECTIONS,
            ws_max_size=MAX_WEBSOCKET_BYTES,
            ws_per_message_deflate=False,  # video does not compress
            timeout_graceful_shutdown=SHUTDOWN_GRACE_S,
        )
        scheme, addresses = ("https", list_lan_addresses()) if pem else ("http", [])
        print_links(scheme, addresses, listener.getsockname()[1], load_access_token(settings))
        await _StoppableServer(config, stop).serve([listener])


def _prepare_certificate(settings: Settings) -> Path:
    """Return the certificate's path, and print its fingerprint. The import would delay a start without `--lan`."""
    from argus_live.web.certificate import compute_fingerprint, ensure_certificate

    pem = ensure_certificate(settings.data, list_host_names(settings.server))
    print(f"Browsers will warn about Argus's certificate. Accept it if its SHA-256 is {compute_fingerprint(pem)}")
    return pem


def print_links(scheme: str, addresses: Sequence[str], port: int, token: str) -> None:
    """Print a link for loopback and for each of `addresses`, the first of those also as a QR code."""
    local_link, *lan_links = (
        f"{scheme}://{host}:{port}/?token={quote(token, safe='')}" for host in ("127.0.0.1", *addresses)
    )
    print(f"Argus is running. Open {local_link}")
    for link in lan_links:
        print(f"On another device: {link}")
    if lan_links:
        segno.make(lan_links[0], error="L").terminal(compact=True)
    sys.stdout.flush()
