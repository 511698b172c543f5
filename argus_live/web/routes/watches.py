"""Watches, which are alert rules: "tell me when the bag moves"."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from argus_live.alerts.request import build_rule_spec
from argus_live.alerts.schedule import format_time_of_day
from argus_live.alerts.service import AlertRuleService
from argus_live.core.time import format_iso
from argus_live.core.time.time_range import WEEKDAYS
from argus_live.web.dependencies import Context, Id, NameField
from memory.models import EventType
from memory.repositories.alert_rules import AlertRule, Condition, RuleSpec

router = APIRouter(prefix="/api", tags=["Watches"])

TimeOfDay = Annotated[str, Field(min_length=1, max_length=12, examples=["22:00"])]


class NewWatch(BaseModel):
    what: NameField | None = Field(None, description="A taught name, a noun such as `person`, a state, or `anything`.")
    kinds: list[EventType] | None = Field(None, min_length=1, max_length=len(EventType))
    zone: NameField | None = None
    source: NameField | None = None
    once: bool = False
    value: NameField | None = Field(None, description="A value of the state that `what` names.")
    after: TimeOfDay | None = Field(None, description="The local time at which the daily window starts.")
    before: TimeOfDay | None = Field(None, description="The time at which it ends; with `absent`, the deadline.")
    days: list[NameField] = Field([], max_length=7, description="Names of days, `weekdays` or `weekends`.")
    duration_s: float | None = Field(None, allow_inf_nan=False, description="How long it must last.")
    absent: bool = Field(False, description="Fire if it has not happened by `before`, or for `duration_s`.")
    brief_at: TimeOfDay | None = Field(None, description="Send the daily brief at this time.")

    def build_spec(self) -> RuleSpec:
        return build_rule_spec(
            subject_text=self.what, kinds=self.kinds or (), **self.model_dump(exclude={"what", "kinds"})
        )


@dataclass
class WatchPreview:
    description: str
    """The whole watch, read back as a sentence."""
    doubts: list[str]
    """Why it cannot fire yet, such as a thing that was never taught."""


@dataclass
class WatchRecord(WatchPreview):
    id: int
    text: str
    what: str
    kinds: list[EventType]
    zone: str | None
    source: str | None
    once: bool
    condition: Condition
    value: str | None
    after: str | None
    before: str | None
    days: list[str]
    duration_s: float | None
    expires: str | None


@router.get("/watches")
def list_watches(context: Context) -> list[WatchRecord]:
    """The watches that are set."""
    service = context.services.alert_rules
    return [_build_record(service, rule) for rule in service.list_rules()]


@router.post("/watches", status_code=201)
def add_watch(context: Context, body: NewWatch) -> WatchRecord:
    """Set a watch. Its alerts go to the inbox and the event stream."""
    service = context.services.alert_rules
    return _build_record(service, service.add_rule(body.build_spec()))


@router.post("/watches/preview")
def preview_watch(context: Context, body: NewWatch) -> WatchPreview:
    """Read a watch back without setting it."""
    service = context.services.alert_rules
    spec = service.validate_rule(body.build_spec())
    return WatchPreview(service.describe_rule(spec), list(service.list_warnings(spec)))


@router.delete("/watches/{watch_id}", status_code=204)
def cancel_watch(context: Context, watch_id: Id) -> None:
    """Cancel a watch."""
    context.services.alert_rules.cancel_rule(watch_id)


def _build_record(service: AlertRuleService, rule: AlertRule) -> WatchRecord:
    spec, schedule = rule.spec, rule.spec.schedule
    after, before = (
        None if minute is None else format_time_of_day(minute)
        for minute in (schedule.start_minute, schedule.end_minute)
    )
    return WatchRecord(
        service.describe_rule(spec), list(service.list_warnings(spec)), rule.id, service.summarize_rule(spec),
        spec.subject, sorted(spec.kinds), spec.zone, spec.source, spec.once, spec.condition, spec.value, after, before,
        [WEEKDAYS[day] for day in sorted(schedule.weekdays)], spec.duration_s,
        format_iso(spec.expires) if spec.expires else None,
    )  # fmt: skip
