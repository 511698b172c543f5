"""Executes the actions of `TurnDetector`: feeds the recognizer, and starts, pauses and cancels replies."""

import asyncio
from collections import deque
from collections.abc import AsyncIterable, Coroutine
from concurrent.futures import Executor
from contextlib import aclosing
from dataclasses import replace

import av
import numpy as np

from argus_live.core.messages import SpeechInput
from argus_live.dialog.conversation import Conversation
from argus_live.inference.speech_providers import create_recognizer, create_synthesizer
from argus_live.settings.voice import VoiceSettings
from argus_live.voice.addressing import should_reply
from argus_live.voice.context import VoiceContext
from argus_live.voice.data_channel import StatusChannel
from argus_live.voice.hypotheses import NameIndex, rank_hypotheses
from argus_live.voice.language_prior import create_bias
from argus_live.voice.speaker import SpeakerTrack
from argus_live.voice.tts_stream import ReplyPlayer
from argus_live.voice.turn_detector import PRE_ROLL_CHUNKS, SubmitQuestion, TurnAction, TurnActions, TurnDetector
from processors.speech.preprocessing import AudioChunk, AudioPreprocessor
from processors.speech.protocols import Transcript
from processors.speech.vad import CHUNK_SAMPLES

MAX_QUEUED_ALERTS = 5
"""The alerts that are queued until the session is idle. The page shows all alerts."""
MIN_CONFIRMED_WORDS = 3
"""A shorter transcript is never confirmed, since its log-probability is low even when it is correct."""


class VoicePipeline:
    def __init__(
        self, context: VoiceContext, settings: VoiceSettings, conversation: Conversation, speaker: SpeakerTrack,
        status: StatusChannel, executor: Executor,
    ) -> None:  # fmt: skip
        """Blocks while the models load. They will run on `executor`."""
        self._context, self._conversation = context, conversation
        self._speaker, self._status, self._executor = speaker, status, executor
        self._preprocessor = AudioPreprocessor()
        self._turn_detector = TurnDetector(settings, conversation.is_complete_request)
        self._is_english = settings.language.startswith("en")
        self._recognizer = create_recognizer(settings, context.app_context.models, executor)
        self._refresh_names()
        self._transcript = Transcript("", 0)
        self._synthesizer = create_synthesizer(settings, context.app_context.models, executor)
        self._player = ReplyPlayer(conversation, self._synthesizer, speaker, status, settings.language)
        silence = AudioChunk(np.zeros(CHUNK_SAMPLES, np.float32), is_speech=False, is_playback=False)
        self._recent_chunks = deque([silence] * PRE_ROLL_CHUNKS, maxlen=PRE_ROLL_CHUNKS)
        self._alerts = deque[str](maxlen=MAX_QUEUED_ALERTS)
        self._tasks = asyncio.TaskGroup()
        self._reply_task: asyncio.Task[None] | None = None
        self._prefetch_task: asyncio.Task[None] | None = None

    async def run(self, microphone: AsyncIterable[av.AudioFrame | float]) -> None:
        """Process audio until cancelled. A float from `microphone` is that many seconds of silence."""
        self._speaker.is_paused = False
        async with aclosing(self._synthesizer), self._tasks:
            self._tasks.create_task(self._recognizer.run(self._on_transcript, self._status.report_error))
            self._tasks.create_task(self._collect_alerts())
            async for frame in microphone:
                chunks = self._executor.submit(self._preprocessor.process, frame, self._speaker.pop_played_frames())
                for chunk in await asyncio.wrap_future(chunks):
                    self._on_chunk(chunk)

    def set_button(self, is_pressed: bool) -> None:
        self._execute(self._turn_detector.set_button(is_pressed))

    def _on_chunk(self, chunk: AudioChunk) -> None:
        detector = self._turn_detector
        if chunk.is_speech != self._recent_chunks[-1].is_speech:
            self._on_voice_activity_change(chunk.is_speech)
        self._recent_chunks.append(chunk)
        if detector.is_open:
            self._recognizer.add(chunk.samples)
        detector.reply_text = self._player.text
        if (delay := self._preprocessor.echo_delay) is not None:
            detector.echo_detected, detector.echo_delay = True, delay
        self._execute(detector.process_chunk(chunk.is_speech, chunk.is_playback))

    def _on_voice_activity_change(self, is_speech: bool) -> None:
        app_context = self._context.app_context
        app_context.utterance_reservation.reserve()
        if is_speech:
            app_context.reply_reservation.release()
        elif self._turn_detector.is_open:
            self._status.record_stage("paused")
            app_context.reply_reservation.reserve()

    def _on_transcript(self, transcript: Transcript) -> None:
        self._status.record_stage("recognised")
        if transcript.hypotheses and self._is_english:
            ranked = rank_hypotheses(transcript.hypotheses, self._turn_detector.is_expected)
            transcript = replace(transcript, text=ranked[0].text, hypotheses=tuple(ranked))
        self._transcript = transcript
        self._execute(self._turn_detector.process_transcript(transcript))

    def _execute(self, actions: TurnActions) -> None:
        for action in actions:
            match action:
                case TurnAction.BEGIN:
                    self._begin_utterance()
                case TurnAction.PAUSE_PLAYBACK:
                    self._speaker.is_paused = True
                case TurnAction.REQUEST_PARTIAL:
                    self._recognizer.request_partial()
                case TurnAction.FLUSH:
                    self._recognizer.flush()
                case TurnAction.BARGE_IN:
                    self._cancel_reply()
                case TurnAction.END:
                    self._recognizer.reset()
                    self._speaker.is_paused = False
                case SubmitQuestion():
                    self._start_reply(self._answer(action, self._transcript))
        self._start_pending_alert()
        self._publish_state()

    async def _answer(self, turn: SubmitQuestion, transcript: Transcript) -> None:
        if await asyncio.wrap_future(
            self._executor.submit(should_reply, turn, self._conversation, self._context.app_context)
        ):
            self._status.record_stage("asked")
            choices = self._names.find_name_choices(turn.question, transcript.hypotheses)
            is_english_sentence = self._is_english and len(turn.question.split()) >= MIN_CONFIRMED_WORDS
            is_doubtful = is_english_sentence and self._names.is_doubtful(transcript.hypotheses)
            await self._player.answer(turn.question, SpeechInput(choices, is_doubtful))

    def _begin_utterance(self) -> None:
        for chunk in self._recent_chunks:
            self._recognizer.add(chunk.samples)
        if self._prefetch_task is None or self._prefetch_task.done():
            self._prefetch_task = self._tasks.create_task(asyncio.to_thread(self._prefetch))

    def _prefetch(self) -> None:
        """Refresh the name index and the event log during the utterance. A reply does not wait for the cameras."""
        self._refresh_names()
        self._context.catch_up()

    def _refresh_names(self) -> None:
        self._names = NameIndex(self._context.app_context)
        self._recognizer.set_bias(create_bias(self._names.hints, self._is_english))

    def _start_reply(self, reply: Coroutine[None, None, None]) -> None:
        self._cancel_reply()
        self._reply_task = self._tasks.create_task(reply)

    def _cancel_reply(self) -> None:
        if self._reply_task:
            self._reply_task.cancel()
        self._reply_task = None

    @property
    def _is_replying(self) -> bool:
        return self._reply_task is not None and not self._reply_task.done()

    def _start_pending_alert(self) -> None:
        if self._alerts and not self._is_replying and not self._turn_detector.is_open:
            self._start_reply(self._player.announce(self._alerts.popleft()))

    def _publish_state(self) -> None:
        caption = self._turn_detector.caption
        self._status.set_caption(caption)
        if self._speaker.is_paused or caption:
            self._status.set_state("hearing")
        elif not self._is_replying:
            self._status.set_state("listening")
        else:
            is_playing = self._speaker.buffered_duration or any(chunk.is_playback for chunk in self._recent_chunks)
            self._status.set_state("speaking" if is_playing and self._player.text else "thinking")

    async def _collect_alerts(self) -> None:
        with self._context.alerts.queue(MAX_QUEUED_ALERTS) as alerts:
            while True:
                self._alerts.append((await alerts.get()).text)
