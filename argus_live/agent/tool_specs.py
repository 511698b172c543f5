"""The tools that are offered to a model: all of them, or a compact set for a small context."""

from collections.abc import Collection

from pydantic import Field

from argus_live.agent.errors import Capability
from argus_live.agent.findings import Observation
from argus_live.agent.messages import ToolSpec
from argus_live.tools.arguments import SourceName
from argus_live.tools.registry import TOOLS, TimeArgument, ToolArguments, ToolTrait, build_schema


class SubagentTask(ToolArguments):
    task: str = Field(min_length=1, max_length=1000)
    """What to find out. The sub-agent knows nothing else."""
    start: TimeArgument
    end: TimeArgument
    source: SourceName | None = None


RECORD_FINDING = ToolSpec(
    "record_finding",
    "Store one thing that you plainly saw in pictures, before you answer with it. Never a guess.",
    build_schema(Observation),
)
SPAWN_SUBAGENT = ToolSpec(
    "spawn_subagent",
    "Have a sub-agent watch one range in its own context, and report in words. Call it several times in one step "
    "to watch several ranges at once. It spends from this question's budget.",
    build_schema(SubagentTask),
)

COMPACT_TOOLS = {
    "get_object_locations": ("Where a thing is or was.", "name time"),
    "get_event_timeline": ("What happened to a thing, or to anything.", "name start end limit"),
    "search_passages": ("Find words said or written in a video.", "query"),
    "count_objects": ("Count people, cars or the like in the video.", "source label start"),
    "read_text": ("Read the text in a frame.", "source time"),
    "find_first_and_last": ("When a colour or a label was in view. Give one.", "source start end colour label"),
    "extract_frame_at": ("See one frame.", "source time"),
    "inspect_object": ("See an object close up. O4 has object_id 4.", "object_id"),
    "remember": ("Keep a note, if the user asks.", "text"),
}
"""Each tool's short description, and the parameters that are shown."""


def list_tool_specs(unsupported: Collection[Capability], *, is_compact: bool, is_subagent: bool) -> list[ToolSpec]:
    if "tools" in unsupported:
        return []
    has_vision = "vision" not in unsupported
    specs = [
        ToolSpec(tool.name, tool.description, tool.schema)
        for tool in TOOLS.values()
        if (has_vision or ToolTrait.RETURNS_PICTURES not in tool.traits)
        and (not is_subagent or ToolTrait.DECODES_VIDEO in tool.traits)
    ]
    if is_compact:
        return [_build_compact_spec(spec.name) for spec in specs if spec.name in COMPACT_TOOLS]
    if has_vision:
        specs.append(RECORD_FINDING)
    return specs if is_subagent else [*specs, SPAWN_SUBAGENT]


def _build_compact_spec(name: str) -> ToolSpec:
    (description, parameters), schema = COMPACT_TOOLS[name], TOOLS[name].schema
    properties = {
        parameter: {key: value for key, value in schema["properties"][parameter].items() if key in ("type", "enum")}
        for parameter in parameters.split()
    }
    return ToolSpec(
        name, description, {"type": "object", "properties": properties, "required": schema.get("required", [])}
    )
