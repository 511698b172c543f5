"""Webcams on Linux, macOS and Windows. Their frames arrive raw or as MJPEG, and are encoded once."""

import errno
import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from time import sleep

import av
from av.container import InputContainer

from memory.errors import ArgusError
from processors.media.camera_url import Webcam
from processors.media.demux import AvPacket, decode_frames
from processors.media.encoder import Encoder
from processors.media.packets import Packet
from processors.media.webcam_devices import get_input_format, resolve_device

HD_MODE = {"video_size": "1280x720", "framerate": "30"}
MODES: tuple[dict[str, str], ...] = (HD_MODE, {"framerate": "30"}, {})
"""Tried in order: macOS and Windows reject a mode that the webcam lacks, and the default is too small to see keys."""

V4L2_MODES = (HD_MODE | {"input_format": "mjpeg"}, *MODES)
"""V4L2 prefers raw frames and lowers the rate without an error. Over USB 2, raw 720p is limited to 10 fps."""

MIN_FRAME_INTERVAL_S = 0.055
"""Frames closer than this are dropped, which halves 30 fps and keeps all of 15 fps."""


def read_webcam(webcam: Webcam, platform: str = sys.platform) -> Iterator[Packet]:
    """Yield H.264 packets on the device's clock. Always ends with `ArgusError`."""
    encoder, previous_time = Encoder(), -math.inf
    input_format, device = get_input_format(platform), resolve_device(webcam, platform)
    try:
        with _open_device(input_format, device) as container:
            # An AVFoundation index can have passed to a screen between listing and opening.
            if input_format == "avfoundation" and resolve_device(webcam, platform) != device:
                raise ArgusError(f"The {webcam.location} was renumbered while it was opened. Check its cable.")
            for frame, time in decode_frames(container.streams.video[0], _demux_blocking(container)):
                if not 0 <= time - previous_time < MIN_FRAME_INTERVAL_S:
                    previous_time = time
                    yield encoder.encode(frame, time)
    except av.FFmpegError as error:
        raise _translate_error(webcam, error) from None
    raise ArgusError(f"The {webcam.location} stopped. Check its cable.")


def _open_device(input_format: str, device: str) -> InputContainer:
    *preferred_modes, default_mode = V4L2_MODES if input_format == "v4l2" else MODES
    for mode in preferred_modes:
        with suppress(av.FFmpegError):
            return av.open(device, "r", format=input_format, container_options=mode)
    return av.open(device, "r", format=input_format, container_options=default_mode)


def _demux_blocking(container: InputContainer) -> Iterator[AvPacket]:
    """AVFoundation returns EAGAIN instead of blocking until the next frame."""
    while True:
        try:
            yield from container.demux(container.streams.video[0])
            return
        except BlockingIOError:
            sleep(MIN_FRAME_INTERVAL_S / 4)


def _translate_error(webcam: Webcam, error: av.FFmpegError) -> ArgusError:
    description = {
        errno.EBUSY: "is busy. Close the program that is using it",
        errno.ENOENT: "was not found. Plug it in, or try another number",
        errno.EACCES: "may not be opened. Add your user to the video group",
    }.get(
        error.errno or 0,
        f"cannot be read ({error.strerror}). Close what else uses it, and allow the terminal camera access",
    )
    return ArgusError(f"The {webcam.location} {description}.")
