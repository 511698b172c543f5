"""Alert evaluation on a virtual clock, over a log that a test writes."""

import time
from datetime import datetime

import pytest

from argus_live.alerts.appearance import AppearanceMatcher
from argus_live.alerts.inbox import AlertInbox
from argus_live.alerts.monitor import AlertMonitor
from argus_live.alerts.service import AlertRuleService
from argus_live.alerts.timer_evaluator import TimerEvaluator
from argus_live.core.context import AppContext
from argus_live.inference.open_vocabulary import OpenVocabularyProvider
from argus_live.recording.reader import RecordingReader


@pytest.fixture
def new_york(monkeypatch):
    """In 2026, clocks go forward on March 8 and back on November 1."""
    monkeypatch.setenv("TZ", "America/New_York")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def parse_local(text):
    """`text` is a local time of 2026, as in "03-02 22:30"."""
    return datetime.fromisoformat(f"2026-{text}").timestamp()


class VirtualClock:
    def __init__(self, now):
        self.now = now

    def __call__(self):
        return self.now


class AlertSimulation:
    def __init__(self, context, now, expected_cameras=()):
        self.clock, self.context, self._expected_cameras = VirtualClock(now), context, expected_cameras
        self.announced = []
        self._start()

    def restart(self):
        """Keep nothing but the data directory."""
        self.context = AppContext(self.context.settings)
        self._start()

    def advance_to(self, timestamp, step_s=600):
        """Poll at every step, and return the texts of the alerts that were announced on the way."""
        count = len(self.announced)
        while True:
            self.clock.now = min(self.clock.now + step_s, timestamp)
            self.monitor.poll()
            if self.clock.now >= timestamp:
                return [alert.text for alert in self.announced[count:]]

    def _start(self):
        self.rules, self.inbox = AlertRuleService(self.context, self.clock), AlertInbox(self.context)
        self.inbox.announcements.listen(self.announced.append)
        models = OpenVocabularyProvider(self.context.models, lambda: self.context.settings.detect.open_vocabulary)
        matcher = AppearanceMatcher(self.context, models)
        timers = TimerEvaluator(
            self.context, self.inbox, RecordingReader(self.context), matcher, lambda: self._expected_cameras
        )
        self.monitor = AlertMonitor(self.context, self.inbox, timers, matcher, self.clock)
