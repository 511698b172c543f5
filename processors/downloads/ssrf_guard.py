"""Limits on the addresses and the size of a download."""

import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies

from memory.errors import ArgusError

TIMEOUT_S = 30
"""The connect and read timeout."""

_PORTS = {"http": 80, "https": 443}
_active_guard = ContextVar["SsrfGuard | None"]("ssrf_guard", default=None)


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def redact_url(url: str) -> str:
    """Return `url` without its login and query, either of which may hold a secret."""
    return url.partition("://")[2].rpartition("@")[2].partition("?")[0].partition("#")[0][:200]


@dataclass(frozen=True)
class SsrfGuard:
    """A page, playlist or redirect is untrusted input. It may lead to the server that the owner named, or to the
    public web, but never to a local file or to another machine or port on the owner's network."""

    origin: str
    """The URL that the owner gave."""
    max_bytes: int
    progress: Callable[[int, int], object]
    """Called with the downloaded bytes and the total, which is 0 if unknown."""

    @contextmanager
    def enforce(self) -> Iterator[None]:
        """Check each connection that this thread makes, since a name can resolve to one address and then another."""
        _install_audit_hook()
        token = _active_guard.set(self)
        try:
            yield
        finally:
            _active_guard.reset(token)

    def check_address(self, url: str) -> None:
        """Call before each request: behind a proxy, the socket address does not reveal the destination."""
        server = _parse_endpoint(url)
        if server != _parse_endpoint(self.origin):
            if not (addresses := _resolve_host(*server)):
                raise ArgusError(f"Could not find {server[0]}. Check the connection.")
            if not all(ip_address(address).is_global for address, _ in addresses):
                raise self._create_private_address_error(redact_url(url))

    def check_connection(self, address: str, port: int) -> None:
        if (address, port) not in self._allowed_endpoints and not ip_address(address).is_global:
            raise self._create_private_address_error(address)

    def check_size(self, done: int, total: int) -> None:
        if max(done, total) > self.max_bytes:
            raise create_size_error(redact_url(self.origin), self.max_bytes)
        self.progress(done, total)

    @cached_property
    def _allowed_endpoints(self) -> set[tuple[str, int]]:
        """The addresses of `origin` and of the proxies, resolved once."""
        servers = []
        for url in (self.origin, *(proxy for scheme, proxy in getproxies().items() if scheme != "no")):
            with suppress(ArgusError):
                servers.append(_parse_endpoint(url if "://" in url else f"http://{url}"))
        return {address for server in servers for address in _resolve_host(*server)}

    def _create_private_address_error(self, target: str) -> ArgusError:
        return ArgusError(
            f"{redact_url(self.origin)} leads to {target}, a private address, which is not followed. "
            "If you trust it, add that address itself."
        )


def create_size_error(name: str, max_bytes: int) -> ArgusError:
    return ArgusError(
        f"{name} is larger than {max_bytes / 1e9:g} GB. Raise library.max_gb, or index it from a directory."
    )


@cache
def _install_audit_hook() -> None:
    """The `socket.connect` audit event sees the resolved address, whichever library connects."""

    def check_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect" and (guard := _active_guard.get()) and isinstance(arguments[1], tuple):
            guard.check_connection(*arguments[1][:2])

    sys.addaudithook(check_audit_event)


def _resolve_host(host: str, port: int) -> set[tuple[str, int]]:
    try:
        return {(str(address_info[4][0]), port) for address_info in socket.getaddrinfo(host, port)}
    except (OSError, UnicodeError):
        return set()


def _parse_endpoint(url: str) -> tuple[str, int]:
    try:
        parts = urlsplit(url)
        if parts.hostname and parts.scheme in _PORTS:
            return parts.hostname, parts.port or _PORTS[parts.scheme]
    except ValueError:
        pass
    raise ArgusError("Only http and https addresses are fetched. Check the address, or the playlist that holds it.")
