"""Evaluating the rules that depend on the clock: absences, durations, the daily brief and camera outages."""

from collections.abc import Callable, Collection
from dataclasses import replace

from argus_live.alerts.appearance import AppearanceMatcher
from argus_live.alerts.history import Period, RuleHistory
from argus_live.alerts.inbox import AlertInbox
from argus_live.alerts.responses import describe_absence, describe_deadline, describe_situation, describe_subject
from argus_live.alerts.schedule import find_last_closed_window, find_window
from argus_live.core.context import AppContext
from argus_live.core.time import TimeRange, describe_duration
from argus_live.core.time.formatter import format_clock_time
from argus_live.core.time.time_range import DAY
from argus_live.nlg.brief import describe_brief
from argus_live.nlg.events import ResponseGenerator
from argus_live.nlg.phrases import join_sentences, select_verb_form
from argus_live.queries.brief import build_brief
from argus_live.queries.entity_resolver import Vocabulary
from argus_live.queries.scope import build_scope
from argus_live.recording.reader import RecordingReader
from memory.errors import ArgusError
from memory.models import EventType
from memory.repositories.alert_rules import ALWAYS, AlertRule, AlertRuleRepository, Condition, RuleSpec
from memory.repositories.alerts import Alert, AlertRepository
from memory.repositories.event_writer import EventWriter

LOG_LATENCY_S = 5.0
"""A deadline is evaluated this long after it passes, when the events before it have been logged."""
PICTURE_WIDTH_PX = 480
OUTAGE_RULE_TEXT = "a camera stays offline or covered"


class TimerEvaluator:
    """For one thread. `list_expected_cameras` returns the cameras that should be sending a picture."""

    def __init__(
        self,
        app_context: AppContext,
        inbox: AlertInbox,
        reader: RecordingReader,
        matcher: AppearanceMatcher,
        list_expected_cameras: Callable[[], Collection[str]],
    ) -> None:
        self._app_context, self._inbox, self._reader = app_context, inbox, reader
        self._list_expected_cameras = list_expected_cameras
        self._rules, self._alerts = AlertRuleRepository(app_context.database), AlertRepository(app_context.database)
        self._matcher, self._history = matcher, RuleHistory(app_context, matcher)
        self._expected_since: dict[str, float] = {}
        self._next_evaluation_by_rule: dict[int, float] = {}

    def evaluate(self, now: float) -> None:
        for rule in self._rules.list_rules():
            if rule.spec.is_described and not self._matcher.is_ready():
                continue
            if rule.spec.has_deadline:
                self._evaluate_deadline(rule, now)
            if rule.spec.expires and now >= rule.spec.expires + LOG_LATENCY_S:
                self._rules.remove_rule(rule.id)
            elif rule.spec.duration_s and (window := find_window(rule.spec.schedule, now)):
                if rule.spec.condition is Condition.DURATION:
                    self._evaluate_duration(rule, rule.spec.duration_s, window[0], now)
                else:
                    self._evaluate_inactivity(rule, rule.spec.duration_s, window[0], now)
        self._evaluate_outages(now)

    def _evaluate_deadline(self, rule: AlertRule, now: float) -> None:
        """Of the deadlines that passed while Argus was stopped, only the last is evaluated."""
        spec = rule.spec
        start, deadline = find_last_closed_window(spec.schedule, min(now - LOG_LATENCY_S, spec.expires or now))
        if deadline <= max(rule.created, rule.evaluated_until):
            return
        if spec.condition is Condition.BRIEF:
            self._fire_rule(rule, self._build_brief_alert(deadline), now)
        elif self._history.find_last_occurrence(spec, start, deadline) is None:
            self._fire_rule(
                rule, self._build_absence_alert(spec, start, deadline, describe_deadline(spec.schedule)), now
            )
        elif spec.once:
            self._rules.remove_rule(rule.id)
        else:
            self._rules.set_evaluated_until(rule.id, now)

    def _evaluate_inactivity(self, rule: AlertRule, duration_s: float, window_start: float, now: float) -> None:
        """The rule fires once for each period of inactivity, and once for each window that such a period spans."""
        if now < self._next_evaluation_by_rule.get(rule.id, 0.0):
            return
        start = rule.created if rule.spec.schedule == ALWAYS else max(rule.created, window_start)
        last = self._history.find_last_occurrence(rule.spec, max(start, rule.evaluated_until), now)
        if last is None and rule.evaluated_until >= start:
            return
        due_at = (last or start) + duration_s
        self._next_evaluation_by_rule[rule.id] = due_at
        if now >= due_at:
            self._fire_rule(
                rule,
                self._build_absence_alert(rule.spec, last or start, now, f"for {describe_duration(duration_s)}"),
                now,
            )

    def _evaluate_duration(self, rule: AlertRule, duration_s: float, window_start: float, now: float) -> None:
        """The rule fires once for each period, and once for each window that a period spans."""
        spec = rule.spec
        is_new_window = spec.schedule.has_times and rule.evaluated_until < window_start
        for period in self._history.list_periods(spec, now):
            if period.since <= rule.evaluated_until and not is_new_window:
                continue
            gaps = [] if EventType.OFFLINE in spec.kinds else self._history.list_gaps(period.source, period.since, now)
            since = gaps[-1][1] if gaps else period.since
            if now - since >= duration_s:
                subject = describe_subject(spec, Vocabulary(self._app_context))
                verb = select_verb_form(subject, "has", "have")
                text = join_sentences(
                    f"{subject} {verb} been {describe_situation(spec)} for {describe_duration(now - since)}"
                )
                self._fire_rule(rule, Alert(text, since, now, period.source, period.event), now)
                return

    def _evaluate_outages(self, now: float) -> None:
        """An outage is timed from when the camera became expected, so that Argus's own downtime does not count."""
        timeout_s = self._app_context.settings.alerts.offline_after_s
        self._expected_since = {name: self._expected_since.get(name, now) for name in self._list_expected_cameras()}
        for name, expected_since in self._expected_since.items():
            outage = self._history.find_outage(name, now) if timeout_s else None
            if outage and now - max(outage.since, expected_since) >= timeout_s and not self._is_reported(outage):
                text = f"The {name} camera has been offline or covered since {format_clock_time(outage.since)}."
                self._inbox.add_alert(
                    Alert(text, outage.since, outage.since, name, outage.event, None, None, OUTAGE_RULE_TEXT)
                )

    def _is_reported(self, outage: Period) -> bool:
        return outage.event is None or bool(self._alerts.find_by_events([outage.event.id]))

    def _build_absence_alert(self, spec: RuleSpec, start: float, end: float, time_phrase: str) -> Alert:
        cameras, vocabulary = self._history.list_relevant_cameras(spec, start), Vocabulary(self._app_context)
        gaps = sorted({gap for name in cameras for gap in self._history.list_gaps(name, start, end)})
        text = f"{describe_absence(spec, vocabulary, is_observed=bool(gaps or not cameras))} {time_phrase}"
        if not cameras or (start, end) in gaps:
            text += ", but I wasn't watching, so I can't tell"
        elif len(gaps) == 1:
            text += f", but I wasn't watching from {format_clock_time(gaps[0][0])} to {format_clock_time(gaps[0][1])}"
        elif gaps:
            text += (
                ", but I wasn't watching for"
                f" {describe_duration(sum(last - first for first, last in gaps))} of that time"
            )
        return Alert(join_sentences(text), start, end, cameras[0] if len(cameras) == 1 else None)

    def _build_brief_alert(self, deadline: float) -> Alert:
        time_range = TimeRange(deadline - DAY, deadline, words="the last 24 hours")
        brief = build_brief(self._app_context, build_scope(self._app_context, deadline, time_range))
        text = f"Daily brief. {describe_brief(brief, ResponseGenerator(self._app_context, deadline))}"
        picture = next((item.event.picture for item in brief.items if item.event.picture), None)
        return Alert(text, time_range.start, deadline, picture=picture)

    def _fire_rule(self, rule: AlertRule, alert: Alert, now: float) -> None:
        jpeg = self._capture_picture(alert.source, alert.time) if alert.source else None
        with self._app_context.database.transaction():
            if not self._rules.mark_fired(rule, now):
                return
            self._rules.set_evaluated_until(rule.id, now)
            picture = alert.event.picture if alert.event else alert.picture
            if jpeg and alert.source:
                picture = EventWriter(self._app_context.database).add_picture(alert.source, alert.time, jpeg)
            self._inbox.add_alert(replace(alert, picture=picture), rule)

    def _capture_picture(self, source: str, timestamp: float) -> bytes | None:
        from processors.media.images import to_jpeg

        try:
            return to_jpeg(self._reader.read_frame(source, timestamp).image, PICTURE_WIDTH_PX)
        except ArgusError:
            return None  # That time is not recorded.
