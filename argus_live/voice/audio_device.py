"""A voice session on this machine's microphone and loudspeaker, through PortAudio."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import av
from aiortc.mediastreams import MediaStreamTrack

from argus_live.dialog.conversation import Conversation
from argus_live.settings.voice import VoiceSettings
from argus_live.voice.context import VoiceContext
from argus_live.voice.session import VoiceSession
from argus_live.voice.speaker import FRAME_SAMPLES, SpeakerTrack
from memory.errors import ArgusError
from processors.speech.audio import OUTPUT_SAMPLE_RATE, from_pcm, to_frame

PLAYBACK_LEAD_FRAMES = 3
"""Frames prepared ahead of playback, so that a stall of the event loop causes no underrun."""
MAX_CAPTURED_FRAMES = 250
"""5 s of microphone audio."""
DEVICE_LATENCY_S = 0.08
"""The device buffer in each direction. The callback must get the GIL within it, or audio is lost."""
STALL_TIMEOUT_S = 3.0
"""The time without a frame after which the device counts as disconnected."""


class AudioDeviceTrack(MediaStreamTrack):
    """The microphone as a track. The device's clock also paces playback, so the two cannot drift apart."""

    kind = "audio"

    def __init__(self, speaker: SpeakerTrack) -> None:
        super().__init__()
        self._speaker, self._event_loop = speaker, asyncio.get_running_loop()
        self._captured = asyncio.Queue[bytes](MAX_CAPTURED_FRAMES)
        self._playback_queue = deque[bytes]()
        self._position = 0

    def exchange_frames(self, captured: Any, output: Any, *_: object) -> None:
        """The PortAudio callback, run on its thread with one frame of 16-bit samples in each direction."""
        output[:] = self._playback_queue.popleft() if self._playback_queue else bytes(len(output))
        self._event_loop.call_soon_threadsafe(self._refill, bytes(captured))

    def _refill(self, captured: bytes) -> None:
        while len(self._playback_queue) < PLAYBACK_LEAD_FRAMES:
            self._playback_queue.append(self._speaker.next_frame().to_ndarray().tobytes())
        with suppress(asyncio.QueueFull):
            self._captured.put_nowait(captured)

    async def recv(self) -> av.AudioFrame:
        pcm = await self._captured.get()
        self._position += FRAME_SAMPLES
        return to_frame(from_pcm(pcm), OUTPUT_SAMPLE_RATE, self._position)

    async def wait_until_stalled(self) -> None:
        """Return when the device is disconnected, which PortAudio does not report on every system."""
        position = None
        while position != self._position:
            position = self._position
            await asyncio.sleep(STALL_TIMEOUT_S)


async def run_device_session(context: VoiceContext, conversation: Conversation) -> None:
    """Run a `VoiceSession` on the configured audio devices until cancelled."""
    settings = context.app_context.settings.voice
    if settings.mode == "push-to-talk":
        raise ArgusError("--talk has no button to push. Set voice.mode to hands-free or wake-word.")
    session = VoiceSession(context, conversation, auto_mode="wake-word")
    device = AudioDeviceTrack(session.speaker)
    close_device = await asyncio.to_thread(_open_stream, device, settings)
    try:
        async with asyncio.TaskGroup() as tasks:
            listen_task = tasks.create_task(session.listen(device))
            await session.ready.wait()
            usage = "" if settings.mode == "hands-free" else f' Start with "{settings.wake_word}, ...".'
            context.app_context.publish_notice(f"Listening on this machine's microphone.{usage}")
            await device.wait_until_stalled()
            listen_task.cancel()
    finally:
        # Closing a disconnected device can block indefinitely.
        threading.Thread(target=close_device, daemon=True).start()
        await session.close()
    raise ArgusError("The microphone has stopped. Plug it in again and restart Argus.")


def _open_stream(device: AudioDeviceTrack, settings: VoiceSettings) -> Callable[[], None]:
    """Start the audio stream, and return the function that closes it."""
    try:
        import sounddevice
    except OSError:
        raise ArgusError(
            "--talk needs PortAudio. Install it: on Debian or Ubuntu, apt install libportaudio2."
        ) from None
    try:
        devices = (settings.microphone, settings.speaker)
        stream = sounddevice.RawStream(
            OUTPUT_SAMPLE_RATE, FRAME_SAMPLES, devices, 1, "int16", DEVICE_LATENCY_S, callback=device.exchange_frames
        )
        stream.start()
    except (sounddevice.PortAudioError, ValueError) as error:
        raise ArgusError(
            f"Cannot open the microphone and loudspeaker ({str(error).splitlines()[0]}). "
            "Plug them in, or name them in voice.microphone and voice.speaker."
        ) from None
    close: Callable[[], None] = stream.close
    return close
