"""Taught states, such as a door that is open or closed."""

from dataclasses import dataclass

from fastapi import APIRouter
from pydantic import BaseModel, Field

from argus_live.states.serializers import StateRecord, build_state_record
from argus_live.web.dependencies import DECODING, OWNER_ONLY, Context, Name, NameField, OptionalTime
from memory.geometry import Box

router = APIRouter(prefix="/api", tags=["States"])


class NewExample(BaseModel):
    value: NameField
    time: NameField = Field("now", description="A moment that shows the value.")


class NewState(BaseModel):
    name: NameField
    source: NameField | None = Field(None, description="Required for a new state, as is `box`.")
    box: tuple[float, float, float, float] | None = None
    examples: list[NewExample] = Field(min_length=1, max_length=24)


@dataclass
class StateRemovalPreview:
    events: int


@router.get("/states")
def list_states(context: Context, at: OptionalTime = None) -> list[StateRecord]:
    """Each state with its `value`, which is null while it is unknown."""
    as_of = context.parse_optional_timestamp(at) or context.app_context.now()
    return [build_state_record(status) for status in context.services.state_queries.list_statuses(as_of)]


@router.post("/states", status_code=201, dependencies=[DECODING])
def add_state(context: Context, body: NewState) -> StateRecord:
    """Teach a state, or add examples to one. Recording older than a minute is classified in the background."""
    service = context.services.states
    source = context.require_source(body.source or service.get_region(body.name).source)
    examples = [(example.value, context.parse_timestamp(example.time, source)) for example in body.examples]
    region = service.add_examples(body.name, examples, body.source, Box(*body.box) if body.box else None)
    service.start_applying(region)
    return build_state_record(context.services.state_queries.get_status(region, context.app_context.now()))


@router.get("/states/removal")
def preview_state_removal(context: Context, name: Name) -> StateRemovalPreview:
    """How many events removing a state would delete."""
    return StateRemovalPreview(context.services.state_queries.count_changes(context.services.states.get_region(name)))


@router.delete("/states", status_code=204, dependencies=[OWNER_ONLY])
def remove_state(context: Context, name: Name) -> None:
    """Forget a state, with its history and its watches."""
    context.services.states.remove_region(name)
