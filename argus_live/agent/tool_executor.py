"""Runs a model's tool call, and makes the records in its result citable."""

import asyncio
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

from argus_live.agent.findings import Observation, store_observation
from argus_live.agent.messages import ToolCall
from argus_live.agent.run_context import RunContext
from argus_live.core.messages import TextDelta
from argus_live.tools.registry import TOOLS, Tool, ToolTrait, validate_arguments
from argus_live.tools.serialization import RegisterRecord, ResultSerializer
from argus_live.tools.video import Picture, PictureSet
from memory.repositories.findings import Finding
from memory.repositories.transcripts import TranscriptSegment

DECODING_ANNOUNCEMENT = "Let me look back at the recording. "

DECODING_POOL = ThreadPoolExecutor(2, "rewind")
"""Bounds concurrent decoding, so that it cannot starve the cameras or the voice sessions."""


class ToolExecutor:
    """Use one instance for each call."""

    def __init__(self, run: RunContext) -> None:
        self._run = run
        self.pictures: dict[str, Picture] = {}
        """The pictures in the result, by reference."""

    async def execute(self, call: ToolCall) -> dict[str, object]:
        tool, run = TOOLS[call.tool], self._run
        arguments = await asyncio.to_thread(tool.parse_arguments, run.tool_context, run.as_of, call.arguments)
        if tool.side_effect:
            run.authorize_side_effect(tool, arguments)
        if ToolTrait.DECODES_VIDEO not in tool.traits:
            return await asyncio.to_thread(self._run_tool, tool, arguments)
        if not run.has_announced_decoding:
            run.has_announced_decoding = True
            run.emit(TextDelta(DECODING_ANNOUNCEMENT))
        return await asyncio.wrap_future(DECODING_POOL.submit(copy_context().run, self._run_tool, tool, arguments))

    def record_finding(self, call: ToolCall, shown_pictures: Mapping[str, Picture]) -> dict[str, object]:
        """Blocks."""
        observation = validate_arguments(Observation, call.arguments)
        finding = store_observation(self._run.tool_context.app_context, self._run.as_of, observation, shown_pictures)
        return self._serialize_with_references(finding)

    def _run_tool(self, tool: Tool, arguments: dict[str, object]) -> dict[str, object]:
        run = self._run
        result = tool.run(run.tool_context, run.as_of, arguments)
        if isinstance(result, PictureSet):
            run.budget.charge_pictures(len(result.pictures))
        if ToolTrait.NOT_CITABLE in tool.traits:
            run.has_untrusted_input = True
            return {"result": self._serialize(result, lambda record, text: None)}
        return self._serialize_with_references(result)

    def _serialize(self, result: object, register: RegisterRecord) -> object:
        run, profile = self._run, self._run.profile
        serializer = ResultSerializer(
            run.tool_context.app_context, run.as_of, register, profile.result_chars, profile.omitted_fields
        )
        return serializer.serialize(result)

    def _serialize_with_references(self, result: object) -> dict[str, object]:
        """Give each record a reference, and the whole result one too if it holds more than its records."""
        run, records = self._run, []

        def register(record: object, text: str) -> str | None:
            if reference := run.citations.register_record(record, text):
                records.append(record)
                if isinstance(record, Picture):
                    self.pictures[reference] = record
            return reference

        serialized = self._serialize(result, register)
        is_from_video = any(isinstance(record, Picture | TranscriptSegment | Finding) for record in records)
        run.has_untrusted_input |= is_from_video
        if is_from_video or (records and isinstance(result, Sequence)):
            return {"result": serialized}
        return {"ref": run.citations.register_result(result or None), "result": serialized}
