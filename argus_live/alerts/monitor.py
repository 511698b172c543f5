"""Running the evaluators: inside each transaction that logs events, and periodically."""

import time
from collections.abc import Callable

from argus_live.alerts.appearance import AppearanceMatcher
from argus_live.alerts.event_evaluator import EventEvaluator
from argus_live.alerts.inbox import AlertInbox
from argus_live.alerts.timer_evaluator import TimerEvaluator
from argus_live.core.context import AppContext


class AlertMonitor:
    def __init__(
        self,
        app_context: AppContext,
        inbox: AlertInbox,
        timers: TimerEvaluator,
        matcher: AppearanceMatcher,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._app_context, self._inbox, self._timers, self._clock = app_context, inbox, timers, clock
        self._events = EventEvaluator(app_context, inbox, matcher, clock)

    def subscribe(self) -> None:
        """Evaluate the events that this process logs from now on. Call this once."""
        self._app_context.publisher.before_commit.listen(lambda _: self._events.evaluate_new_events())
        self._app_context.events.listen(lambda _: self._evaluate_events())

    def poll(self) -> None:
        """Evaluate the polled conditions: timers, descriptions, late labels, and events from other processes."""
        self._timers.evaluate(self._clock())
        self._events.evaluate_described_rules()
        self._evaluate_events()

    def _evaluate_events(self) -> None:
        if self._events.has_work():
            with self._app_context.database.transaction():
                self._events.evaluate_new_events()
                self._events.evaluate_relabeled_events()
        self._inbox.announce_new_alerts()
