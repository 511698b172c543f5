"""Validating, storing and describing alert rules. A rule that any process sets fires in the running Argus."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from argus_live.alerts.description import is_description
from argus_live.alerts.matching import ANY_CAMERA, STATUS_KINDS, resolve_subject
from argus_live.alerts.responses import describe_rule, summarize_rule
from argus_live.alerts.schedule import EVENING_MINUTE, MIN_DURATION_S, MORNING_MINUTE
from argus_live.core.context import AppContext
from argus_live.core.time.time_range import DAY
from argus_live.queries.entity_resolver import Vocabulary
from memory.errors import ArgusError
from memory.models import EventType
from memory.names import normalize_name, strip_possessive
from memory.repositories.alert_rules import ANYTHING, AlertRule, AlertRuleRepository, Condition, RuleSpec
from memory.repositories.states import StateRepository
from memory.zones import GRID

MAX_RULE_COUNT = 100
"""Each event is checked against every rule, on the camera's thread."""
MAX_NAME_CHARS = 100
MAX_DURATION_S = 30 * DAY

_DURATION_KINDS = (EventType.APPEARED, EventType.STATE_CHANGED, EventType.OFFLINE)


class AlertRuleService:
    def __init__(self, app_context: AppContext, clock: Callable[[], float] = time.time) -> None:
        self._app_context, self._clock = app_context, clock
        self._rules, self._states = AlertRuleRepository(app_context.database), StateRepository(app_context.database)

    def add_rule(self, spec: RuleSpec) -> AlertRule:
        spec = self.validate_rule(spec)
        if len(self.list_rules()) >= MAX_RULE_COUNT:
            raise ArgusError(f"There are already {MAX_RULE_COUNT} watches. Cancel one first.")
        return self._rules.add_rule(spec, self._clock())

    def list_rules(self) -> list[AlertRule]:
        return self._rules.list_rules()

    def cancel_rule(self, rule_id: int) -> None:
        if not (0 < rule_id < 2**63 and self._rules.remove_rule(rule_id)):
            raise ArgusError(f"There is no watch {rule_id}. `argus watch` lists them.")

    def validate_rule(self, spec: RuleSpec) -> RuleSpec:
        """Return `spec` as it would be stored, or raise an `ArgusError` that names the part that is invalid."""
        subject_text, zone, source = (
            normalize_name(name or "") or None for name in (spec.subject, spec.zone, spec.source)
        )
        subject_text = subject_text and strip_possessive(subject_text)
        if any(len(name or "") > MAX_NAME_CHARS for name in (subject_text, zone, source)):
            raise ArgusError(f"That name is too long for a watch. Keep it under {MAX_NAME_CHARS} characters.")
        spec = self._validate_state(replace(spec, subject=subject_text or ANYTHING, zone=zone, source=source))
        if not spec.kinds and spec.condition is not Condition.BRIEF:
            raise ArgusError("A watch needs at least one kind of event, such as moved or appeared.")
        if spec.expires is not None and spec.expires <= self._clock():
            raise ArgusError("That time has already passed. Give a later one.")
        return _validate_timing(replace(spec, is_described=self._is_described(spec)))

    def describe_rule(self, spec: RuleSpec) -> str:
        return describe_rule(spec, Vocabulary(self._app_context))

    def summarize_rule(self, spec: RuleSpec) -> str:
        return summarize_rule(spec, Vocabulary(self._app_context))

    def list_warnings(self, spec: RuleSpec) -> Iterator[str]:
        """Yield each reason why the rule cannot fire at present. It is kept nevertheless, as that may change."""
        app_context, cameras = self._app_context, self._list_source_names()
        zones = {name.casefold() for names in [*GRID, *app_context.settings.zones.values()] for name in names}
        subject = resolve_subject(spec.subject, Vocabulary(app_context))
        if spec.is_described and not app_context.settings.detect.open_vocabulary:
            yield f"Argus cannot match the description {spec.subject!r} while detect.open_vocabulary is off."
        elif not (spec.is_described or subject.is_known or self._is_camera_or_state_name(spec.subject)):
            yield f"Argus does not know {spec.subject!r} yet. Teach it with `argus teach`."
        if spec.zone and spec.zone.casefold() not in zones:
            yield f"There is no zone called {spec.zone!r} yet. Draw it in the dashboard's settings."
        if spec.source and spec.source.casefold() not in cameras:
            yield f"There is no camera called {spec.source!r} yet. Check the name."

    def _list_source_names(self) -> set[str]:
        sources = (source.name for source in self._app_context.sources.list_all())
        return {name.casefold() for name in (*self._app_context.settings.cameras, *sources)}

    def _is_camera_or_state_name(self, subject_text: str) -> bool:
        is_camera = subject_text.casefold() in {ANYTHING, ANY_CAMERA, *self._list_source_names()}
        return is_camera or self._states.find_region(subject_text) is not None

    def _is_described(self, spec: RuleSpec) -> bool:
        if not self._app_context.settings.detect.open_vocabulary or self._is_camera_or_state_name(spec.subject):
            return False
        return is_description(spec.subject, Vocabulary(self._app_context))

    def _validate_state(self, spec: RuleSpec) -> RuleSpec:
        if spec.value is None:
            return spec
        region, value = self._states.find_region(spec.subject), spec.value.strip().casefold()
        if region is None:
            raise ArgusError(f"There is no state called {spec.subject!r}. Teach it with `argus states add`.")
        if value not in region.values:
            raise ArgusError(f"The {region.name} has no value {value[:40]!r}. It has: {', '.join(region.values)}.")
        return replace(spec, subject=region.name, value=value, kinds=frozenset({EventType.STATE_CHANGED}))


def _validate_timing(spec: RuleSpec) -> RuleSpec:
    schedule = spec.schedule
    if spec.duration_s is not None and not MIN_DURATION_S <= spec.duration_s <= MAX_DURATION_S:
        raise ArgusError("A watch's duration must be from one second to 30 days.")
    if spec.duration_s and spec.condition in (Condition.EVENT, Condition.BRIEF):
        raise ArgusError("Only a duration or absence watch takes a duration.")
    if spec.condition is Condition.DURATION:
        if not spec.duration_s:
            raise ArgusError("Say how long it must last, such as two minutes.")
        kinds = spec.kinds - {EventType.REAPPEARED}
        if (
            len(kinds) != 1
            or not kinds <= set(_DURATION_KINDS)
            or (EventType.STATE_CHANGED in kinds and not spec.value)
        ):
            raise ArgusError("I can time only how long something stays, a state has one value, or a camera is offline.")
    if spec.condition is Condition.ABSENCE and spec.kinds & STATUS_KINDS:
        raise ArgusError("An absence watch cannot be about a camera. Watch for it going offline.")
    if schedule.start_minute is not None and schedule.start_minute == schedule.end_minute:
        raise ArgusError("That time window is empty. Give two different times.")
    return _validate_deadline(spec) if spec.has_deadline else spec


def _validate_deadline(spec: RuleSpec) -> RuleSpec:
    schedule = spec.schedule
    if schedule.end_minute is None:
        raise ArgusError("Say by what time, such as 9 am.")
    # "By 1 am" covers the evening before.
    if (
        spec.condition is Condition.ABSENCE
        and schedule.start_minute is None
        and 0 < schedule.end_minute < MORNING_MINUTE
    ):
        return replace(spec, schedule=replace(schedule, start_minute=EVENING_MINUTE))
    return spec
