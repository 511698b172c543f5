"""A browser's camera over WebRTC, received without decoding."""

import asyncio
import queue
from collections.abc import Iterator

import av
from aiortc import RTCRtpReceiver
from aiortc.codecs import is_keyframe

from processors.media.aiortc_adapter import EncodedFrame, divert_encoded_frames, request_keyframe
from processors.media.decoder import Decoder
from processors.media.encoder import KEYFRAME_INTERVAL_S, TICKS_PER_S, Encoder
from processors.media.packets import Packet, VideoFormat
from processors.media.resolution import track_resolution

MAX_QUEUED_FRAMES = 90
"""Three seconds at 30 fps."""

KEYFRAME_LATENCY_S = 0.2
"""A keyframe is requested this much early. A late one would cause all frames of an idle scene to be decoded."""


class BrowserCamera:
    """Construct it in the `track` event, before the connection starts."""

    location = "the browser"

    def __init__(self, receiver: RTCRtpReceiver) -> None:
        self._receiver = receiver
        self._frames = queue.Queue[Packet | None]()
        self._ended = asyncio.Event()
        self._needs_keyframe = self._was_read = False
        divert_encoded_frames(receiver, self._on_frame)

    async def request_keyframes_periodically(self) -> None:
        """Run until the track ends.

        A browser sends keyframes only on request, and recording and replay start at one.
        """
        while not self._ended.is_set():
            try:
                await asyncio.wait_for(self._ended.wait(), KEYFRAME_INTERVAL_S - KEYFRAME_LATENCY_S)
            except TimeoutError:
                await request_keyframe(self._receiver)

    def iter_packets(self) -> Iterator[Packet]:
        """Yield H.264 packets with the browser's timestamps until the track ends.

        Blocks, so call it on another thread.
        """
        if self._was_read:
            # Frames queued while the camera was paused must not be analyzed or recorded.
            self._frames = queue.Queue()
        self._was_read = True
        return iter(()) if self._ended.is_set() else track_resolution(self._transcode_to_h264())

    def end(self) -> None:
        self._ended.set()
        self._frames.put(None)

    def _transcode_to_h264(self) -> Iterator[Packet]:
        decoder, encoder = Decoder(), Encoder()
        for packet in iter(self._frames.get, None):
            if packet.format.codec == "h264":
                yield packet
            else:
                # MP4 cannot hold VP8, which is all that some browsers send.
                for frame in decoder.decode(packet):
                    yield encoder.encode(av.VideoFrame.from_ndarray(frame.full, "bgr24"), frame.time)

    def _on_frame(self, received: EncodedFrame | None) -> None:
        if received is None:
            self.end()
            return
        codec, frame = received
        time, keyframe = frame.timestamp / TICKS_PER_S, is_keyframe(codec, frame.data)
        self._needs_keyframe = self._frames.qsize() >= MAX_QUEUED_FRAMES or (self._needs_keyframe and not keyframe)
        if not self._needs_keyframe:
            self._frames.put(Packet(frame.data, time, time, keyframe, VideoFormat(codec.name.lower(), 0, 0)))
