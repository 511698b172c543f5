"""A voice session: one microphone and one loudspeaker attached to one conversation.

Audio flows from `MicrophoneBuffer` through `AudioPreprocessor` to `TurnDetector`, which drives `VoicePipeline`.
`ReplyPlayer` submits each question and writes the synthesized reply to `SpeakerTrack`.
"""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from aiortc import RTCDataChannel
from aiortc.mediastreams import MediaStreamTrack
from pydantic import BaseModel, ValidationError

from argus_live.core.settings_updates import restart_on_change
from argus_live.dialog.conversation import Conversation
from argus_live.settings.voice import VoiceMode, VoiceSettings
from argus_live.voice.context import VoiceContext
from argus_live.voice.data_channel import StatusChannel
from argus_live.voice.microphone import MicrophoneBuffer
from argus_live.voice.pipeline import VoicePipeline
from argus_live.voice.speaker import SpeakerTrack
from memory.errors import ArgusError

THREAD_COUNT = 3
"""One each for VAD, recognition and synthesis. The pool is the session's own, so other work cannot delay it."""


class TalkButtonMessage(BaseModel):
    """The only message that a client sends."""

    talk: bool


class VoiceSession:
    def __init__(self, context: VoiceContext, conversation: Conversation, auto_mode: VoiceMode = "hands-free") -> None:
        """`auto_mode` is the mode that applies while `voice.mode` is `auto`."""
        self._auto_mode = auto_mode
        self.speaker = SpeakerTrack()
        self.ready = asyncio.Event()
        """Set once the models have loaded."""
        self._context, self._conversation = context, conversation
        self._status = StatusChannel(context.app_context.publish_notice)
        self._microphone = MicrophoneBuffer()
        self._executor = ThreadPoolExecutor(THREAD_COUNT, "voice")
        self._is_pressed = self._is_closed = False
        self._pipeline: VoicePipeline | None = None
        self._tasks: list[asyncio.Task[None]] = []

    def attach(self, channel: RTCDataChannel) -> None:
        """Send captions, state and errors on `channel`, and receive the talk button's state from it."""
        self._status.attach(channel)
        channel.on("message", self._on_message)

    async def listen(self, track: MediaStreamTrack) -> None:
        """Run until the session is closed. A question is answered even if `track` ends with it."""
        if not self._is_closed:
            async with asyncio.TaskGroup() as tasks:
                self._tasks.append(tasks.create_task(self._microphone.fill_from(track)))
                self._tasks.append(tasks.create_task(self._run_with_current_settings()))

    async def close(self) -> None:
        self._is_closed = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self.speaker.stop()
        self._executor.shutdown(wait=False, cancel_futures=True)

    def _on_message(self, message: str | bytes) -> None:
        with suppress(ValidationError):
            self._is_pressed = TalkButtonMessage.model_validate_json(message).talk
            if self._pipeline:
                self._pipeline.set_button(self._is_pressed)

    async def _run_with_current_settings(self) -> None:
        """Restart the pipeline when the voice settings change, so that a deselected provider receives nothing more."""
        await restart_on_change(self._context.app_context, lambda settings: settings.voice, self._run_or_report_error)

    async def _run_or_report_error(self, settings: VoiceSettings) -> None:
        try:
            await self._run_pipeline(settings)
        except ArgusError as error:
            self._status.report_error(str(error))
        except Exception:
            logging.getLogger(__name__).exception("The voice pipeline failed")
            self._status.report_error(
                "Voice has stopped because of a fault in Argus. Turn the microphone off and on again."
            )
        finally:
            self._pipeline = None
        self._status.set_state("failed")
        # Discard audio while the pipeline is down, so that it does not reach the next provider.
        async for _ in self._microphone:
            pass

    async def _run_pipeline(self, settings: VoiceSettings) -> None:
        self._status.set_state("loading")
        if settings.mode == "auto":
            settings = settings.model_copy(update={"mode": self._auto_mode})
        arguments = (self._context, settings, self._conversation, self.speaker, self._status, self._executor)
        self._pipeline = await asyncio.wrap_future(self._executor.submit(VoicePipeline, *arguments))
        self._pipeline.set_button(self._is_pressed)
        self.ready.set()
        await self._pipeline.run(self._microphone)
