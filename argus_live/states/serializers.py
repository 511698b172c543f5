"""The JSON form of a state region, shared by HTTP, the CLI and MQTT."""

from typing_extensions import TypedDict

from argus_live.core.serializers import serialize_box
from argus_live.core.time import format_iso
from argus_live.states.queries import StateStatus


class StateRecord(TypedDict):
    name: str
    source: str
    box: list[float]
    values: list[str]
    value: str | None
    last_value: str | None
    since: str | None


def build_state_record(status: StateStatus) -> StateRecord:
    region = status.region
    return StateRecord(
        name=region.name,
        source=region.source,
        box=serialize_box(region.box),
        values=list(region.values),
        value=status.value,
        last_value=status.last_value,
        since=None if status.since is None else format_iso(status.since),
    )
