"""A real Argus on a free loopback port: in this process, where a test can reach its parts, or as `argus run`.

from tests.server import server  # noqa: F401

def test_health(server):
    assert server.api.get("/api/health").json()["status"] == "ok"
"""

import asyncio
import os
import queue
import re
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import parse_qs, quote, urlsplit

import httpx
import pytest

from argus_live.app.sample import SampleContainer
from argus_live.web.addresses import open_listener
from argus_live.web.server import serve
from argus_live.web.tokens import load_access_token
from tests.command import ARGUS
from tests.polling import wait_until

STARTUP_TIMEOUT_S = 120


@dataclass
class Server:
    url: str
    token: str
    container: object = None
    process: subprocess.Popen | None = None
    output: list[str] = field(default_factory=list)
    """Each line that `argus run` has printed."""

    def __post_init__(self):
        self.anonymous = self.create_client()
        self.api = self.create_client(headers={"authorization": f"Bearer {self.token}"})
        self.owner = self.create_client()
        """Signed in as the dashboard is, with its cookie."""

    @property
    def link(self):
        return f"{self.url}/?token={quote(self.token)}"

    def create_client(self, **options):
        return httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=False, **options)

    def __enter__(self):
        self.owner.get(self.link)
        return self

    def __exit__(self, *_):
        for client in (self.anonymous, self.api, self.owner):
            client.close()


@contextmanager
def serve_in_thread(container, port=0):
    """Serve from a thread, with watches running."""
    settings = container.app_context.settings
    listener = open_listener(settings.model_copy(update={"server": settings.server.model_copy(update={"port": port})}))
    scheme = "https" if settings.server.lan else "http"
    url, token = f"{scheme}://127.0.0.1:{listener.getsockname()[1]}", load_access_token(settings)
    stop, started = asyncio.Event(), queue.Queue()

    async def run():
        started.put(asyncio.get_running_loop())
        await serve(container, SampleContainer, stop, sock=listener)

    container.start_monitoring()
    thread = threading.Thread(target=asyncio.run, args=[run()], daemon=True)
    thread.start()
    loop = started.get()
    try:
        with Server(url, token, container) as running:
            yield running
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join(30)
        container.stop_monitoring()
        assert not thread.is_alive(), "the server did not stop"


@pytest.fixture
def server(container):
    with serve_in_thread(container) as running:
        yield running
    container.stop()


@contextmanager
def start_argus_process(*arguments, prefix=(), **variables):
    """Start `argus` with these arguments and environment variables, and yield once it has printed its link."""
    command = [*prefix, *ARGUS, *map(str, arguments), "--port", "0"]
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", env=os.environ | variables
    )
    output = []
    reader = threading.Thread(target=lambda: output.extend(process.stdout), daemon=True)
    reader.start()

    def find_link():
        match = re.search(r"Open (http\S+)", "".join(output))
        assert match or reader.is_alive(), "".join(output)
        return match

    try:
        parts = urlsplit(wait_until(find_link, STARTUP_TIMEOUT_S)[1])
        token = parse_qs(parts.query)["token"][0]
        with Server(f"{parts.scheme}://{parts.netloc}", token, None, process, output) as running:
            yield running
    finally:
        process.terminate()
        try:
            process.wait(15)
        finally:
            process.kill()
            reader.join(5)
            process.stdout.close()
