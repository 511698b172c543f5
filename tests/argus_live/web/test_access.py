"""Authentication, authorization and request-triggered connections. Every address here is the test's own listener."""

import re
import socket
import stat

import pytest
from fastapi.routing import iter_route_contexts
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from argus_live.app.container import Container
from argus_live.app.sample import SampleContainer
from argus_live.core.context import AppContext
from argus_live.settings import Settings
from argus_live.web.app import create_app
from argus_live.web.dependencies import OWNER_ONLY
from argus_live.web.middleware import RateLimiter
from argus_live.web.tokens import Credentials, load_access_token
from tests.clips import write_numbered_clip
from tests.server import serve_in_thread

PUBLIC_PATHS = {"/", "/static"}
FOREIGN_ORIGIN = "http://other.invalid"


@pytest.fixture
def routes(container):
    """The method and a path of every route, with its dependencies. A WebSocket's method is None."""
    found = [
        (method, re.sub(r"{\w+}", "1", route.path), getattr(route, "dependencies", []))
        for route in iter_route_contexts(create_app(container, SampleContainer).routes)
        if route.path not in PUBLIC_PATHS
        for method in route.methods or [None]
    ]
    assert {("POST", "/api/webrtc"), ("GET", "/openapi.json"), (None, "/api/live")} <= {item[:2] for item in found}
    return found


@pytest.fixture
def canary():
    """An address of the test's own. Nothing may connect to it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def get_status_code(server, method, path, headers):
    if method:
        return server.anonymous.request(method, path, params={"source": "hall"}, headers=headers).status_code
    address, port = server.url.removeprefix("http://").split(":")
    host = headers.get("host", f"{address}:{port}")
    others = {name: value for name, value in headers.items() if name != "host"}
    with socket.create_connection((address, int(port))) as sock, pytest.raises(InvalidStatus) as rejection:
        connect(f"ws://{host}{path}?source=hall", sock=sock, additional_headers=others)
    return rejection.value.response.status_code


@pytest.mark.slow
def test_no_route_answers_without_the_token(server, hall, routes):
    credentials = Credentials(server.token)
    invalid_headers = [
        {},
        {"authorization": "Bearer wrong"},
        {"authorization": "Bearer"},
        {"authorization": f"Basic {server.token}"},
        {"authorization": f"Bearer {credentials.cookie}"},
        {"cookie": f"{credentials.cookie_name}={credentials.tool_token}"},
    ]
    assert {
        get_status_code(server, method, path, headers) for method, path, _ in routes for headers in invalid_headers
    } == {401}


@pytest.mark.parametrize(
    "foreign",
    [
        {"host": "other.invalid"},
        {"host": "127.0.0.1.other.invalid"},
        {"origin": FOREIGN_ORIGIN},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_every_route_rejects_a_foreign_host_or_origin_even_with_the_cookie(server, routes, foreign):
    credentials = Credentials(server.token)
    headers = {"cookie": f"{credentials.cookie_name}={credentials.cookie}", **foreign}
    assert {get_status_code(server, method, path, headers) for method, path, _ in routes} == {403}


def test_listed_host_is_accepted():
    with serve_in_thread(Container(AppContext(Settings(server={"hosts": ["Argus.home.arpa"]})))) as server:
        assert server.api.get("/api/health", headers={"host": "argus.home.arpa"}).status_code == 200


def test_unauthenticated_paths_return_no_data(server, hall):
    locked = server.anonymous.get("/?token=wrong")
    assert (locked.status_code, "set-cookie" in locked.headers) == (401, False)
    assert "This Argus is private" in locked.text
    for path in ("/static/%2e%2e/tokens.py", "/static/..%2f..%2fapi.py", "/static/%2e%2e/api/events"):
        assert server.anonymous.get(path).status_code == 404


def test_link_gives_a_cookie_that_scripts_cannot_read_and_that_is_not_the_token(server):
    reply = server.anonymous.get(server.link)
    assert (reply.status_code, reply.headers["location"]) == (303, "/")
    assert "HttpOnly" in reply.headers["set-cookie"]
    assert server.token not in reply.headers["set-cookie"]
    assert "default-src 'none'" in server.anonymous.get("/").headers["content-security-policy"]
    assert server.anonymous.get("/api/events").json() == []


def test_token_is_generated_once_with_owner_only_permissions(app_context):
    assert load_access_token(app_context.settings) == load_access_token(app_context.settings)
    assert len(load_access_token(app_context.settings)) >= 32
    assert stat.S_IMODE((app_context.settings.data / "token").stat().st_mode) == 0o600
    assert load_access_token(Settings(token="fixed")) == "fixed"


def test_bearer_token_can_ask_but_cannot_obtain_an_owner_session(server):
    token = server.owner.get("/api/settings/overview").json()["tool_token"]
    with server.create_client(headers={"authorization": f"Bearer {token}"}) as tool:
        assert tool.post("/api/ask", json={"question": "what do you see?"}).status_code == 200
        assert tool.get(f"/?token={token}").status_code == 401
        assert tool.get("/api/settings").status_code == 403


def test_bearer_token_is_rejected_by_owner_only_routes(server, routes):
    owner_routes = {(method, path) for method, path, dependencies in routes if OWNER_ONLY in dependencies}
    unguarded_paths = {"ask", "webrtc", "teach", "teach/box", "objects/1/teach", "objects/1/correct"}
    unguarded_paths |= {
        "names/rename",
        "names/alias",
        "watches",
        "watches/1",
        "watches/preview",
        "alerts/read",
        "states",
    }
    mutating_routes = {(method, path) for method, path, _ in routes if method not in ("GET", "HEAD", None)}
    assert {path.removeprefix("/api/") for _, path in mutating_routes - owner_routes} == unguarded_paths
    assert {server.api.request(method, path, json={}).status_code for method, path in owner_routes} == {403}


def test_naming_a_file_or_an_address_as_a_source_reads_nothing(server, hall, canary, tmp_path):
    clip = write_numbered_clip(tmp_path / "private.mp4", 5)
    names = [str(clip), f"file://{clip}", f"../{clip.name}", f"http://{canary}/a.mp4", f"rtsp://{canary}/a"]
    for name in names:
        query = {"source": name, "time": "now", "start": "1 minute ago", "end": "now"}
        replies = [
            server.api.get(f"/api/{path}", params=query) for path in ("frame", "clip", "video", "tree", "transcript")
        ]
        replies.append(server.api.post("/api/teach/box", json={"name": "x", "source": name, "box": [0, 0, 1, 1]}))
        assert {reply.status_code for reply in replies} == {404}
        assert server.api.post("/api/teach", data={"name": "x", "photos": name}).status_code == 422
        for path in ("cameras", "cameras/test", "videos/import"):
            assert server.api.post(f"/api/{path}", json={"name": "x", "source": name, "url": name}).status_code == 403


def test_owner_cannot_use_a_local_file_or_device_as_a_source(server, canary, tmp_path):
    clip = write_numbered_clip(tmp_path / "private.mp4", 5)
    for name in (str(clip), f"file://{clip}", f"concat:{clip}", "0"):
        for camera in ({"source": name}, {"source": f"rtsp://{canary}/a", "substream": name}):
            assert server.owner.post("/api/cameras/test", json=camera).status_code == 400
            assert server.owner.post("/api/cameras", json={"name": "x", **camera}).status_code == 400
        assert server.owner.post("/api/videos/import", json={"url": name}).status_code == 422
    for change in (
        {"cameras": {"x": {"source": str(clip)}}},
        {"Cameras": {"x": {"source": str(clip)}}},
        {"detect": {"model": str(clip)}},
        {"voice": {"Whisper_Model": str(tmp_path)}},
        {"server": {"lan": True}},
    ):
        assert server.owner.patch("/api/settings", json=change).status_code == 400
    assert server.api.get("/api/sources").json() == []


def test_secrets_are_write_only(server, tmp_path):
    secrets = {
        "llm": {"api_key": "hunter2"},
        "voice": {"deepgram": {"api_key": "hunter2"}},
        "mqtt": {"password": "hunter2"},
    }
    replies = [
        server.owner.patch("/api/settings", json=secrets),
        server.owner.patch("/api/settings", json={"webhook": {"url": "hunter2"}}),
        server.owner.patch("/api/settings", json={"llm": "hunter2"}),
        server.owner.post("/api/cameras/test", json={"password": "hunter2"}),
        server.owner.get("/api/settings"),
        server.owner.get("/api/settings/overview"),
    ]
    assert [reply.status_code for reply in replies] == [204, 400, 422, 422, 200, 200]
    assert not [reply.text for reply in replies if "hunter2" in reply.text]
    assert server.container.app_context.settings.llm.api_key.get_secret_value() == "hunter2"
    assert stat.S_IMODE((tmp_path / "argus.toml").stat().st_mode) == 0o600


def test_rate_limit_allows_a_burst_and_then_the_steady_rate():
    limiter = RateLimiter(per_second=2)
    assert [limiter.try_acquire("a", 0) for _ in range(21)] == [True] * 20 + [False]
    assert limiter.try_acquire("b", 0)
    assert [limiter.try_acquire("a", 1) for _ in range(3)] == [True, True, False]


def test_exceeding_the_rate_limit_returns_429():
    with serve_in_thread(Container(AppContext(Settings(server={"requests_per_second": 1})))) as server:
        replies = [server.anonymous.get("/api/health") for _ in range(60)]
    assert {reply.status_code for reply in replies} == {401, 429}
    assert next(reply for reply in replies if reply.status_code == 429).headers["retry-after"] == "1"
