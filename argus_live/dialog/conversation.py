"""A typed or spoken conversation: its history, and the choice between the intent router and the agent."""

import asyncio
import json
import threading
from collections import OrderedDict, deque
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from argus_live.core.event_bus import EventBus
from argus_live.core.messages import Answer, Question, Reply, SpeechInput, TextDelta, ToolStep, TurnAborted, TurnUpdate
from argus_live.core.zone_updates import apply_zones
from argus_live.dialog.clarification import Clarifier
from argus_live.dialog.intent_router import IntentRouter, RequestScope
from argus_live.dialog.services import DialogServices
from argus_live.queries.events import get_revisions
from argus_live.queries.sources import (
    list_sources,
)
from argus_live.search.result import video_search_listener
from memory.errors import ArgusError

if TYPE_CHECKING:
    from argus_live.agent.agent import Agent

MAX_QUESTION_CHARS = 2000
"""About two minutes of speech."""

MAX_EXCHANGES = 12
"""Bounds the history, and with it the LLM's context."""

ZONE_UPDATE_TIMEOUT_S = 1.0
"""How long a question waits for zones that were edited in the settings file to be applied to the log."""

MAX_CONVERSATIONS = 64
"""Above this, the least recently used conversation is evicted."""


@dataclass(slots=True)
class Exchange:
    question: str
    reply: str = ""
    """The reply text so far."""
    updates: list[TurnUpdate] = field(default_factory=list)
    """The messages of the turn, for replay to a page that reconnects."""


class Conversation:
    def __init__(self, services: DialogServices, *, can_confirm: bool = False) -> None:
        """`can_confirm` is whether the client can reply to a prompt, which a single command or request cannot."""
        self._services, self._can_confirm = services, can_confirm
        self._erasure_revision: int | None = None
        self._reset_state()
        self.updates = EventBus[TurnUpdate]()
        """Publishes every question and reply of this conversation."""

    def _reset_state(self) -> None:
        """Initialize everything that can hold content from the log, and so must not outlive an erasure."""
        self._router = IntentRouter(self._services, can_confirm=self._can_confirm)
        self._clarifier = Clarifier(self._describe_loss)
        self._agent: Agent | None = None
        self.history = deque[Exchange](maxlen=MAX_EXCHANGES)

    def discard_if_erased(self, erasure_revision: int) -> None:
        """Reset the conversation if any process has erased data since its last turn."""
        if self._erasure_revision not in (None, erasure_revision):
            self._reset_state()
        self._erasure_revision = erasure_revision

    def ask(self, question: str, as_of: float | None = None, llm: bool = False, source: str | None = None) -> Answer:
        """The blocking form of `answer`. It must not be called on an event loop."""
        return asyncio.run(self.answer(question, as_of=as_of, llm=llm, source=source))

    async def answer(
        self, question: str, *, as_of: float | None = None, llm: bool = False, source: str | None = None
    ) -> Answer:
        """Run `turn` and return its final `Answer`."""
        replies = self.turn(question, as_of=as_of, llm=llm, source=source)
        [answer] = [reply async for reply in replies if isinstance(reply, Answer)]
        return answer

    async def turn(
        self,
        question: str,
        *,
        as_of: float | None = None,
        llm: bool = False,
        speech: SpeechInput | None = None,
        source: str | None = None,
    ) -> AsyncGenerator[Reply, None]:
        """Yield `TextDelta` and `ToolStep` messages, then one `Answer`.

        Closing the generator cancels the LLM and any decoding.
        """
        question = _validate_question(question)
        if llm and not self._services.app_context.settings.llm.model:
            raise ArgusError("No LLM is set. Name one with ARGUS_LLM__MODEL, or in the dashboard's settings.")
        erasure_revision = await asyncio.to_thread(self._read_erasure_revision)
        self.discard_if_erased(erasure_revision)
        earlier, exchange = list(self.history), Exchange(question, updates=[Question(question)])
        self.history.append(exchange)
        self.updates.send(Question(question))
        try:
            async with aclosing(self._generate_replies(question, as_of, llm, earlier, speech, source)) as replies:
                async for reply in replies:
                    if isinstance(reply, TextDelta):
                        exchange.reply += reply.text
                    elif (
                        _is_from_llm(reply) and await asyncio.to_thread(self._read_erasure_revision) != erasure_revision
                    ):
                        raise ArgusError("Something was forgotten while I was answering. Ask again.")
                    exchange.updates.append(reply)
                    self.updates.send(reply)
                    yield reply
        finally:
            # A later turn has already ended this one for the subscribers.
            if self.history and self.history[-1] is exchange and not isinstance(exchange.updates[-1], Answer):
                exchange.updates.append(TurnAborted())
                self.updates.send(TurnAborted())

    def is_complete_request(self, question: str) -> bool:
        """Whether the intent router parses `question` as complete. It has no side effects."""
        return self._clarifier.is_reply(question) or self._router.is_complete_request(question)

    def can_answer(self, question: str) -> bool:
        """Whether `question` is understood without an LLM, small talk and notes included. It changes nothing."""
        return self._clarifier.is_reply(question) or self._router.can_answer(question)

    def truncate_reply(self, played_text: str) -> None:
        """Truncate the last reply to `played_text`, after a barge-in."""
        if self.history:
            self.history[-1].reply = played_text

    async def _generate_replies(
        self,
        question: str,
        as_of: float | None,
        llm: bool,
        earlier: list[Exchange],
        speech: SpeechInput | None,
        source: str | None,
    ) -> AsyncGenerator[Reply, None]:
        settings = self._services.app_context.settings.llm
        # A voice session requests this during the utterance, so that a scan of the scene cannot delay its reply.
        if speech is None:
            await asyncio.to_thread(self._services.catch_up)
        as_of, scope = await asyncio.to_thread(self._resolve_scope, as_of, source)
        request = await asyncio.to_thread(self._clarifier.resolve_request, question, speech)
        if isinstance(request, Answer):
            yield TextDelta(request.text)
            yield request
            return
        question = request
        is_for_llm = settings.model and (
            llm or settings.always or (self._agent and self._agent.is_prompt_reply(question))
        )
        answer = None
        if not is_for_llm:
            task, is_searching = await _run_until_search(partial(self._router.answer, question, as_of, scope))
            if is_searching and speech:
                yield TextDelta("Let me look. ")
            answer = await task
        if answer is None and settings.model:
            try:
                agent = await asyncio.to_thread(self._load_agent)
                history = [(exchange.question, exchange.reply) for exchange in earlier]
                async with aclosing(
                    agent.turn(self._add_source_note(question, source), as_of, history, spoken=speech is not None)
                ) as replies:
                    async for reply in replies:
                        if isinstance(reply, Answer):
                            # The referent of "it" is now in the LLM's reply, so the router's dialog state is stale.
                            self._router = IntentRouter(self._services, can_confirm=self._can_confirm)
                        yield reply
                return
            except ArgusError as error:
                self._services.app_context.publish_notice(str(error))
                answer = await asyncio.to_thread(self._answer_without_llm, question, as_of, scope)
                text = f"The language model failed, so this is from my log alone. {answer.text}"
                answer = replace(answer, text=text, error=str(error))
        answer = answer or await asyncio.to_thread(self._router.answer_fallback, question, as_of, scope)
        yield TextDelta(answer.text)
        yield answer

    def _read_erasure_revision(self) -> int:
        return get_revisions(self._services.app_context)["erasures"]

    def _describe_loss(self, question: str) -> str | None:
        """With `llm.always`, the agent asks for confirmation itself."""
        settings = self._services.app_context.settings.llm
        return None if settings.model and settings.always else self._router.describe_loss(question)

    def _resolve_scope(self, as_of: float | None, source: str | None) -> tuple[float, RequestScope]:
        """Return the time at which a question is asked and its scope."""
        app_context = self._services.app_context
        apply_zones(app_context, ZONE_UPDATE_TIMEOUT_S)
        sources = list_sources(app_context, source)
        is_recording_end = as_of is None and bool(sources) and not any(source.live for source in sources)
        return app_context.now(source) if as_of is None else as_of, RequestScope(source, is_recording_end)

    def _add_source_note(self, question: str, source: str | None) -> str:
        """A reply to the agent's own yes/no question must reach it unchanged."""
        if source is None or (self._agent and self._agent.is_prompt_reply(question)):
            return question
        return f"{question}\n(Answer only from the source or camera named {json.dumps(source)}.)"

    def _answer_without_llm(self, question: str, as_of: float, scope: RequestScope) -> Answer:
        return self._router.answer(question, as_of, scope) or self._router.answer_fallback(question, as_of, scope)

    def _load_agent(self) -> "Agent":
        """Imported lazily, because the provider SDKs take one or two seconds to load."""
        from argus_live.agent.agent import Agent

        self._agent = self._agent or Agent(self._services)
        return self._agent


class Conversations:
    """An LRU cache of conversations, keyed by client-chosen id."""

    def __init__(self, services: DialogServices) -> None:
        self._services = services
        self._open = OrderedDict[str, Conversation]()
        self._lock = threading.Lock()

    def get(self, conversation_id: str) -> Conversation:
        with self._lock:
            conversation = self._open.pop(conversation_id, None) or Conversation(self._services, can_confirm=True)
            self._open[conversation_id] = conversation
            if len(self._open) > MAX_CONVERSATIONS:
                self._open.popitem(last=False)
            return conversation


async def _run_until_search(answer: Callable[[], Answer | None]) -> tuple[asyncio.Task[Answer | None], bool]:
    """Run `answer` on a thread until it ends or starts a video search. Return its task and whether it is searching."""
    loop, progress = asyncio.get_running_loop(), asyncio.Event()

    def run_with_listener() -> Answer | None:
        video_search_listener.set(lambda: loop.call_soon_threadsafe(progress.set))
        return answer()

    task = asyncio.create_task(asyncio.to_thread(run_with_listener))
    task.add_done_callback(lambda _: progress.set())
    await progress.wait()
    return task, not task.done()


def _is_from_llm(reply: Reply) -> bool:
    return isinstance(reply, ToolStep) or (isinstance(reply, Answer) and reply.answered_by == "llm")


def _validate_question(question: str) -> str:
    if len(question) > MAX_QUESTION_CHARS:
        raise ArgusError(f"That question is too long. Keep it under {MAX_QUESTION_CHARS} characters.")
    # JSON and command lines can both carry half a surrogate pair, which SQLite and HTTP clients refuse.
    question = " ".join(question.encode(errors="replace").decode().split())
    if not question:
        raise ArgusError('The question is empty. Try "what do you see?"')
    return question
