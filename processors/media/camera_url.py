"""Parsing a camera address: a webcam, a URL with or without a login, or a file."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from memory.errors import ArgusError

SCHEMES = ("rtsp", "rtsps", "http", "https")

WEBCAM = re.compile(r"[0-9]{1,3}|/dev/(video[0-9]+|v4l/[\w/.:-]+)|webcam:.+")
"""A number, a Linux device, or `webcam:` and the name that the operating system gives it."""

HOST_THEN_PATH = re.compile(r"(localhost|[\w-]+(\.[\w-]+)+|\[[0-9a-fA-F:]+\])(:[0-9]+)?[/?]|[\w-]+[/?]")
"""The start of an address that has no login, so that an `@` later in it belongs to the path."""

ENCODED = re.compile(r"([^@#/?%:]|%[0-9a-fA-F]{2})*")


@dataclass(slots=True, unsafe_hash=True)
class Webcam:
    device: str
    resolved_name: str | None = field(default=None, compare=False)
    """The camera that `device` selected at the first connection. Unplugging a camera renumbers the others."""

    @property
    def location(self) -> str:
        return f"webcam {self.device}"


@dataclass(frozen=True, slots=True)
class NetworkCamera:
    scheme: str
    host: str
    location: str
    """Scheme, host and port alone: many cameras take a password in the path or the query."""
    urls: tuple[str, ...] = field(repr=False)
    """With the login encoded. There are two when the password could be read as either encoded or raw."""


Address = Webcam | NetworkCamera | Path


def parse_address(text: str, username: str | None = None, password: str | None = None) -> Address:
    """`username` and `password` override a login in the URL, which may be raw or percent-encoded."""
    text = text.strip()
    if WEBCAM.fullmatch(text):
        return Webcam(text.removeprefix("webcam:"))
    if "://" in text:
        return _parse_network_camera(text, username, password)
    if not text or "\0" in text or re.match(r"(?i)(rtsps?|https?)\W|[^/\\]+:[^/\\].*@", text):
        raise _create_address_error()
    return Path(text).expanduser().absolute()


def _parse_network_camera(text: str, username: str | None, password: str | None) -> NetworkCamera:
    scheme, rest = text.split("://", 1)
    scheme, login = scheme.lower(), ""
    if not HOST_THEN_PATH.match(rest):
        login, _, rest = rest.rpartition("@")
    try:
        parts = urlsplit(f"//{rest}")
        host, _ = parts.hostname, parts.port
    except ValueError:
        raise _create_address_error() from None
    if scheme not in SCHEMES or not host or re.search(r"[\x00-\x1f]", rest) or " " in host:
        raise _create_address_error()
    user, _, secret = login.partition(":")
    user = unquote(user) if username is None else username
    password_candidates = [unquote(secret), secret] if ENCODED.fullmatch(secret) else [secret]
    logins = [
        f"{quote(user, safe='')}:{quote(candidate, safe='')}@" if user or candidate else ""
        for candidate in dict.fromkeys(password_candidates if password is None else [password])
    ]
    urls = tuple(f"{scheme}://{login}{rest.replace(' ', '%20')}" for login in logins)
    return NetworkCamera(scheme, host, f"{scheme}://{parts.netloc}", urls)


def _create_address_error() -> ArgusError:
    return ArgusError(
        "That is not a camera address. Give a webcam number, a file, or a URL such as rtsp://user:password@host/path."
    )
