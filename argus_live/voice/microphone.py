"""Buffers a session's microphone frames until the pipeline reads them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

import av
from aiortc.mediastreams import MediaStreamError, MediaStreamTrack

MAX_BUFFERED_FRAMES = 500
"""10 s, so that a question asked while the models load is not lost."""
FRAME_TIMEOUT_S = 0.05
"""The timeout for one frame."""
MAX_CONSECUTIVE_TIMEOUTS = 5
"""Above this count the sender is considered stopped. A stall of the event loop counts as one timeout."""


class MicrophoneBuffer:
    def __init__(self) -> None:
        self._frames = asyncio.Queue[av.AudioFrame](MAX_BUFFERED_FRAMES)

    async def fill_from(self, track: MediaStreamTrack) -> None:
        """Buffer the frames of `track` until it ends."""
        with suppress(MediaStreamError):
            while isinstance(frame := await track.recv(), av.AudioFrame):
                if self._frames.full():
                    self._frames.get_nowait()
                self._frames.put_nowait(frame)

    async def __aiter__(self) -> AsyncIterator[av.AudioFrame | float]:
        """Yield each frame, or the seconds without one: a client that plays a file sends no trailing silence."""
        timeout_count = 0
        while True:
            try:
                async with asyncio.timeout(FRAME_TIMEOUT_S):
                    frame, timeout_count = await self._frames.get(), 0
            except TimeoutError:
                timeout_count += 1
                if timeout_count > MAX_CONSECUTIVE_TIMEOUTS:
                    yield FRAME_TIMEOUT_S
            else:
                yield frame
