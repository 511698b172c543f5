"""Submits a question to the conversation and plays the reply while it streams."""

import asyncio
import time
from contextlib import aclosing

from argus_live.core.messages import SpeechInput, TextDelta
from argus_live.dialog.conversation import Conversation
from argus_live.inference.speech_providers import SpeechSynthesizer
from argus_live.voice.data_channel import StatusChannel
from argus_live.voice.speaker import SpeakerTrack
from argus_live.voice.tts_text import ClauseSplitter, verbalize
from memory.errors import ArgusError

MAX_SYNTHESIS_LEAD_S = 2.0
"""The buffered audio below which the next clause is synthesized. More would be billed and lost to a barge-in."""
MAX_QUEUED_CLAUSES = 200
"""Several minutes of speech. A full queue applies backpressure to the LLM."""

ClauseQueue = asyncio.Queue[str | None]


class ReplyPlayer:
    """Plays one reply at a time. Cancelling `answer` or `announce` stops playback immediately."""

    def __init__(
        self,
        conversation: Conversation,
        synthesizer: SpeechSynthesizer,
        speaker: SpeakerTrack,
        status: StatusChannel,
        language: str,
    ) -> None:
        self.text = ""
        """The synthesized part of the current or last reply."""
        self._conversation, self._synthesizer, self._language = conversation, synthesizer, language
        self._speaker, self._status = speaker, status
        self._playback_lock = asyncio.Lock()

    async def answer(self, question: str, speech: SpeechInput) -> None:
        async with self._playback_lock:
            clauses, history = ClauseQueue(MAX_QUEUED_CLAUSES), self._conversation.history
            previous_exchange = history[-1] if history else None
            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._play_clauses(clauses))
                    await self._generate_clauses(question, speech, clauses)
            except asyncio.CancelledError:
                # A question typed since then has its own reply, which must not be truncated.
                if history and history[-1] is not previous_exchange and history[-1].question == question:
                    self._conversation.truncate_reply(self._speaker.played_text)
                raise
            finally:
                self._speaker.clear()

    async def announce(self, text: str) -> None:
        async with self._playback_lock:
            clauses = ClauseQueue()
            clauses.put_nowait(text)
            clauses.put_nowait(None)
            try:
                await self._play_clauses(clauses)
            finally:
                self._speaker.clear()

    async def _generate_clauses(self, question: str, speech: SpeechInput, clauses: ClauseQueue) -> None:
        splitter = ClauseSplitter()
        try:
            async with aclosing(self._conversation.turn(question, speech=speech)) as replies:
                async for reply in replies:
                    # Any other message precedes a delay, so buffered text is flushed.
                    for clause in splitter.feed(reply.text) if isinstance(reply, TextDelta) else splitter.flush():
                        await clauses.put(clause)
        except ArgusError as error:
            self._status.report_error(str(error))
            await clauses.put(str(error))
        await clauses.put(None)

    async def _play_clauses(self, clauses: ClauseQueue) -> None:
        self.text, has_failed = "", False
        while (clause := await clauses.get()) is not None:
            if not has_failed:
                try:
                    await self._synthesize_clause(clause)
                except ArgusError as error:
                    # The turn continues, so that the page still shows the answer.
                    has_failed = True
                    self._status.report_error(str(error))
        await self._speaker.drain()

    async def _synthesize_clause(self, clause: str) -> None:
        if not (words := verbalize(clause, time.time(), self._language)):
            return
        if is_first := not self.text:
            self._status.record_stage("answered")
        await self._speaker.drain(MAX_SYNTHESIS_LEAD_S)
        self.text += clause
        self._speaker.begin_clause(clause)
        async with aclosing(self._synthesizer.synthesize(words)) as blocks:
            async for samples in blocks:
                self._speaker.add(samples)
                if is_first:
                    is_first = False
                    self._status.record_stage("synthesised")
