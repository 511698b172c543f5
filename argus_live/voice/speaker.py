"""The outgoing WebRTC audio track, which tracks how much of a reply has been played."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass

import av
import numpy as np
from aiortc.mediastreams import MediaStreamError, MediaStreamTrack

from processors.speech.audio import OUTPUT_SAMPLE_RATE, AudioSamples, to_frame

FRAME_SAMPLES = OUTPUT_SAMPLE_RATE // 50
"""Samples in one Opus packet: 20 ms."""
MAX_CATCH_UP_S = 0.2
"""The maximum lag that is recovered by sending frames early. After a longer stall its clock is reset."""
MAX_PLAYED_FRAMES = 50
"""The echo gate's reference frames that are kept while the microphone sends nothing."""


@dataclass(slots=True)
class _SpokenClause:
    text: str
    start: int
    end: int
    """Offsets in the reply, in samples."""


class SpeakerTrack(MediaStreamTrack):
    """Sends silence between replies, because a jitter buffer withholds its last packets until more arrive."""

    kind = "audio"

    def __init__(self) -> None:
        super().__init__()
        self.is_paused = False
        """While set, playback stays at its position and silence is sent."""
        self._played = deque[av.AudioFrame](maxlen=MAX_PLAYED_FRAMES)
        self._position_changed = asyncio.Event()
        self._sent_sample_count, self._next_frame_time = 0, 0.0
        self.clear()

    def clear(self) -> None:
        """Discard the buffered audio, and start a new reply."""
        self._buffer: AudioSamples = np.zeros(0, np.float32)
        self._clauses: list[_SpokenClause] = []
        self._position = 0

    def begin_clause(self, text: str) -> None:
        """Associate the samples that are added next with `text`."""
        start = self._position + len(self._buffer)
        self._clauses.append(_SpokenClause(text, start, start))

    def add(self, samples: AudioSamples) -> None:
        self._buffer = np.concatenate([self._buffer, samples])
        self._clauses[-1].end += len(samples)

    @property
    def buffered_duration(self) -> float:
        """The seconds of audio that remain to be played."""
        return len(self._buffer) / OUTPUT_SAMPLE_RATE

    @property
    def played_text(self) -> str:
        """The reply up to the current word, estimated by linear interpolation within its clause."""
        text = ""
        for clause in self._clauses:
            if clause.start < clause.end <= self._position:
                text += clause.text
            elif clause.start < self._position < clause.end:
                played_chars = len(clause.text) * (self._position - clause.start) // (clause.end - clause.start)
                text += clause.text[: clause.text.rfind(" ", 0, played_chars + 1) + 1]
        return text.strip()

    async def drain(self, max_duration: float = 0.0) -> None:
        """Wait until at most `max_duration` seconds remain to be played."""
        while self.buffered_duration > max_duration:
            self._position_changed.clear()
            await self._position_changed.wait()

    def pop_played_frames(self) -> list[av.AudioFrame]:
        """Return the speech frames sent since the last call."""
        return [self._played.popleft() for _ in range(len(self._played))]

    async def recv(self) -> av.AudioFrame:
        if self.readyState != "live":
            raise MediaStreamError
        now = time.monotonic()
        self._next_frame_time = (
            self._next_frame_time + FRAME_SAMPLES / OUTPUT_SAMPLE_RATE
            if now - self._next_frame_time < MAX_CATCH_UP_S
            else now
        )
        await asyncio.sleep(self._next_frame_time - now)
        return self.next_frame()

    def next_frame(self) -> av.AudioFrame:
        """Return the next 20 ms, for a caller that has its own clock."""
        speech = self._buffer[: 0 if self.is_paused else FRAME_SAMPLES]
        self._buffer, self._position = self._buffer[len(speech) :], self._position + len(speech)
        samples = np.pad(speech, (0, FRAME_SAMPLES - len(speech)))
        self._sent_sample_count += FRAME_SAMPLES
        if len(speech):
            self._played.append(to_frame(samples, OUTPUT_SAMPLE_RATE, self._sent_sample_count))
            self._position_changed.set()
        return to_frame(samples, OUTPUT_SAMPLE_RATE, self._sent_sample_count)
