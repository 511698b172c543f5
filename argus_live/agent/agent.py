"""One conversation's LLM turns: from a question and the memory block to an answer with checked evidence."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field

from argus_live.agent.budget import Budget, BudgetExceededError
from argus_live.agent.counts import compute_count
from argus_live.agent.errors import ContextOverflowError
from argus_live.agent.fact_check import FactChecker
from argus_live.agent.loop import AgentLoop
from argus_live.agent.messages import Message, ModelReply, UserMessage
from argus_live.agent.model_limits import ModelLimits
from argus_live.agent.postprocessing import list_caveats, list_cited_objects
from argus_live.agent.prompts import CANNOT_TELL, COMPACT_QUESTION, build_memory_prompt
from argus_live.agent.providers import LlmClient, open_client
from argus_live.agent.run_context import ConfirmationRequiredError, PauseReason, RunContext
from argus_live.core.messages import Answer, BudgetRequest, Reply, TextDelta
from argus_live.nlu.yes_no import parse_yes_no
from argus_live.queries.entity_resolver import Vocabulary
from argus_live.settings.llm import LlmSettings
from argus_live.tools.context import ToolContext
from memory.repositories.findings import Finding
from memory.text_search import extract_keywords


@dataclass
class _AgentTurn:
    """A question in progress, with the sentences emitted so far and their references."""

    question: str
    exchanges: Sequence[tuple[str, str]]
    run: RunContext
    loop: AgentLoop | None = None
    sentences: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)

    def emit_sentence(self, sentence: str, references: Sequence[str] = ()) -> None:
        self.references += references
        if sentence not in self.sentences:
            self.sentences.append(sentence)
            self.run.emit(TextDelta(f"{sentence} "))


class Agent:
    def __init__(self, tool_context: ToolContext) -> None:
        self._tool_context, self._app_context = tool_context, tool_context.app_context
        self._paused: tuple[_AgentTurn, PauseReason] | None = None
        self._limits: dict[LlmSettings, ModelLimits] = {}

    def is_prompt_reply(self, question: str) -> bool:
        """Whether `question` is a yes or a no to a pending "Shall I go on?". Other input cancels that prompt."""
        if parse_yes_no(question) is None:
            self._paused = None
        return self._paused is not None

    async def turn(
        self, question: str, as_of: float, exchanges: Sequence[tuple[str, str]], *, spoken: bool = False
    ) -> AsyncGenerator[Reply, None]:
        """`exchanges` holds the earlier (question, reply) pairs. Raises `ArgusError` if the provider fails."""
        paused, self._paused = self._paused if self.is_prompt_reply(question) else None, None
        if paused and not parse_yes_no(question):
            yield TextDelta(text := "All right, I'll leave it there.")
            yield Answer(text, "llm")
            return
        if paused:
            turn, reason = paused
            turn.run.resume(reason)
            turn.sentences.clear()
        else:
            turn = await asyncio.to_thread(self._create_turn, question, as_of, exchanges, spoken)

        # `llm.max_steps` and `llm.max_output_tokens` bound this queue.
        replies = asyncio.Queue[Reply | None]()
        turn.run.emit = replies.put_nowait
        task = asyncio.create_task(self._answer(turn))
        task.add_done_callback(lambda _: replies.put_nowait(None))
        try:
            while reply := await replies.get():
                yield reply
            yield task.result()
        finally:
            turn.run.cancelled.set()
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    def _create_turn(
        self, question: str, as_of: float, exchanges: Sequence[tuple[str, str]], is_spoken: bool
    ) -> _AgentTurn:
        settings = self._app_context.settings.llm
        user_keywords = set(extract_keywords(" ".join([question, *(user_text for user_text, _ in exchanges)])))
        limits = self._limits.setdefault(settings, ModelLimits.from_settings(settings))
        run = RunContext(
            self._tool_context, as_of, settings, Budget(settings), user_keywords, limits,
            FactChecker(self._app_context, as_of),
            has_untrusted_input=is_spoken,
        )  # fmt: skip
        return _AgentTurn(question, exchanges, run)

    def _create_loop(self, turn: _AgentTurn) -> AgentLoop:
        """Earlier turns are sent as text only. Their findings return through the memory block."""
        run, profile = turn.run, turn.run.profile
        earlier_turns: list[Message] = []
        for question, reply in turn.exchanges[-profile.exchange_count :]:
            earlier_turns.append(UserMessage(question[: profile.exchange_chars]))
            earlier_turns.append(ModelReply(reply.strip()[: profile.exchange_chars] or "(no reply was heard)"))
        topic = " ".join([turn.question, *(question for question, _ in turn.exchanges[-1:])])
        memory = build_memory_prompt(self._app_context, run.as_of, topic, run.citations, profile, bool(turn.exchanges))
        run.has_untrusted_input |= any(
            isinstance(cited_record.record, Finding) for cited_record in run.citations.records.values()
        )
        if not profile.is_compact:
            return AgentLoop(run, f"{memory}\n\n{turn.question}", earlier_turns)
        prompt = f"{memory}\n\n{COMPACT_QUESTION.format(turn.question)}"
        return AgentLoop(run, prompt, earlier_turns, question=turn.question)

    async def _run_loop(self, client: LlmClient, turn: _AgentTurn) -> bool:
        """Return whether a sentence was dropped. After a context overflow, restart with a smaller prompt."""
        while True:
            turn.loop = turn.loop or await asyncio.to_thread(self._create_loop, turn)
            try:
                return await turn.loop.run_to_answer(client, turn.emit_sentence)
            except ContextOverflowError as error:
                turn.run.limits.reduce_context(error)
                self._app_context.publish_notice(f"{error} Until then, Argus sends it a shorter request.")
                turn.loop = None

    async def _answer(self, turn: _AgentTurn) -> Answer:
        run = turn.run
        try:
            async with open_client(run.settings, run.budget) as client:
                has_dropped_sentence = await self._run_loop(client, turn)
            pause_reason = None
        except (BudgetExceededError, ConfirmationRequiredError) as error:
            has_dropped_sentence, pause_reason = False, error
        finally:
            if run.budget.usage.input_tokens:
                run.emit(run.budget.usage)
        reply_text = " ".join(turn.sentences)
        if not (turn.sentences or pause_reason):
            turn.emit_sentence(f"{CANNOT_TELL} {run.missing_footage_reason}".strip())
        elif has_dropped_sentence:
            turn.emit_sentence("I can't tell more than that from what I recorded.")
        cited = [run.citations.records[reference] for reference in dict.fromkeys(turn.references)]
        records = [cited_record.record for cited_record in cited]
        vocabulary = await asyncio.to_thread(Vocabulary, self._app_context)
        count = compute_count(turn.question, reply_text, records, vocabulary)
        for caveat in await asyncio.to_thread(list_caveats, self._app_context, records):
            turn.emit_sentence(caveat)
        objects = await asyncio.to_thread(list_cited_objects, self._app_context, records, run.as_of)
        if pause_reason:
            self._paused = turn, pause_reason
            turn.emit_sentence(f"{pause_reason} Shall I go on?")
            run.emit(BudgetRequest(str(pause_reason)))
        evidence = tuple(dict.fromkeys(cited_record.evidence for cited_record in cited if cited_record.evidence))
        return Answer(" ".join(turn.sentences), "llm", objects, count=count, evidence=evidence, asks=bool(pause_reason))
