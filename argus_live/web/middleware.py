"""Access control for every request: Host, Origin, rate limit, then the token. Paths require the token by default."""

import time
from dataclasses import dataclass, field

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from argus_live.settings.server import ServerSettings
from argus_live.web.addresses import list_host_names
from argus_live.web.tokens import Credentials, matches_secret
from processors.token_bucket import TokenBucket

BURST_S = 10
"""The burst size, in seconds of the steady rate. It allows several pages of thumbnails."""

MAX_TRACKED_ADDRESSES = 1024

HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; media-src 'self' blob:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",  # Erased data must not persist in a browser's cache.
}


@dataclass
class RateLimiter:
    """A token bucket for each address."""

    per_second: float
    _buckets: dict[str, TokenBucket] = field(default_factory=dict)

    def try_acquire(self, address: str, now: float) -> bool:
        bucket = self._buckets.pop(address, None) or TokenBucket(self.per_second * BURST_S, self.per_second)
        self._buckets[address] = bucket
        if len(self._buckets) > MAX_TRACKED_ADDRESSES:
            del self._buckets[next(iter(self._buckets))]
        return bucket.try_acquire(now)


class AccessControlMiddleware:
    def __init__(self, app: ASGIApp, credentials: Credentials, settings: ServerSettings) -> None:
        self._app = app
        self._credentials = credentials
        self._hosts = list_host_names(settings)
        self._rate_limiter = RateLimiter(settings.requests_per_second)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        request = HTTPConnection(scope)
        request.state.owner = matches_secret(
            request.cookies.get(self._credentials.cookie_name, ""), self._credentials.cookie
        )
        await (self._check_request(request) or self._app)(scope, receive, send_with_headers)

    def _check_request(self, request: HTTPConnection) -> JSONResponse | None:
        host, path = request.headers.get("host", "").lower(), request.scope["path"]
        if host.partition(":")[0] not in self._hosts:
            return _build_error_response(
                403, "Argus does not answer to that host name. Add it to server.hosts if it is yours."
            )
        origin = request.headers.get("origin")
        is_cross_origin = origin is not None and origin.lower().partition("://")[2] != host
        is_embedded = path != "/" and request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if is_cross_origin or is_embedded:
            return _build_error_response(
                403, "Requests from other sites are refused. Open the link that Argus printed."
            )
        if not self._rate_limiter.try_acquire(request.client.host if request.client else "", time.monotonic()):
            return _build_error_response(
                429, "Too many requests. Wait a second, or raise server.requests_per_second.", retry_after="1"
            )
        if path == "/" or path.startswith("/static/") or request.state.owner or self._has_token(request):
            return None
        return _build_error_response(
            401, "The access token is missing or wrong. Open the link that Argus printed.", www_authenticate="Bearer"
        )

    def _has_token(self, request: HTTPConnection) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and (
            matches_secret(token, self._credentials.token) or matches_secret(token, self._credentials.tool_token)
        )


def _build_error_response(status: int, reason: str, **headers: str) -> JSONResponse:
    return JSONResponse({"detail": reason}, status, {name.replace("_", "-"): value for name, value in headers.items()})
