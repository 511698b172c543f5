"""The agent loop: request a reply, run the tools that it calls, and repeat until the model answers."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from functools import partial

from argus_live.agent import prompts
from argus_live.agent.budget import BudgetExceededError
from argus_live.agent.citations import CitationChecker
from argus_live.agent.context_window import (
    MAX_IMAGE_BATCHES,
    TruncationDetector,
    fit_history,
    inline_tool_results,
    measure_request,
    prune_image_batches,
)
from argus_live.agent.errors import UnsupportedCapabilityError
from argus_live.agent.messages import ImageBatch, Message, ModelReply, ToolCall, ToolResult, ToolSpec, UserMessage
from argus_live.agent.providers import LlmClient
from argus_live.agent.run_context import ConfirmationRequiredError, RunContext
from argus_live.agent.tool_executor import ToolExecutor
from argus_live.agent.tool_specs import RECORD_FINDING, SPAWN_SUBAGENT, SubagentTask, list_tool_specs
from argus_live.core.messages import ToolStep
from argus_live.core.time import format_iso, parse_timestamp
from argus_live.tools.registry import TOOLS, ToolTrait, resolve_source, validate_arguments
from argus_live.tools.serialization import to_json
from argus_live.tools.video import Picture
from argus_live.tools.video_range import NoFootageError, VideoRange, decode_guard
from memory.errors import ArgusError
from memory.models import Evidence

MAX_CALLS_PER_STEP = 6
"""They run concurrently, sub-agents included."""


class AgentLoop:
    """After a `PauseReason` is raised, calling `run_to_answer` again resumes at the same step."""

    def __init__(
        self, run: RunContext, prompt: str, earlier_turns: Sequence[Message] = (), bounds: Evidence | None = None,
        question: str = "",
    ) -> None:  # fmt: skip
        """With `bounds` this is a sub-agent, which can access only that range. `question` follows tool results."""
        self._question = question
        self._run, self._earlier_turns, self._bounds = run, earlier_turns, bounds
        self._history: list[Message] = [UserMessage(prompt)]
        self._step_count = 0
        self._has_sent_reminder = False
        self._truncation_detector = TruncationDetector()
        self._shown_pictures: dict[str, Picture] = {}
        # The current step's calls, and the outputs of those that have completed.
        self._calls: tuple[ToolCall, ...] = ()
        self._results: dict[ToolCall, str] = {}
        self._pictures: dict[ToolCall, dict[str, Picture]] = {}
        self._subagents: dict[ToolCall, AgentLoop] = {}

    async def run_to_answer(self, client: LlmClient, on_sentence: Callable[[str, list[str]], object]) -> bool:
        """Pass each supported sentence and its references to `on_sentence`. Return whether any was dropped."""
        run = self._run
        while True:
            await self._run_calls(client)
            is_last_step = self._step_count + 1 >= run.settings.max_steps or self._is_repeating_calls()
            # The compact tool set has no `record_finding`.
            may_cite_pictures = is_last_step or self._has_sent_reminder or run.profile.is_compact
            checker = CitationChecker(run.citations, run.fact_checker.is_contradicted, on_sentence, may_cite_pictures)
            reply = await self._request_reply(client, checker, is_last_step)
            self._step_count += 1
            self._history.append(reply)
            if reply.calls and not is_last_step:
                checker.feed("\n")
                self._calls = reply.calls
                continue
            checker.finish()
            if not checker.needs_finding:
                return checker.has_dropped_sentence
            self._has_sent_reminder = True
            self._history.append(UserMessage(prompts.RECORD_FIRST))

    def _is_repeating_calls(self) -> bool:
        """Whether the last two steps made the same calls. A small model would repeat them until `max_steps`."""
        replies = [message for message in self._history if isinstance(message, ModelReply)][-2:]
        calls = [{(call.tool, call.arguments) for call in reply.calls} for reply in replies]
        return len(calls) == 2 and bool(calls[0]) and calls[0] == calls[1]

    async def _request_reply(self, client: LlmClient, checker: CitationChecker, is_last_step: bool) -> ModelReply:
        limits = self._run.limits
        while True:
            tools = self._list_tools()
            instructions = prompts.select_instructions(
                has_tools=bool(tools), is_compact=self._run.profile.is_compact, is_subagent=bool(self._bounds)
            )
            current_turn = prune_image_batches(
                self._history, 0 if "vision" in limits.unsupported else MAX_IMAGE_BATCHES
            )
            if is_last_step and tools:
                # Ollama ignores `tool_choice`, so a self-hosted model is not offered tools that it must not call.
                if limits.context_tokens and self._run.settings.provider == "openai":
                    tools = []
                current_turn.append(
                    UserMessage(
                        prompts.COMPACT_LAST_STEP.format(self._question) if self._question else prompts.LAST_STEP
                    )
                )
            elif self._question and isinstance(current_turn[-1], ToolResult):
                current_turn.append(UserMessage(prompts.COMPACT_RESULT_PROMPT.format(self._question)))
            history = fit_history(instructions, self._earlier_turns, current_turn, tools, limits.context_tokens)
            if not tools:
                history = inline_tool_results(history)
            try:
                reply = await client.request(
                    instructions, history, tools, allow_tool_calls=not is_last_step,
                    context_tokens=limits.context_tokens, on_text=checker.feed,
                )  # fmt: skip
            except UnsupportedCapabilityError as error:
                limits.unsupported.add(error.capability)
                self._discard_pictures()
                self._run.tool_context.app_context.publish_notice(str(error))
                continue
            if self._run.settings.base_url:
                size = measure_request(instructions, history, tools)
                self._truncation_detector.check_request(size, reply.input_tokens)
            return reply

    def _discard_pictures(self) -> None:
        """Make pictures that the model could not see unavailable for citations and findings."""
        for reference in self._shown_pictures:
            del self._run.citations.records[reference]
        self._shown_pictures.clear()

    def _list_tools(self) -> list[ToolSpec]:
        run = self._run
        return list_tool_specs(
            run.limits.unsupported, is_compact=run.profile.is_compact, is_subagent=bool(self._bounds)
        )

    async def _run_calls(self, client: LlmClient) -> None:
        pending = (self._run_call(client, call) for call in self._calls if call not in self._results)
        # Every call completes before an error is raised, so that none is repeated on resumption.
        for outcome in await asyncio.gather(*pending, return_exceptions=True):
            if outcome is not None:
                raise outcome
        self._history += [ToolResult(call, self._results[call]) for call in self._calls]
        picture_calls = [call for call in self._calls if self._pictures.get(call)]
        pictures = {reference: picture for call in picture_calls for reference, picture in self._pictures[call].items()}
        if pictures:
            calls = "; ".join(f"{call.tool}({call.arguments})" for call in picture_calls)
            captioned = tuple(
                (f"{reference}: {picture.caption}", picture.jpeg) for reference, picture in pictures.items()
            )
            placeholder = f"Pictures {', '.join(pictures)} are no longer shown. To see them again, call {calls}."
            self._history.append(ImageBatch(captioned, placeholder))
        self._shown_pictures |= pictures
        self._calls, self._results, self._pictures, self._subagents = (), {}, {}, {}

    async def _run_call(self, client: LlmClient, call: ToolCall) -> None:
        """A failure becomes the call's result, so that the model can correct its arguments."""
        run, executor = self._run, ToolExecutor(self._run)
        decode_guard.set(partial(run.authorize_decoding, bounds=self._bounds))
        try:
            result = await self._dispatch_call(client, executor, call)
        except (BudgetExceededError, ConfirmationRequiredError):
            raise
        except NoFootageError as error:
            run.missing_footage_reason = str(error)
            result = {"ref": run.citations.register_result(None), "error": str(error)}
        except ArgusError as error:
            result = {"error": str(error)}
        except Exception:
            logging.getLogger(__name__).exception("The tool %s failed", call.tool)
            result = {"error": "The tool failed. Try another way."}
        self._results[call], self._pictures[call] = to_json(result), executor.pictures
        summary = call.tool.replace("_", " ").capitalize()[:60] + (f": {result['error']}" if "error" in result else "")
        frames = tuple(picture.evidence for picture in executor.pictures.values())
        run.emit(ToolStep(call.tool, summary, frames, run.budget.dollars))

    async def _dispatch_call(self, client: LlmClient, executor: ToolExecutor, call: ToolCall) -> dict[str, object]:
        if call.tool not in {tool.name for tool in self._list_tools()}:
            raise ArgusError("There is no such tool. Use one of those offered.")
        if self._calls.index(call) >= MAX_CALLS_PER_STEP:
            raise ArgusError(f"At most {MAX_CALLS_PER_STEP} tools run in one step. Call it again.")
        if call.tool == RECORD_FINDING.name:
            return await asyncio.to_thread(executor.record_finding, call, self._shown_pictures)
        if call.tool == SPAWN_SUBAGENT.name:
            return await self._run_subagent(client, call)
        if self._run.profile.is_compact:
            picture_calls = [tool_call for tool_call in self._calls if _returns_pictures(tool_call)]
            if call in picture_calls[1:]:
                raise ArgusError("Only one picture fits in a step. Call it again.")
        return await executor.execute(call)

    async def _run_subagent(self, client: LlmClient, call: ToolCall) -> dict[str, object]:
        if call not in self._subagents:
            task = validate_arguments(SubagentTask, call.arguments)
            self._subagents[call] = await asyncio.to_thread(self._create_subagent, task)
        report = []
        await self._subagents[call].run_to_answer(
            client, lambda text, references: report.append(f"{text} [{', '.join(references)}]")
        )
        return {"report": " ".join(report) or prompts.CANNOT_TELL}

    def _create_subagent(self, task: SubagentTask) -> "AgentLoop":
        context, as_of = self._run.tool_context, self._run.as_of
        source = resolve_source(context, task.source)
        start, end = (parse_timestamp(str(time), as_of, source) for time in (task.start, task.end))
        bounds = VideoRange(context, as_of, source.name, start, end).span
        prompt = (
            f"Watch {to_json(source.name)} from {format_iso(bounds.start)} to {format_iso(bounds.end)}. {task.task}"
        )
        return AgentLoop(self._run, prompt, bounds=bounds)


def _returns_pictures(call: ToolCall) -> bool:
    return call.tool in TOOLS and ToolTrait.RETURNS_PICTURES in TOOLS[call.tool].traits
