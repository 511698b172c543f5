"""A rule as the CLI and HTTP give it, with times and days as text."""

from collections.abc import Collection

from argus_live.alerts.matching import ANY_CHANGE, ANY_HANDLING
from argus_live.alerts.schedule import parse_time_of_day, parse_weekdays
from memory.errors import ArgusError
from memory.models import EventType
from memory.repositories.alert_rules import ANYTHING, Condition, RuleSpec, Schedule


def build_rule_spec(
    *,
    subject_text: str | None,
    kinds: Collection[EventType],
    zone: str | None,
    source: str | None,
    once: bool,
    value: str | None,
    after: str | None,
    before: str | None,
    days: Collection[str],
    duration_s: float | None,
    absent: bool,
    brief_at: str | None,
) -> RuleSpec:
    """With `absent`, `before` is the deadline, unless `duration_s` is given."""
    if brief_at:
        if subject_text or kinds or zone or source or value or after or before or duration_s or absent:
            raise ArgusError("The daily brief takes only a time and days. Set any other watch separately.")
        schedule = Schedule(parse_weekdays(days), None, parse_time_of_day(brief_at))
        return RuleSpec(once=once, condition=Condition.BRIEF, schedule=schedule)
    if not subject_text:
        raise ArgusError("Name what to watch for, as in `argus watch person --zone door`.")
    start_minute, end_minute = (parse_time_of_day(text) if text else None for text in (after, before))
    condition = Condition.ABSENCE if absent else Condition.EVENT if duration_s is None else Condition.DURATION
    default_kinds = ANY_CHANGE if condition is Condition.EVENT else frozenset({EventType.APPEARED})
    if absent and subject_text == ANYTHING:
        default_kinds |= ANY_HANDLING
    schedule = Schedule(parse_weekdays(days), start_minute, end_minute)
    return RuleSpec(
        subject_text, frozenset(kinds) or default_kinds, zone, source, once, condition, value, duration_s, schedule
    )
