"""A browser's peer connection: its video track is a camera, and its audio track and data channel a conversation."""

import asyncio
import re
import secrets
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING

from aiortc import (
    RTCConfiguration,
    RTCDataChannel,
    RTCPeerConnection,
    RTCRtpReceiver,
    RTCSessionDescription,
)

from argus_live.cameras.spec import validate_camera_name
from memory.errors import ArgusError
from processors.media.aiortc_adapter import disable_audio_prefetch, enable_loopback_candidates
from processors.media.webrtc_source import BrowserCamera

if TYPE_CHECKING:
    from argus_live.cameras.supervisor import CameraSupervisor
    from argus_live.dialog.conversation import Conversations
    from argus_live.voice.context import VoiceContext
    from argus_live.voice.session import VoiceSession

MAX_PEERS = 16
MAX_OFFER_CHARS = 65_536

CONNECT_TIMEOUT_S = 15.0
"""A peer that has not connected within this timeout is closed."""

BITRATES = "x-google-start-bitrate=1500;x-google-min-bitrate=700;x-google-max-bitrate=2000"
"""In kbit/s. Chromium otherwise starts at a low bitrate and resolution, as for a wide-area link."""


class PeerRegistry:
    def __init__(
        self,
        get_cameras: Callable[[], "CameraSupervisor"],
        get_voice_context: Callable[[], "VoiceContext"],
        conversations: "Conversations",
        publish_notice: Callable[[str], None],
    ) -> None:
        """`get_cameras` and `get_voice_context` may block, and are called on a worker thread."""
        enable_loopback_candidates()
        self._get_cameras, self._get_voice_context = get_cameras, get_voice_context
        self._conversations, self._publish_notice = conversations, publish_notice
        self._peers: dict[_Peer, asyncio.Task[None]] = {}

    async def answer(self, sdp: str, conversation_id: str | None, camera_name: str | None = None) -> str:
        """Return the SDP answer to an offer of at most one video track, one audio track and a data channel."""
        kinds = list_media_kinds(sdp)
        if not kinds or len(kinds) != len(set(kinds)) or len(sdp) > MAX_OFFER_CHARS:
            raise _create_offer_error()
        camera_name = validate_camera_name(camera_name or "browser")
        if len(self._peers) >= MAX_PEERS:
            raise ArgusError(f"{MAX_PEERS} browsers are already connected. Close one, and try again.")
        peer = _Peer(self._get_cameras, self._publish_notice)
        self._peers[peer] = asyncio.create_task(peer.run())
        self._peers[peer].add_done_callback(lambda _: self._peers.pop(peer))
        try:
            if "audio" in kinds:
                peer.voice_session = await asyncio.to_thread(self._create_voice_session, conversation_id)
            return await peer.answer(sdp, camera_name, video="video" in kinds)
        except BaseException:
            peer.ended.set()
            raise

    async def close(self) -> None:
        for peer in self._peers:
            peer.ended.set()
        await asyncio.gather(*self._peers.values())

    def _create_voice_session(self, conversation_id: str | None) -> "VoiceSession":
        """The import is deferred so that the voice libraries use no memory until a session starts."""
        from argus_live.voice.session import VoiceSession

        return VoiceSession(self._get_voice_context(), self._conversations.get(conversation_id or secrets.token_hex(8)))


class _Peer:
    def __init__(self, get_cameras: Callable[[], "CameraSupervisor"], publish_notice: Callable[[str], None]) -> None:
        self.ended = asyncio.Event()
        self.voice_session: VoiceSession | None = None
        self._get_cameras, self._publish_notice = get_cameras, publish_notice
        self._connection = RTCPeerConnection(RTCConfiguration(iceServers=[]))
        self._connected = asyncio.Event()
        self._camera: BrowserCamera | None = None
        self._tasks: list[asyncio.Task[None]] = []
        self._connection.on("connectionstatechange", self._on_state)
        self._connection.on("datachannel", self._on_channel)

    async def answer(self, sdp: str, camera_name: str, *, video: bool) -> str:
        connection = self._connection
        if video:
            # H.264 is recorded unchanged, whereas VP8 must be transcoded.
            capabilities = RTCRtpReceiver.getCapabilities("video")
            assert capabilities
            codecs = sorted(capabilities.codecs, key=lambda codec: codec.name != "H264")
            connection.addTransceiver("video", "recvonly").setCodecPreferences(codecs)
        if self.voice_session:
            connection.addTrack(self.voice_session.speaker)
        try:
            await connection.setRemoteDescription(RTCSessionDescription(_strip_mdns_candidates(sdp), "offer"))
            for receiver in connection.getReceivers():
                if receiver.track and receiver.track.kind == "video":
                    self._camera = BrowserCamera(receiver)
                    self._start_task(self._run_camera(camera_name, self._camera))
                elif receiver.track and self.voice_session:
                    self._start_task(self.voice_session.listen(disable_audio_prefetch(receiver)))
            await connection.setLocalDescription(await connection.createAnswer())
        except Exception:
            # aiortc's SDP parser raises arbitrary exception types on malformed input.
            raise _create_offer_error() from None
        return re.sub(
            r"(?m)^(a=fmtp:\d+ [^\r\n]*profile-level-id[^\r\n]*)", rf"\1;{BITRATES}", connection.localDescription.sdp
        )

    async def run(self) -> None:
        """Wait until the peer disconnects, times out or is ended, then release its resources."""
        connect_timer = asyncio.get_running_loop().call_later(CONNECT_TIMEOUT_S, self._end_if_unconnected)
        await self.ended.wait()
        connect_timer.cancel()
        self._connected.set()
        if self._camera:
            self._camera.end()
        await self._connection.close()
        if self.voice_session:
            await self.voice_session.close()
        await asyncio.gather(*self._tasks)

    async def _run_camera(self, name: str, camera: BrowserCamera) -> None:
        await self._connected.wait()
        if not self.ended.is_set():
            try:
                cameras = await asyncio.to_thread(self._get_cameras)
                await cameras.add_browser_camera(name, camera)
            except ArgusError as error:
                self._publish_notice(str(error))

    def _start_task(self, coroutine: Coroutine[object, object, None]) -> None:
        self._tasks.append(asyncio.create_task(coroutine))

    def _end_if_unconnected(self) -> None:
        if not self._connected.is_set():
            self.ended.set()

    def _on_state(self) -> None:
        if self._connection.connectionState == "connected":
            self._connected.set()
        elif self._connection.connectionState in ("failed", "closed"):
            self.ended.set()

    def _on_channel(self, channel: RTCDataChannel) -> None:
        if self.voice_session:
            self.voice_session.attach(channel)


def list_media_kinds(sdp: str) -> list[str]:
    """Port 0 disables a media section, unless the section has `a=bundle-only` (RFC 9143, section 6)."""
    sections = re.findall(r"(?ms)^m=(\w+) (\d+)(.*?)(?=^m=|\Z)", sdp)
    return [kind for kind, port, rest in sections if port != "0" or "a=bundle-only" in rest.splitlines()]


def _strip_mdns_candidates(sdp: str) -> str:
    """Drop candidates given as `.local` names, which would be looked up across the network.

    The browser's own checks reach Argus and reveal its address anyway, so the list must not be marked complete.
    """
    return re.sub(r"(?m)^a=(candidate:[^\r\n]*\.local |end-of-candidates)[^\r\n]*\r?\n", "", sdp)


def _create_offer_error() -> ArgusError:
    return ArgusError(
        "That is not a WebRTC offer that Argus can answer. Offer one video track, one audio track, or both."
    )
