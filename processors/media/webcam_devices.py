"""Listing this machine's webcams, and resolving a number or a name to FFmpeg's device argument."""

import re
import sys
from contextlib import suppress
from dataclasses import dataclass

import av

from memory.errors import ArgusError
from processors.media.camera_url import Webcam

INPUT_FORMATS = {"darwin": "avfoundation", "win32": "dshow"}
SCREEN_NAME_PREFIX = "Capture screen"
"""AVFoundation lists screens as video devices, numbered after the cameras."""


@dataclass(frozen=True, slots=True)
class WebcamDevice:
    name: str
    source: str
    """The SOURCE text that selects it: by name, which survives renumbering, unless another webcam has that name."""
    identifier: str
    """A device path on Linux, an index on macOS and a DirectShow moniker on Windows."""


def get_input_format(platform: str) -> str:
    return INPUT_FORMATS.get(platform, "v4l2")


def list_webcams(platform: str = sys.platform) -> list[WebcamDevice]:
    """Return the cameras in index order. Screens are excluded, and no capture is started."""
    input_format, devices = get_input_format(platform), []
    with suppress(av.FFmpegError):
        devices = av.enumerate_input_devices(input_format)
    if input_format == "v4l2":  # These come in directory order, and without media types.
        devices.sort(key=lambda device: (len(device.name), device.name))
    else:
        devices = [
            device
            for device in devices
            if "video" in device.media_types and not device.description.startswith(SCREEN_NAME_PREFIX)
        ]
    names, webcams = [device.description for device in devices], []
    for index, device in enumerate(devices):
        numeric_source = device.name if input_format == "v4l2" else str(index)
        source = f"webcam:{device.description}" if names.count(device.description) == 1 else numeric_source
        webcams.append(WebcamDevice(device.description, source, device.name))
    return webcams


def resolve_device(webcam: Webcam, platform: str = sys.platform) -> str:
    """Return FFmpeg's device argument, and set `webcam.resolved_name` so that a reconnect selects the same camera."""
    input_format = get_input_format(platform)
    if input_format == "v4l2" and re.match(r"[0-9]+$|/", webcam.device):
        return f"/dev/video{webcam.device}" if webcam.device.isdigit() else webcam.device
    devices = list_webcams(platform)
    device = _select_device(webcam, devices)
    webcam.resolved_name = device.name
    if input_format == "avfoundation":
        return f"{device.name if _is_selectable_by_name(device, devices) else device.identifier}:none"
    return f"video={device.identifier}" if input_format == "dshow" else device.identifier


def _select_device(webcam: Webcam, devices: list[WebcamDevice]) -> WebcamDevice:
    if webcam.device.isdecimal():
        candidates = devices[int(webcam.device) :][:1]
        if webcam.resolved_name:
            candidates = [device for device in candidates + devices if device.name == webcam.resolved_name]
    else:
        candidates = [device for device in devices if webcam.device in (device.name, device.identifier)]
        candidates += [device for device in devices if device.name.casefold().startswith(webcam.device.casefold())]
    if not candidates:
        raise ArgusError(f"The {webcam.location} was not found. Plug it in, or try another number.")
    return candidates[0]


def _is_selectable_by_name(device: WebcamDevice, devices: list[WebcamDevice]) -> bool:
    """FFmpeg parses leading digits as an index, splits at a colon, and takes the first name that has the prefix."""
    first_match = next(webcam_device for webcam_device in devices if webcam_device.name.startswith(device.name))
    return first_match is device and not re.match(r"\s*[+-]?[0-9]|none|default|.*:", device.name)
