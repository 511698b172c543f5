"""Server-sent events: the log as it is written, resumable by id, with alerts, notices and a conversation's turns."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import ExitStack
from typing import Annotated

from fastapi import APIRouter, Header, Query
from fastapi.sse import EventSourceResponse, ServerSentEvent

from argus_live.alerts.serializers import build_alert_record
from argus_live.core.messages import (
    Answer,
    BudgetRequest,
    Question,
    TextDelta,
    ToolStep,
    TurnAborted,
    TurnUpdate,
    UsageReport,
)
from argus_live.core.serializers import serialize_answer, serialize_event, serialize_evidence
from argus_live.queries.events import get_last_event_id, get_revisions, list_events_after
from argus_live.web.dependencies import MAX_ID, Context, OptionalName, ServerContext, run_until_first_completes
from memory.repositories.alerts import Alert

POLL_INTERVAL_S = 1.0
"""Another process, such as `argus index`, writes events without notifying this one."""

RETRY_MS = 1000

MAX_BUFFERED_MESSAGES = 1000
"""Live messages buffered for a stalled client. Events are not buffered, since they are read from the log."""

router = APIRouter(prefix="/api", tags=["The log"])


@router.get("/events/stream", response_class=EventSourceResponse)
async def stream_events(
    context: Context,
    after: Annotated[
        int | None, Query(ge=0, le=MAX_ID, description="Begin after this event. Default: from now.")
    ] = None,
    last_event_id: Annotated[int | None, Header(ge=0, le=MAX_ID)] = None,
    conversation: OptionalName = None,
    sync: Annotated[bool, Query(description="Also send `changed`, and replay the conversation's turns.")] = False,
) -> AsyncIterator[ServerSentEvent]:
    """Each event as an unnamed message with its id; `Last-Event-ID` resumes with none lost or repeated.

    The named messages `ready`, `alert`, `notice` and those of a `conversation` are live only.
    """
    app_context = context.app_context
    revisions = await asyncio.to_thread(get_revisions, app_context)
    with ExitStack() as exit_stack:
        subscription = _Subscription(context, conversation, exit_stack)
        if sync:
            subscription.enable_sync(revisions["erasures"], exit_stack)
        newest_id = await asyncio.to_thread(get_last_event_id, app_context)
        last_sent_id = min(
            next(event_id for event_id in (last_event_id, after, newest_id) if event_id is not None), newest_id
        )
        ready = {"after": last_sent_id, "notices": list(app_context.recent_notices)}
        if sync:
            ready |= {"revisions": revisions, "sample": app_context.is_sample}
        yield ServerSentEvent(event="ready", data=ready, id=str(last_sent_id), retry=RETRY_MS)
        while not context.stopping.is_set():
            messages = subscription.drain()
            events = await asyncio.to_thread(list_events_after, app_context, last_sent_id)
            for event in events:
                last_sent_id = event.id
                yield ServerSentEvent(data=serialize_event(event), id=str(event.id))
            for message in messages:
                yield message
            if sync:
                previous, revisions = revisions, await asyncio.to_thread(get_revisions, app_context)
                for topic in revisions:
                    if revisions[topic] != previous[topic]:
                        yield _build_change_message(topic)
            if not events:
                await subscription.wait()


class _Subscription:
    """One stream's live messages, and the signal to query the log again. Senders may be on any thread."""

    def __init__(self, context: ServerContext, conversation: str | None, exit_stack: ExitStack) -> None:
        self._context, self._conversation = context, conversation
        self._loop, self._has_update = asyncio.get_running_loop(), asyncio.Event()
        self._pending = deque[ServerSentEvent](maxlen=MAX_BUFFERED_MESSAGES)
        app_context, alerts = context.app_context, context.services.inbox.announcements
        exit_stack.callback(app_context.events.listen(lambda _: self._add()))
        exit_stack.callback(app_context.notices.listen(lambda text: self._add(_build_notice_message(text))))
        exit_stack.callback(alerts.listen(lambda alert: self._add(_build_alert_message(alert))))
        if conversation:
            updates = context.conversations.get(conversation).updates
            exit_stack.callback(updates.listen(lambda update: self._add(_build_turn_message(update))))

    def enable_sync(self, erasure_revision: int, exit_stack: ExitStack) -> None:
        """Report changes to the settings, and queue the earlier turns of the conversation."""
        settings_changed = self._context.app_context.settings_changed
        exit_stack.callback(settings_changed.listen(lambda _: self._add(_build_change_message("settings"))))
        if self._conversation:
            conversation = self._context.conversations.get(self._conversation)
            conversation.discard_if_erased(erasure_revision)
            for exchange in conversation.history:
                # An answer repeats the words that preceded it.
                is_complete = isinstance(exchange.updates[-1], Answer)
                self._add(
                    *(
                        _build_turn_message(update)
                        for update in exchange.updates
                        if not (is_complete and isinstance(update, TextDelta))
                    )
                )

    def drain(self) -> list[ServerSentEvent]:
        if self._conversation:
            self._context.conversations.get(self._conversation)  # Keeps an open page's conversation from being evicted.
        self._has_update.clear()
        return [self._pending.popleft() for _ in range(len(self._pending))]

    async def wait(self) -> None:
        await run_until_first_completes(
            self._has_update.wait(), self._context.stopping.wait(), asyncio.sleep(POLL_INTERVAL_S)
        )

    def _add(self, *messages: ServerSentEvent) -> None:
        self._pending.extend(messages)
        self._loop.call_soon_threadsafe(self._has_update.set)


def _build_change_message(topic: str) -> ServerSentEvent:
    return ServerSentEvent(event="changed", data={"topic": topic})


def _build_notice_message(text: str) -> ServerSentEvent:
    return ServerSentEvent(event="notice", data={"text": text})


def _build_alert_message(alert: Alert) -> ServerSentEvent:
    return ServerSentEvent(event="alert", data=build_alert_record(alert))


def _build_turn_message(update: TurnUpdate) -> ServerSentEvent:
    match update:
        case Question(text):
            return ServerSentEvent(event="question", data={"text": text})
        case TextDelta(text):
            return ServerSentEvent(event="words", data={"text": text})
        case ToolStep(tool, summary, frames, cost):
            step = {"tool": tool, "summary": summary, "frames": [*map(serialize_evidence, frames)], "cost": cost}
            return ServerSentEvent(event="step", data=step)
        case TurnAborted():
            return ServerSentEvent(event="aborted", data={})
        case BudgetRequest(reason):
            return ServerSentEvent(event="budget", data={"reason": reason})
        case UsageReport(input_tokens, output_tokens, cost):
            usage = {"input_tokens": input_tokens, "output_tokens": output_tokens, "cost": cost}
            return ServerSentEvent(event="usage", data=usage)
        case Answer():
            return ServerSentEvent(event="answer", data=serialize_answer(update))
