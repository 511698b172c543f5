"""The LLM check of `argus doctor` and the settings page."""

import asyncio

import numpy as np

from argus_live.agent.budget import Budget
from argus_live.agent.context_window import TruncationDetector, measure_request, select_profile
from argus_live.agent.errors import ContextOverflowError, UnsupportedCapabilityError
from argus_live.agent.messages import ImageBatch, Message, UserMessage
from argus_live.agent.model_limits import ModelLimits
from argus_live.agent.providers import open_client
from argus_live.agent.tool_specs import list_tool_specs
from argus_live.settings.llm import LlmSettings
from processors.media.images import to_jpeg

INSTRUCTIONS = "This is a connection test. Call no tool."


def check_connection(settings: LlmSettings) -> str:
    """Send the real tool schemas and a test picture, but nothing from the memory, and list the capabilities. Blocks."""
    limits = asyncio.run(_probe_limits(settings))
    capabilities = (f"{'without' if name in limits.unsupported else 'with'} {name}" for name in ("vision", "tools"))
    summary = f"{settings.model} replied, {' and '.join(capabilities)}"
    if select_profile(limits.context_tokens).is_compact:
        summary += f", in compact mode for a context of {limits.context_tokens:,} tokens (llm.context_tokens)"
    return summary


async def _probe_limits(settings: LlmSettings) -> ModelLimits:
    picture = ImageBatch((("A grey test picture.", to_jpeg(np.full((64, 64, 3), 128, np.uint8))),))
    limits = ModelLimits.from_settings(settings)
    async with open_client(settings, Budget(LlmSettings())) as client:
        while True:
            history: list[Message] = [] if "vision" in limits.unsupported else [picture]
            history.append(UserMessage("Reply with the word OK."))
            is_compact = select_profile(limits.context_tokens).is_compact
            tools = list_tool_specs(limits.unsupported, is_compact=is_compact, is_subagent=False)
            try:
                reply = await client.request(INSTRUCTIONS, history, tools, context_tokens=limits.context_tokens)
                TruncationDetector().check_request(measure_request(INSTRUCTIONS, history, tools), reply.input_tokens)
                return limits
            except UnsupportedCapabilityError as error:
                limits.unsupported.add(error.capability)
            except ContextOverflowError as error:
                limits.reduce_context(error)
