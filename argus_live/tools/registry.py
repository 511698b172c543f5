"""The tools that an LLM or an MCP client may call, and the validation of their arguments."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto
from functools import cached_property
from typing import Annotated, Any, TypeVar, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, WithJsonSchema, create_model
from pydantic.json_schema import GenerateJsonSchema

from argus_live.core.time import parse_timestamp
from argus_live.queries.sources import (
    list_sources,
)
from argus_live.tools import claims, enrollment, events, inspection, notes, tracking, transcripts, video
from argus_live.tools.arguments import Timestamp
from argus_live.tools.context import ToolContext
from memory.errors import ArgusError
from memory.models import Source

M = TypeVar("M", bound=BaseModel)

MAX_ARGUMENT_CHARS = 4000
"""The longest valid arguments are a few short phrases."""

TIME_FORMAT_HELP = "A time is ISO 8601, or words such as '5 minutes ago', or for a video file the seconds into it."

TimeArgument = Annotated[str | float, WithJsonSchema({"type": "string", "description": "a time"})]


class ToolTrait(Flag):
    DECODES_VIDEO = auto()
    """Slow, and counted against the video budget."""
    RETURNS_PICTURES = auto()
    """Not offered to a model without vision."""
    NOT_CITABLE = auto()
    """The result is a navigation aid, not evidence."""


class ToolArguments(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class _CompactSchemaGenerator(GenerateJsonSchema):
    """Omits titles and null alternatives, which would double the size of every request."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> dict[str, Any]:
        return {key: value for key, value in super().default_schema(schema).items() if value is not None}


@dataclass(frozen=True)
class Tool:
    name: str
    function: Callable[..., object]
    traits: ToolTrait = ToolTrait(0)  # noqa: RUF009  (a flag is immutable)
    side_effect: str = ""
    """For a tool that changes the memory: a format string over its arguments, for the confirmation prompt."""

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    @cached_property
    def schema(self) -> dict[str, Any]:
        return build_schema(self._model)

    def parse_arguments(self, context: ToolContext, as_of: float, arguments_json: str) -> dict[str, Any]:
        """Validate the caller's JSON, and return the function's keyword arguments.

        This is the trust boundary: `source` must name a configured source, and no other argument of any tool
        selects what is read.
        """
        arguments = {
            name: value for name, value in validate_arguments(self._model, arguments_json) if value is not None
        }
        source = None
        if "source" in arguments or "source" in self._required:
            source = resolve_source(context, arguments.get("source"))
            arguments["source"] = source.name
        elif len(sources := list_sources(context.app_context)) == 1:
            [source] = sources
        return arguments | {
            name: parse_timestamp(str(arguments[name]), as_of, source)
            for name in self._time_parameters & arguments.keys()
        }

    def run(self, context: ToolContext, as_of: float, arguments: dict[str, Any]) -> object:
        return self.function(context, as_of, **arguments)

    @cached_property
    def _parameters(self) -> dict[str, tuple[Any, Any]]:
        """The annotation and default of each parameter after `context` and `as_of`."""
        hints = get_type_hints(self.function, include_extras=True)
        return {
            parameter.name: (hints[parameter.name], parameter.default)
            for parameter in [*inspect.signature(self.function).parameters.values()][2:]
        }

    @cached_property
    def _required(self) -> set[str]:
        return {name for name, (_, default) in self._parameters.items() if default is inspect.Parameter.empty}

    @cached_property
    def _time_parameters(self) -> set[str]:
        return {name for name, (hint, _) in self._parameters.items() if Timestamp in (hint, *get_args(hint))}

    @cached_property
    def _model(self) -> type[ToolArguments]:
        fields: dict[str, Any] = {}
        for name, (hint, _) in self._parameters.items():
            annotation = TimeArgument if name in self._time_parameters else hint
            # Models often pass null for an omitted argument, and omit `source` when there is only one.
            fields[name] = (annotation, ...) if name in self._required - {"source"} else (annotation | None, None)
        return create_model(self.name, __base__=ToolArguments, **fields)


def build_schema(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema(schema_generator=_CompactSchemaGenerator)
    return {key: value for key, value in schema.items() if key not in ("title", "description")}


def validate_arguments(model: type[M], arguments_json: str) -> M:
    """Validate `arguments_json` against `model`. The error lists up to four problems on one line."""
    if len(arguments_json) > MAX_ARGUMENT_CHARS:
        raise ArgusError(f"The arguments are too long. Keep them under {MAX_ARGUMENT_CHARS} characters.")
    try:
        return model.model_validate_json(arguments_json or "{}")
    except ValidationError as error:
        problems = (
            f"{problem['loc'][0] if problem['loc'] else 'arguments'}: {problem['msg']}"
            for problem in error.errors()[:4]
        )
        raise ArgusError(
            f"Those arguments are not valid ({'; '.join(problems)}). Correct them and try again."
        ) from None


def resolve_source(context: ToolContext, name: str | None) -> Source:
    """Return the source called `name`, or the only source if `name` is None."""
    sources = list_sources(context.app_context)
    matching = [source for source in sources if name in (source.name, None)]
    if len(matching) != 1:
        names = ", ".join(source.name for source in sources[-video.MAX_SOURCES :]) or "none yet"
        raise ArgusError(f"The source must be the name of one of Argus's cameras or videos: {names}.")
    return matching[0]


TOOLS = {
    tool.name: tool
    for tool in (
        Tool("search_memory", events.search_memory),
        Tool("get_object_locations", events.get_object_locations),
        Tool("get_event_timeline", events.get_event_timeline),
        Tool("get_activity_summary", events.get_activity_summary),
        Tool("get_visit_statistics", claims.get_visit_statistics),
        Tool("check_claim", claims.check_claim),
        Tool("teach_thing", enrollment.teach_thing, side_effect='call that thing "{name}"'),
        Tool("correct_thing", enrollment.correct_thing, side_effect='never take that thing for "{name}" again'),
        Tool("rename_thing", enrollment.rename_thing, side_effect='give "{name}" the name "{new_name}"'),
        Tool("remember", notes.remember, side_effect='remember "{text}"'),
        Tool("recall", notes.recall),
        Tool("search_findings", notes.search_findings),
        Tool("locate", transcripts.locate),
        Tool("browse_video", transcripts.browse_video, ToolTrait.NOT_CITABLE),
        Tool("search_passages", transcripts.search_passages),
        Tool("get_transcript", transcripts.get_transcript),
        Tool("get_video_info", video.get_video_info),
        Tool("list_frames", video.list_frames, ToolTrait.DECODES_VIDEO),
        Tool("extract_frames", video.extract_frames, ToolTrait.DECODES_VIDEO | ToolTrait.RETURNS_PICTURES),
        Tool("extract_frame_at", video.extract_frame_at, ToolTrait.DECODES_VIDEO | ToolTrait.RETURNS_PICTURES),
        Tool("inspect_region", video.inspect_region, ToolTrait.DECODES_VIDEO | ToolTrait.RETURNS_PICTURES),
        Tool("inspect_object", video.inspect_object, ToolTrait.DECODES_VIDEO | ToolTrait.RETURNS_PICTURES),
        Tool("read_text", inspection.read_text, ToolTrait.DECODES_VIDEO),
        Tool("count_objects", inspection.count_objects, ToolTrait.DECODES_VIDEO),
        Tool("compare_frames", inspection.compare_frames, ToolTrait.DECODES_VIDEO),
        Tool("look_again", inspection.look_again, ToolTrait.DECODES_VIDEO),
        Tool("track_objects", tracking.track_objects, ToolTrait.DECODES_VIDEO),
        Tool("find_first_and_last", tracking.find_first_and_last, ToolTrait.DECODES_VIDEO),
    )
}
