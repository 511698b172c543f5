"""`argus doctor --find-cameras` and `--onvif`."""

from collections.abc import Iterator

from pydantic import SecretStr

from argus_live.app.diagnostics import Check
from argus_live.cameras.assessment import assess_camera
from argus_live.settings.cameras import CameraSettings
from memory.errors import ArgusError
from processors.discovery.onvif_client import query_streams
from processors.discovery.ws_discovery import discover_devices
from processors.media.webcam_devices import list_webcams


def find_cameras() -> Iterator[Check]:
    """List the webcams, then probe the local network. No camera is switched on or sent a login."""
    for webcam in list_webcams():
        yield Check("ok", "webcam", f'{webcam.name}. Watch it with: argus run "{webcam.source}"')
    devices = discover_devices()
    for device in devices:
        yield Check("ok", "onvif", f"{device.name}. For its streams: argus doctor --onvif {device.address}")
    if not devices:
        yield Check("warn", "onvif", "No camera on the network answered. Switch on ONVIF in the camera's settings.")


def check_onvif_camera(address: str, username: str, password: str) -> Iterator[Check]:
    streams = query_streams(address, username, password)
    yield Check("ok", "source", _mask_password(streams.source, password))
    if streams.substream:
        yield Check("ok", "substream", _mask_password(streams.substream, password))
    settings = CameraSettings(
        source=SecretStr(streams.source),
        substream=SecretStr(streams.substream) if streams.substream else None,
        username=username,
        password=SecretStr(password),
    )
    try:
        assessment = assess_camera(settings)
    except ArgusError as error:
        yield Check("fail", "picture", str(error))
        return
    yield Check(
        "warn" if assessment.warnings else "ok", "picture", " ".join([assessment.summary, *assessment.warnings])
    )


def _mask_password(url: str, password: str) -> str:
    """Some cameras take the password as a parameter in the path."""
    return url.replace(f"={password}", "=PASSWORD") if password else url
