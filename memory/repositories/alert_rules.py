"""The stored alert rules, which the interfaces call watches."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from memory.database import Database
from memory.models import EventType
from memory.repositories.event_query import build_in_clause, encode_list
from memory.repositories.events import EventRepository

ANYTHING = "anything"
EVERY_DAY = frozenset(range(7))


class Condition(StrEnum):
    EVENT = "event"
    """A matching event is logged."""
    ABSENCE = "absence"
    """Nothing has matched by `Schedule.end_minute`, or for `duration_s`."""
    DURATION = "duration"
    """The result of a matching event has lasted for `duration_s`."""
    BRIEF = "brief"
    """The daily brief is due at `Schedule.end_minute`."""


@dataclass(frozen=True, slots=True)
class Schedule:
    """A daily window in minutes after local midnight. It crosses midnight if `end_minute <= start_minute`."""

    weekdays: frozenset[int] = EVERY_DAY
    """From 0 for Monday."""
    start_minute: int | None = None
    end_minute: int | None = None

    @property
    def has_times(self) -> bool:
        return self.start_minute is not None or self.end_minute is not None


ALWAYS = Schedule()


@dataclass(frozen=True, slots=True)
class RuleSpec:
    subject: str = ANYTHING
    """A taught name, a noun, a state region, a camera, or `ANYTHING`."""
    kinds: frozenset[EventType] = frozenset()
    zone: str | None = None
    source: str | None = None
    once: bool = False
    """Whether the rule is deleted when it first fires, or when its first deadline passes."""
    condition: Condition = Condition.EVENT
    value: str | None = None
    """The value of the state region that `subject` names."""
    duration_s: float | None = None
    schedule: Schedule = ALWAYS
    expires: float | None = None
    """When the rule is deleted, whether or not it has fired."""
    is_described: bool = False
    """Whether `subject` is a description, such as "red parcel", that is matched by appearance."""

    @property
    def has_deadline(self) -> bool:
        return self.condition is Condition.BRIEF or (self.condition is Condition.ABSENCE and not self.duration_s)


@dataclass(frozen=True, slots=True)
class AlertRule:
    id: int
    spec: RuleSpec
    created: float
    after: int
    """The id of the last event logged before the rule was created."""
    fired: float | None
    evaluated_event: int
    """The id of the last event that the rule has been evaluated for."""
    evaluated_until: float
    """Deadlines and periods that begin at or before this time have been handled."""


class AlertRuleRepository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def list_rules(self) -> list[AlertRule]:
        return [_build_rule(row) for row in self._database.fetch_all("select * from watches order by id")]

    def add_rule(self, spec: RuleSpec, timestamp: float) -> AlertRule:
        """Store `spec`, or return the rule that already has it."""
        with self._database.transaction():
            if existing := next((rule for rule in self.list_rules() if rule.spec == spec), None):
                return existing
            last_event_id = EventRepository(self._database).get_last_id()
            rule_id = self._database.insert(
                "watches", what=spec.subject, kinds=" ".join(sorted(spec.kinds)), zone=spec.zone, source=spec.source,
                once=spec.once, condition=spec.condition, value=spec.value, duration_s=spec.duration_s,
                weekdays="".join(map(str, sorted(spec.schedule.weekdays))), start_minute=spec.schedule.start_minute,
                end_minute=spec.schedule.end_minute, created=timestamp, after=last_event_id,
                evaluated_event=last_event_id, expires=spec.expires, is_described=spec.is_described,
            )  # fmt: skip
            return AlertRule(rule_id, spec, timestamp, last_event_id, None, last_event_id, 0.0)

    def remove_rule(self, rule_id: int) -> bool:
        return bool(self._database.execute("delete from watches where id = ?", [rule_id]).rowcount)

    def rename(self, old_name: str, new_name: str) -> None:
        self._database.execute("update watches set what = ? where what = ? collate nocase", [new_name, old_name])

    def mark_fired(self, rule: AlertRule, timestamp: float) -> bool:
        """Return False if `rule` no longer exists."""
        if rule.spec.once:
            return self.remove_rule(rule.id)
        return bool(self._database.execute("update watches set fired = ? where id = ?", [timestamp, rule.id]).rowcount)

    def set_evaluated_event(self, rules: Iterable[AlertRule], event_id: int) -> None:
        sql = f"update watches set evaluated_event = max(evaluated_event, ?) where {build_in_clause('id')}"
        self._database.execute(sql, [event_id, encode_list(rule.id for rule in rules)])

    def set_evaluated_until(self, rule_id: int, timestamp: float) -> None:
        self._database.execute("update watches set evaluated_until = ? where id = ?", [timestamp, rule_id])


def _build_rule(row: sqlite3.Row) -> AlertRule:
    spec = RuleSpec(
        row["what"], frozenset(map(EventType, row["kinds"].split())), row["zone"], row["source"], bool(row["once"]),
        Condition(row["condition"]), row["value"], row["duration_s"],
        Schedule(frozenset(map(int, row["weekdays"])), row["start_minute"], row["end_minute"]), row["expires"],
        bool(row["is_described"]),
    )  # fmt: skip
    return AlertRule(
        row["id"], spec, row["created"], row["after"], row["fired"], row["evaluated_event"], row["evaluated_until"]
    )
