"""Evaluating event rules against the log, so that one real movement raises one alert."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from argus_live.alerts.appearance import AppearanceMatcher
from argus_live.alerts.inbox import AlertInbox
from argus_live.alerts.matching import is_active, matches_kind_and_zone, matches_subject, resolve_subject
from argus_live.core.context import AppContext
from argus_live.nlg.events import ResponseGenerator
from argus_live.nlg.phrases import format_definite, join_sentences, select_verb_form
from argus_live.queries.entity_resolver import Vocabulary
from memory.labels import MOVERS
from memory.models import Event, EventType
from memory.repositories.alert_rules import AlertRule, AlertRuleRepository, Condition
from memory.repositories.alerts import Alert, AlertRepository

HISTORY_EVENT_COUNT = 12
"""How many earlier events of an object can belong to the same movement or visit."""
SAME_VISIT_S = 30.0
"""A person who re-enters a zone within this time has come to it once."""
SAME_MOVEMENT_S = 60.0
"""An object that is out of view for longer returns in a new movement."""
REGRASP_S = 3.0
"""An object that is picked up again this soon after being put down is still in the same movement."""
OUTCOME_TIMEOUT_S = 8.0
"""How long the delivery of "picked up" waits to be amended with the object's destination."""
LATE_LABEL_TIMEOUT_S = 300.0
"""How long an event is evaluated again whenever its object's label or name changes."""
MAX_STATE_AGE_S = 60.0
"""An older `state_changed` event comes from applying a region to the recording, and raises no alert."""

_PUT_BACK = (EventType.REVEALED, EventType.REAPPEARED)


class EventEvaluator:
    """Call `evaluate_new_events` and `evaluate_relabeled_events` in a transaction, whose lock guards their state."""

    def __init__(
        self, app_context: AppContext, inbox: AlertInbox, matcher: AppearanceMatcher, clock: Callable[[], float]
    ) -> None:
        self._app_context, self._inbox, self._matcher, self._clock = app_context, inbox, matcher, clock
        self._rules, self._alerts = AlertRuleRepository(app_context.database), AlertRepository(app_context.database)
        self._recent_events: dict[int, tuple[float, Event]] = {}
        """By event id: when it was first evaluated, and the event as it was last evaluated."""

    def has_work(self) -> bool:
        """Return whether a transaction for the rules without a description is needed."""
        last_id = self._app_context.event_log.get_last_id()
        return bool(self._recent_events) or any(rule.evaluated_event < last_id for rule in self._list_rules())

    def evaluate_new_events(self) -> None:
        while (rules := self._list_rules()) and (
            events := self._app_context.event_log.list_events_after(min(rule.evaluated_event for rule in rules))
        ):
            for event in self._select_live_changes(events):
                self._evaluate_event(
                    event, self._select_rules(event, [rule for rule in rules if rule.evaluated_event < event.id])
                )
                if event.object is not None and event.label not in MOVERS:
                    self._recent_events[event.id] = (self._clock(), event)
            self._rules.set_evaluated_event(rules, events[-1].id)

    def evaluate_relabeled_events(self) -> None:
        for event_id, (evaluated_at, previous) in list(self._recent_events.items()):
            event = self._app_context.event_log.get_event(event_id)
            if event is None or self._clock() - evaluated_at > LATE_LABEL_TIMEOUT_S:
                del self._recent_events[event_id]
            elif (event.label, event.name) != (previous.label, previous.name):
                self._recent_events[event_id] = (evaluated_at, event)
                self._evaluate_event(
                    event, self._select_rules(event, [rule for rule in self._list_rules() if rule.after < event.id])
                )

    def evaluate_described_rules(self) -> None:
        """Call this outside any transaction, as it runs a model. Events wait in the log until that is ready."""
        for rule in self._list_rules(is_described=True):
            events = self._app_context.event_log.list_events_after(rule.evaluated_event)
            if not (events and self._matcher.is_ready()):
                continue
            vocabulary = Vocabulary(self._app_context)
            matching_events = [
                event
                for event in self._select_live_changes(events)
                if self._matcher.matches(rule.spec.subject, event, vocabulary)
            ]
            with self._app_context.database.transaction():
                # An event may have been erased while the model was running.
                for event in filter(
                    None, (self._app_context.event_log.get_event(event.id) for event in matching_events)
                ):
                    self._evaluate_event(_apply_description(event, rule), [rule])
                self._rules.set_evaluated_event([rule], events[-1].id)

    def _list_rules(self, *, is_described: bool = False) -> list[AlertRule]:
        rules = (rule for rule in self._rules.list_rules() if rule.spec.condition is Condition.EVENT)
        return [rule for rule in rules if rule.spec.is_described == is_described]

    def _select_live_changes(self, events: Sequence[Event]) -> list[Event]:
        live_sources = {source.name for source in self._app_context.sources.list_all() if source.live}
        return [event for event in events if event.source in live_sources and self._is_recent_change(event)]

    def _select_rules(self, event: Event, rules: Sequence[AlertRule]) -> list[AlertRule]:
        """Return the rules whose subject `event` is about."""
        vocabulary = Vocabulary(self._app_context)
        return [
            rule for rule in rules if matches_subject(rule.spec, event, resolve_subject(rule.spec.subject, vocabulary))
        ]

    def _is_recent_change(self, event: Event) -> bool:
        if event.kind is EventType.STATE_CHANGED:
            return self._clock() - event.time < MAX_STATE_AGE_S
        return event.label in MOVERS or not self._app_context.event_log.is_initial_detection(event)

    def _evaluate_event(self, event: Event, rules: Sequence[AlertRule]) -> None:
        history = self._list_earlier_events(event)
        movement = [] if event.label in MOVERS else _select_same_movement(event, history)
        due_rules = [rule for rule in rules if _is_due(rule, event, history, movement)]
        fired_rules = [rule for rule in due_rules if self._rules.mark_fired(rule, event.time)]
        if self._alerts.find_by_events([event.id]):
            return
        start = movement[-1].time if movement else event.time
        if fired_rules:
            alert = Alert(self._describe_alert(event, movement), start, event.time, event.source, event, event.picture)
            not_before = self._clock() + OUTCOME_TIMEOUT_S if event.kind is EventType.HELD else 0.0
            self._inbox.add_alert(alert, fired_rules[0], not_before)
        elif event.kind not in (EventType.HELD, EventType.HIDDEN):
            for alert in self._alerts.find_by_events([earlier.id for earlier in movement])[-1:]:
                self._alerts.amend_alert(alert.id, self._describe_alert(event, movement), event)

    def _list_earlier_events(self, event: Event) -> list[Event]:
        """Newest first."""
        if event.object is None:
            return []
        return self._app_context.event_log.list_events(
            object_id=event.object, after=event.id, newest_first=True, limit=HISTORY_EVENT_COUNT
        )

    def _describe_alert(self, event: Event, movement: Sequence[Event]) -> str:
        """The text has no relative time, because it is read later."""
        subject, generator = format_definite(event), ResponseGenerator(self._app_context, event.time)
        if event.kind in _PUT_BACK and any(earlier.kind is EventType.HELD for earlier in movement):
            location = generator.location_describer.describe(event, event.time, brief=True)
            return join_sentences(
                f"{subject} {select_verb_form(subject, 'was', 'were')} picked up and put back {location}"
            )
        time_text = generator.describe_time(event.time, event.source)
        return join_sentences(generator.describe_event(event).removesuffix(time_text).rstrip(", "))


def _apply_description(event: Event, rule: AlertRule) -> Event:
    """Label `event` with the description that it matched, for the alert's text. A taught name still outranks that."""
    return event if event.label in MOVERS else replace(event, label=rule.spec.subject)


def _select_same_movement(event: Event, history: Sequence[Event]) -> list[Event]:
    """Return the newest events of `history` that lead up to `event` without the object staying at rest."""
    movement = []
    for later, earlier in pairwise([event, *history]):
        if earlier.kind is EventType.HELD:
            is_connected = True
        elif earlier.kind is EventType.DISAPPEARED:
            is_connected = later.time - earlier.time <= SAME_MOVEMENT_S
        else:
            is_connected = later.kind is EventType.HELD and later.time - earlier.time <= REGRASP_S
            is_connected = is_connected and earlier.kind is not EventType.HIDDEN
        if not is_connected:
            break
        movement.append(earlier)
    return movement


def _is_due(rule: AlertRule, event: Event, history: Sequence[Event], movement: Sequence[Event]) -> bool:
    def is_covered(candidate: Event) -> bool:
        is_in_scope = candidate.id > rule.after and is_active(rule.spec, candidate.time)
        return is_in_scope and matches_kind_and_zone(rule.spec, candidate)

    if not is_covered(event):
        return False
    if event.label in MOVERS:
        recent = (earlier for earlier in history if event.time - earlier.time <= SAME_VISIT_S)
        return event.kind is EventType.DISAPPEARED or not any(
            is_covered(earlier) for earlier in recent if event.kind in (EventType.MOVED, EventType.REAPPEARED)
        )
    is_carried_back = event.kind is EventType.HELD and bool(history) and history[0].kind is EventType.DISAPPEARED
    return not is_carried_back and not any(map(is_covered, movement))
