"""Scripted days on a virtual clock, across midnight, daylight-saving changes and restarts."""

from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from argus_live.alerts.matching import ANY_HANDLING
from argus_live.alerts.schedule import WORKING_DAYS, find_last_closed_window, find_window
from argus_live.core.settings_updates import change_settings
from argus_live.core.time.time_range import DAY, HOUR
from memory.models import EventType
from memory.repositories.alert_rules import Condition, RuleSpec, Schedule
from memory.repositories.states import StateExample, StateReading, StateRepository
from tests.event_log_builder import LEFT, MIDDLE, RIGHT, EventLogBuilder
from tests.virtual_clock import AlertSimulation, new_york, parse_local  # noqa: F401

pytestmark = pytest.mark.usefixtures("new_york")

ARRIVAL = frozenset({EventType.APPEARED})


class Script:
    """Times are local, as `parse_local` takes them. The camera `kitchen` has a zone `door` on its left."""

    def __init__(self, context, start):
        change_settings(context, {"zones": {"kitchen": {"door": [(0, 0), (0.3, 0), (0.3, 1), (0, 1)]}}})
        context.sources.add("kitchen", live=True, location="kitchen", started=parse_local(start) - 2 * DAY)
        self.log = EventLogBuilder(context, "kitchen", start=0, length=parse_local(start) + 30 * DAY)
        self.simulation = AlertSimulation(context, parse_local(start), ["kitchen"])

    def add_rule(self, *fields, **options):
        return self.simulation.rules.add_rule(RuleSpec(*fields, **options))

    def run_until(self, text, step_s=1800):
        return self.simulation.advance_to(parse_local(text), step_s)

    def visit(self, text, duration_s=20, box=MIDDLE):
        """Return the alerts up to the end of the visit."""
        alerts = self.run_until(text)
        self.log.visit(parse_local(text), parse_local(text) + duration_s, box)
        return alerts + self.simulation.advance_to(parse_local(text) + duration_s, 10)

    def stop_between(self, start, end):
        self.run_until(start)
        self.log.log_outage(parse_local(start), parse_local(end))
        self.simulation.clock.now = parse_local(end)
        self.simulation.restart()


def test_window_crosses_midnight_and_belongs_to_its_first_day(app_context):
    script = Script(app_context, "03-05 12:00")
    script.add_rule("person", ARRIVAL, schedule=Schedule(WORKING_DAYS, 22 * 60))
    expected = {
        "03-05 21:59": 0, "03-05 22:00": 1, "03-06 05:59": 1, "03-06 06:00": 0, "03-06 23:30": 1, "03-07 01:00": 1,
        "03-07 23:00": 0, "03-09 01:00": 0, "03-09 21:30": 0, "03-09 22:30": 1,
    }  # fmt: skip
    actual = {}
    for timestamp in expected:
        actual[timestamp] = len(script.visit(timestamp))
        script.simulation.restart()
    assert actual == expected


@pytest.mark.parametrize("days", [("03-07", "03-08", "03-09"), ("10-31", "11-01", "11-02")])
def test_deadline_keeps_its_local_time_across_daylight_saving(app_context, days):
    script = Script(app_context, f"{days[0]} 07:00")
    script.add_rule("person", ARRIVAL, source="kitchen", condition=Condition.ABSENCE, schedule=Schedule(end_minute=540))
    assert script.visit(f"{days[0]} 08:30") + script.run_until(f"{days[1]} 08:59") == []
    assert script.run_until(f"{days[1]} 09:01") == ["Nobody has been on the kitchen camera by 9 am."]
    script.simulation.restart()
    assert script.visit(f"{days[2]} 08:58") + script.run_until(f"{days[2]} 23:00") == []


@pytest.mark.parametrize(("start", "end", "minute"), [("03-07", "03-09", 150), ("10-31", "11-02", 90)])
def test_brief_at_a_skipped_or_repeated_time_is_sent_once_a_day(app_context, start, end, minute):
    script = Script(app_context, f"{start} 12:00")
    script.add_rule(condition=Condition.BRIEF, schedule=Schedule(end_minute=minute))
    script.visit(f"{start} 15:00")
    first, second = script.run_until(f"{end} 12:00", step_s=900)
    assert first.startswith("Daily brief. I saw one person") and "nobody" in second


def test_brief_that_was_due_during_a_stop_is_sent_after_the_restart(app_context):
    script = Script(app_context, "03-02 07:00")
    script.add_rule(condition=Condition.BRIEF, schedule=Schedule(end_minute=480))
    script.stop_between("03-02 07:30", "03-02 08:30")
    assert len(script.run_until("03-02 08:31")) == 1
    script.simulation.restart()
    assert script.run_until("03-03 07:59") == []


def test_absence_rule_distinguishes_inactivity_from_a_coverage_gap(app_context):
    script = Script(app_context, "03-02 07:00")
    bottle = script.log.put("bottle", MIDDLE, at=parse_local("03-01 09:00"))
    script.add_rule("bottle", ANY_HANDLING, condition=Condition.ABSENCE, schedule=Schedule(end_minute=720))
    assert script.run_until("03-02 12:01") == ["The bottle hasn't moved by noon."]
    script.stop_between("03-03 08:00", "03-03 09:30")
    assert script.run_until("03-03 12:01") == [
        "I haven't seen the bottle move by noon, but I wasn't watching from 8 am to 9:30 am."
    ]
    script.stop_between("03-03 20:00", "03-05 14:00")
    assert script.run_until("03-05 14:01") == [
        "I haven't seen the bottle move by noon, but I wasn't watching, so I can't tell."
    ]
    script.log.log(bottle, EventType.HELD, parse_local("03-06 08:00"))
    assert script.run_until("03-06 13:00") == []


def test_person_who_stays_from_before_midnight_is_present(app_context):
    script = Script(app_context, "03-02 22:00")
    script.add_rule(
        "person", ARRIVAL, "door", condition=Condition.ABSENCE, schedule=Schedule(end_minute=540), once=True
    )
    script.log.visit(parse_local("03-02 23:00"), box=LEFT)
    assert script.run_until("03-03 10:00") == []
    assert script.simulation.rules.list_rules() == []


def test_inactivity_fires_once_for_each_period(app_context):
    script = Script(app_context, "03-07 20:00")
    script.add_rule("person", ARRIVAL, condition=Condition.ABSENCE, duration_s=6 * HOUR)
    assert script.visit("03-07 23:00") + script.run_until("03-08 05:59") == []
    assert script.run_until("03-08 06:01") == ["Nobody has been in view for six hours."]
    script.simulation.restart()
    assert script.visit("03-08 20:00") == []
    assert len(script.run_until("03-09 03:00")) == 1


def test_stay_is_timed_in_its_zone_across_midnight_and_a_restart(app_context):
    script = Script(app_context, "03-02 23:00")
    script.add_rule("person", ARRIVAL, "door", condition=Condition.DURATION, duration_s=120)
    assert script.visit("03-02 23:10", 110, LEFT) + script.visit("03-02 23:20", 600, RIGHT) == []
    visitor = script.log.visit(parse_local("03-02 23:50"), box=RIGHT)
    script.log.move(visitor, LEFT, at=parse_local("03-02 23:59"))
    script.log.take(visitor, at=parse_local("03-02 23:59:20"))
    script.log.bring_back(visitor, LEFT, at=parse_local("03-02 23:59:23"))
    script.stop_between("03-03 00:00:00", "03-03 00:00:10")
    assert script.run_until("03-03 00:00:59", 1) == []
    assert script.run_until("03-03 00:01:00", 1) == ["Someone has been at the door for two minutes."]
    script.simulation.restart()
    assert script.run_until("03-03 02:00") == []


@pytest.fixture
def set_fridge(app_context):
    repository = StateRepository(app_context.database)

    def set_value(text, value):
        if repository.find_region("fridge") is None:
            region_id = repository.add_region("fridge", "kitchen", RIGHT)
            for name in ("closed", "open"):
                repository.add_example(region_id, StateExample(name, 0, b""))
        repository.append_reading(repository.find_region("fridge"), StateReading(parse_local(text), value))

    return set_value


def test_state_duration_is_elapsed_time_across_daylight_saving(app_context, set_fridge):
    script = Script(app_context, "03-08 01:00")
    set_fridge("03-08 01:00", "closed")
    script.add_rule("fridge", value="open", condition=Condition.DURATION, duration_s=300)
    for timestamp, value in {
        "01:10": "open",
        "01:14": "closed",
        "01:57": "open",
        "01:58": None,
        "01:59": "open",
    }.items():
        assert script.run_until(f"03-08 {timestamp}", 30) == []
        set_fridge(f"03-08 {timestamp}", value)
    assert script.run_until("03-08 03:01:50", 10) == []
    assert script.run_until("03-08 04:00", 10) == ["The fridge has been open for five minutes."]


def test_state_change_fires_only_while_it_is_recent(app_context, set_fridge):
    script = Script(app_context, "03-02 12:00")
    set_fridge("03-02 09:00", "closed")
    script.add_rule("fridge", value="open")
    for timestamp, value in {"10:00": "open", "10:01": "closed", "12:00": "open"}.items():
        set_fridge(f"03-02 {timestamp}", value)
    assert script.run_until("03-02 12:00:01") == ["The fridge was opened."]


def test_state_that_began_before_the_window_fires_in_each_window(app_context, set_fridge):
    script = Script(app_context, "03-02 12:00")
    set_fridge("03-02 12:00", "open")
    script.add_rule(
        "fridge", value="open", condition=Condition.DURATION, duration_s=1, schedule=Schedule(start_minute=1320)
    )
    assert [len(script.run_until(timestamp)) for timestamp in ("03-02 21:59", "03-03 21:59", "03-03 22:01")] == [
        0,
        1,
        1,
    ]


def test_camera_that_stays_offline_raises_one_alert_by_default(app_context):
    script = Script(app_context, "03-02 12:00")
    script.stop_between("03-02 12:30", "03-02 14:00")
    script.log.log_outage(parse_local("03-02 14:10"), parse_local("03-02 14:11"))
    assert script.run_until("03-02 15:00", 30) == []
    script.log.log_outage(parse_local("03-02 15:00"))
    assert script.run_until("03-02 15:03", 30) == ["The kitchen camera has been offline or covered since 3 pm."]
    script.simulation.restart()
    assert script.run_until("03-02 18:00") == []


def test_expired_rule_is_deleted(app_context):
    script = Script(app_context, "03-02 12:00")
    script.add_rule("person", ARRIVAL, expires=parse_local("03-03 00:00"))
    assert [len(script.visit(timestamp)) for timestamp in ("03-02 23:59", "03-03 00:01")] == [1, 0]
    assert script.simulation.rules.list_rules() == []


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 1439), st.integers(0, 1439), st.sampled_from(["03-05", "10-29"]))
def test_daily_windows_close_once_a_day_and_exclude_their_deadline(start_minute, end_minute, day):
    schedule = Schedule(start_minute=start_minute, end_minute=end_minute)
    hours = (parse_local(day) + hour * HOUR for hour in range(6 * 24))
    windows = sorted({find_last_closed_window(schedule, timestamp) for timestamp in hours})
    assert all(23 * HOUR <= later[1] - earlier[1] <= 25 * HOUR for earlier, later in pairwise(windows))
    assert all(find_window(schedule, end) != (start, end) for start, end in windows)
