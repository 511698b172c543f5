"""A camera's stream specification, from the settings or the command line."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from argus_live.settings.cameras import CameraSettings
from memory.errors import ArgusError
from memory.names import normalize_name
from processors.media.camera_url import Address, NetworkCamera, Webcam, parse_address
from processors.media.file_source import probe

if TYPE_CHECKING:
    from processors.media.webrtc_source import BrowserCamera

MAX_NAME_CHARS = 64


@dataclass(frozen=True, slots=True)
class CameraSpec:
    stream: "Address | BrowserCamera"
    substream: NetworkCamera | None = None
    """If set, this is analyzed and displayed, and `stream` is only recorded."""
    paused: bool = False

    @property
    def browser(self) -> bool:
        return not isinstance(self.stream, Address)

    @property
    def location(self) -> str:
        """Without credentials."""
        return str(self.stream) if isinstance(self.stream, Path) else self.stream.location

    @property
    def default_name(self) -> str:
        if isinstance(self.stream, Webcam):
            return "webcam" if self.stream.device == "0" else f"webcam-{Path(self.stream.device).name}"[:MAX_NAME_CHARS]
        if isinstance(self.stream, NetworkCamera):
            return self.stream.host[:MAX_NAME_CHARS]
        return self.stream.stem[:MAX_NAME_CHARS].strip() if isinstance(self.stream, Path) else "browser"


def parse_camera_spec(spec: str) -> tuple[str | None, CameraSpec]:
    """Parse `[NAME=]ADDRESS` into the optional name and the specification."""
    match = re.fullmatch(r"([^=/\\:]+)=(.+)", spec)
    with suppress(OSError):
        match = None if Path(spec).is_file() else match
    return match and match[1], CameraSpec(_validate_if_file(parse_address(match[2] if match else spec)))


def build_camera_spec(settings: CameraSettings) -> CameraSpec:
    login = settings.username, settings.password.get_secret_value() if settings.password else None
    stream = _validate_if_file(parse_address(settings.source.get_secret_value(), *login))
    if not settings.substream:
        return CameraSpec(stream, paused=settings.paused)
    substream = parse_address(settings.substream.get_secret_value(), *login)
    if not (isinstance(stream, NetworkCamera) and isinstance(substream, NetworkCamera)):
        raise ArgusError("Only a network camera has a substream. Give two URLs, or remove the substream.")
    return CameraSpec(stream, substream, settings.paused)


def validate_camera_name(name: str) -> str:
    """Return `name` normalized. It must be one short line that can be a URL path segment."""
    name = normalize_name(name)
    if not (0 < len(name) <= MAX_NAME_CHARS and name.isprintable() and "/" not in name):
        raise ArgusError(f"That cannot be a camera's name. Use up to {MAX_NAME_CHARS} characters, with no slash.")
    return name


def generate_name_variants(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name[: MAX_NAME_CHARS - 4]}-{number}" for number in count(2))


def _validate_if_file(address: Address) -> Address:
    """An unreadable file is rejected immediately. A camera is not, since it may come online later."""
    if isinstance(address, Path):
        probe(address)
    return address
