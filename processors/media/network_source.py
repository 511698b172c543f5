"""RTSP and HTTP cameras. FFmpeg's error text contains the URL with its password, so it is never propagated."""

import errno
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import dropwhile

import av
from av.container import InputContainer

from memory.errors import ArgusError
from processors.media.authentication import find_unsupported_digest
from processors.media.camera_url import NetworkCamera
from processors.media.demux import copy_packets, decode_frames
from processors.media.encoder import Encoder
from processors.media.mp4 import RECORDABLE_CODECS
from processors.media.packets import Packet
from processors.media.resolution import track_resolution

READ_TIMEOUT_S = 6.0
"""A camera that sends no frame for this long is offline, even if it keeps the connection alive."""

OPEN_TIMEOUT_S = 8.0
"""The timeout for connecting and logging in, and again for the first frame."""

OPTIONS = {
    # The socket timeout, since PyAV's does not apply while the socket is closing.
    "timeout": str(round(READ_TIMEOUT_S * 1_000_000)),
    "fpsprobesize": "0",
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "http_proxy": "",
    # No playlists and no files: a camera is one stream at the address that the user gave.
    "format_whitelist": "rtsp,mpjpeg,mjpeg,mpegts,flv,live_flv,mov,matroska,h264,hevc,asf,avi",
    "protocol_whitelist": "http,https,tcp,tls,rtp",
}
UDP_OPTIONS = {"rtsp_transport": "udp", "protocol_whitelist": "tcp,udp,rtp"}


class AuthenticationError(ArgusError):
    """Must be retried slowly, since cameras lock an account after a few failures."""


def shorten_gil_switch_interval() -> None:
    """PyAV's timeout callback acquires the GIL about 70 times per frame, and by default would wait 5 ms each time."""
    sys.setswitchinterval(0.0005)


def read_camera(camera: NetworkCamera) -> Iterator[Packet]:
    """Yield one connection's packets from its first keyframe, with the camera's timestamps.

    Always ends with `ArgusError`.
    """
    with suppress(av.FFmpegError), _open_camera(camera) as container:
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise ArgusError(f"{camera.location} sends no video that Argus can decode. Set it to H.264.")
        packets = _read_packets(container)
        yield from _pace_packets(packets) if container.duration else packets
    raise ArgusError(f"{camera.location} stopped sending video. Check the camera and its network.")


def _open_camera(camera: NetworkCamera) -> InputContainer:
    for url in camera.urls:
        start_time = time.monotonic()
        try:
            return _open_url(url)
        except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
            continue
        except av.FFmpegError as error:
            raise _translate_error(camera, error, time.monotonic() - start_time) from None
    if algorithm := find_unsupported_digest(camera):
        raise AuthenticationError(
            f"{camera.location} asks for a {algorithm} login, which Argus cannot give. "
            "In the camera's security settings, set the digest algorithm to MD5."
        )
    raise AuthenticationError(f"{camera.location} refused the login. Check the user name and password.")


def _open_url(url: str) -> InputContainer:
    """RTSP uses TCP, which loses no packets, unless the camera supports only UDP."""
    open_container = partial(av.open, url, "r", timeout=(OPEN_TIMEOUT_S, READ_TIMEOUT_S), metadata_errors="replace")
    start_time = time.monotonic()
    try:
        return open_container(container_options=OPTIONS)
    except av.FFmpegError as error:
        # A camera either rejects SETUP with status 461, or answers with a transport that was not requested.
        is_transport_error = error.errno == errno.EPROTONOSUPPORT or isinstance(error, av.InvalidDataError)
        if not (url.startswith("rtsp:") and is_transport_error and time.monotonic() - start_time < READ_TIMEOUT_S):
            raise
    return open_container(container_options=OPTIONS | UDP_OPTIONS)


def _read_packets(container: InputContainer) -> Iterator[Packet]:
    stream = container.streams.video[0]
    demuxed = dropwhile(lambda packet: not packet.is_keyframe, container.demux(stream))
    if stream.codec_context.name not in RECORDABLE_CODECS:
        encoder = Encoder(sample_aspect_ratio=stream.sample_aspect_ratio)
        return (encoder.encode(frame, timestamp) for frame, timestamp in decode_frames(stream, demuxed))
    packets = track_resolution(copy_packets(stream, demuxed))
    if "jpeg" in container.format.name:
        # These formats have no timestamps, and FFmpeg assumes 25 fps.
        return (Packet(packet.data, now := time.monotonic(), now, True, packet.format) for packet in packets)
    return packets


def _pace_packets(packets: Iterator[Packet]) -> Iterator[Packet]:
    """Limit playback to real time, for a URL that serves a file."""
    offset = None
    for packet in packets:
        offset = time.monotonic() - packet.decode_time if offset is None else offset
        time.sleep(min(max(offset + packet.decode_time - time.monotonic(), 0), READ_TIMEOUT_S))
        yield packet


def _translate_error(camera: NetworkCamera, error: av.FFmpegError, elapsed: float) -> ArgusError:
    if isinstance(error, av.HTTPNotFoundError | av.HTTPBadRequestError):
        description = "has no stream at that path. Check the rest of the address in the camera's manual"
    elif error.errno == errno.ECONNREFUSED:
        description = "refused the connection. Check the address and port, and that the camera is on"
    elif elapsed >= READ_TIMEOUT_S:  # FFmpeg reports RTSP's time-out as bad data.
        description = "does not answer. Check the camera and its network"
    elif error.errno == errno.EINVAL or isinstance(error, av.InvalidDataError):
        description = (
            "does not send a video stream. Use the camera's RTSP or MJPEG address, not its web page or a playlist"
        )
    elif error.errno == errno.EIO:
        description = "was not found, or hung up. Check the host name, and that the camera takes another connection"
    else:
        description = f"cannot be reached or sent no video ({error.strerror}). Check the address and the network"
    return ArgusError(f"{camera.location} {description}.")
