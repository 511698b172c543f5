from dataclasses import replace

import pytest

from argus_live.alerts.matching import ANY_CHANGE, ANY_HANDLING
from argus_live.alerts.service import MAX_RULE_COUNT, AlertRuleService
from argus_live.core.context import AppContext
from argus_live.core.settings_updates import change_settings
from memory.errors import ArgusError
from memory.models import EventType
from memory.repositories.alert_rules import ANYTHING, Condition, RuleSpec, Schedule
from memory.repositories.enrollments import EnrollmentRepository
from memory.repositories.event_writer import EventWriter
from tests.event_log_builder import LEFT, MIDDLE, RIGHT, START, EventLogBuilder
from tests.names import enroll_name

ARRIVAL, DEPARTURE = frozenset({EventType.APPEARED}), frozenset({EventType.DISAPPEARED})


@pytest.fixture
def log(app_context):
    change_settings(app_context, {"zones": {"hall": {"Door": [(0, 0), (0.3, 0), (0.3, 1), (0, 1)]}}})
    app_context.sources.add("hall", live=True, location="hall", started=START - 60)
    return EventLogBuilder(app_context)


@pytest.fixture
def add_rule(container):
    return lambda *fields, **options: container.alert_rules.add_rule(RuleSpec(*fields, **options))


@pytest.fixture
def collect_alerts(container):
    """Return a function that evaluates the log, and returns the texts of the alerts that this announced."""
    announced = []
    container.inbox.announcements.listen(lambda alert: announced.append(alert.text))

    def collect():
        announced.clear()
        container.alert_monitor.poll()
        return list(announced)

    return collect


def test_pickup_is_announced_at_once_and_amended_with_its_outcome(container, log, add_rule, collect_alerts):
    bag = log.put("handbag", MIDDLE, at=0)
    add_rule("bag", ANY_HANDLING)
    log.log(bag, EventType.HELD, 10)
    assert collect_alerts() == ["The handbag was picked up in the center."]
    log.move(bag, RIGHT, at=13)
    assert collect_alerts() == []
    assert [alert.text for alert in container.inbox.list_alerts()] == ["The handbag moved to the right."]
    log.move(bag, MIDDLE, at=20)
    assert collect_alerts() == ["The handbag moved to the center."]


@pytest.mark.parametrize("kinds", [ANY_HANDLING, ANY_CHANGE | ANY_HANDLING])
@pytest.mark.parametrize(
    "sequence", ["held disappeared held reappeared", "held revealed held revealed", "held disappeared reappeared"]
)
def test_lifting_and_putting_back_is_one_alert(container, log, add_rule, collect_alerts, kinds, sequence):
    bottle = log.put("bottle", MIDDLE, at=0)
    add_rule("bottle", kinds)
    for index, kind in enumerate(sequence.split()):
        log.log(bottle, EventType(kind), 10 + 2 * index)
        collect_alerts()
    [alert] = container.inbox.list_alerts()
    assert alert.text == "The bottle was picked up and put back in the center."


def test_object_carried_back_much_later_is_not_picked_up(log, add_rule, collect_alerts):
    bottle = log.put("bottle", MIDDLE, at=0)
    log.take(bottle, at=10)
    add_rule("bottle", ANY_HANDLING)
    log.log(bottle, EventType.HELD, 900)
    log.bring_back(bottle, MIDDLE, at=902)
    assert collect_alerts() == []


def test_occlusion_and_other_objects_raise_nothing(log, add_rule, collect_alerts):
    bag, cup = log.put("handbag", MIDDLE, at=0), log.put("cup", LEFT, at=0)
    add_rule("bag", ANY_HANDLING)
    log.log(bag, EventType.HIDDEN, 5)
    log.log(bag, EventType.REVEALED, 9)
    log.move(cup, RIGHT, at=12)
    assert collect_alerts() == []


def test_person_pacing_at_the_door_arrives_once(log, add_rule, collect_alerts):
    add_rule("anyone", ARRIVAL, "door")
    visitor = log.put("person", MIDDLE, at=0)
    assert collect_alerts() == []
    for second, box in enumerate([LEFT, MIDDLE, LEFT, MIDDLE, LEFT], start=3):
        log.move(visitor, box, at=second)
    assert collect_alerts() == ["Someone went to the Door."]
    log.put("person", LEFT, at=9)
    assert collect_alerts() == ["Someone arrived at the Door."]


def test_walking_out_of_a_zone_is_leaving_it(log, add_rule, collect_alerts):
    add_rule("dog", DEPARTURE, "Door")
    log.move(log.put("dog", LEFT, at=0), MIDDLE, at=4)
    assert collect_alerts() == ["A dog went to the center."]


def test_event_that_matches_two_rules_is_one_alert(container, log, add_rule, collect_alerts):
    add_rule("cup", ARRIVAL, once=True)
    lasting = add_rule(ANYTHING, ARRIVAL)
    log.put("cup", LEFT, at=0)
    assert len(collect_alerts()) == 1
    assert [(rule.id, rule.fired) for rule in container.alert_rules.list_rules()] == [(lasting.id, START)]


def test_rule_from_another_process_fires_until_cancelled(app_context, log, collect_alerts):
    other_process, spec = AlertRuleService(AppContext(app_context.settings)), RuleSpec("cup", ARRIVAL, source="Hall")
    rule = other_process.add_rule(spec)
    assert other_process.add_rule(spec) == rule
    cup = log.put("cup", LEFT, at=0)
    log.take(cup, at=5)
    log.bring_back(cup, RIGHT, at=9)
    assert collect_alerts() == ["The cup appeared at the Door.", "The cup was put back on the right."]
    other_process.cancel_rule(rule.id)
    log.put("cup", MIDDLE, at=20)
    assert collect_alerts() == []
    with pytest.raises(ArgusError, match="There is no watch"):
        other_process.cancel_rule(rule.id)


def test_files_other_cameras_and_initial_detections_raise_no_alert(app_context, log, add_rule, collect_alerts):
    add_rule("person", ARRIVAL)
    add_rule(ANYTHING, ARRIVAL, source="yard")
    EventLogBuilder(app_context, "holiday", live=False).visit(0)
    EventLogBuilder(app_context, "yard").put("bench", LEFT, at=0)
    log.put("cup", LEFT, at=0)
    assert collect_alerts() == []


@pytest.mark.parametrize("label", ["parcel", "cardboard box"])
def test_late_label_raises_one_alert(app_context, log, add_rule, collect_alerts, label):
    add_rule("parcel", ARRIVAL)
    parcel = log.put("object", LEFT, at=0)
    assert collect_alerts() == []
    app_context.database.execute("update objects set label = ? where id = ?", [label, parcel])
    assert collect_alerts() == [f"The {label} appeared at the Door."]
    app_context.database.execute("update objects set label = 'box' where id = ?", [parcel])
    assert collect_alerts() == []


def test_rule_matches_a_taught_object_by_its_alias(app_context, log, add_rule, collect_alerts):
    EnrollmentRepository(app_context.database).add_alias(enroll_name(app_context, "car keys"), "fob")
    add_rule("Fob", ANY_HANDLING)
    for name in (None, "car keys"):
        log.move(log.put("object", RIGHT, at=0, name=name), LEFT, at=9)
    assert collect_alerts() == ["Your car keys moved to the Door."]


def test_camera_status_can_be_watched(log, add_rule, collect_alerts):
    add_rule("hall", frozenset({EventType.OFFLINE}))
    log.log_outage(5, 9)
    assert collect_alerts() == ["The hall camera went offline."]


def test_alert_commits_and_rolls_back_with_its_event(app_context, container, log, add_rule):
    add_rule("hall", frozenset({EventType.OFFLINE}))
    container.alert_monitor.subscribe()
    counts_before_commit = []

    def interrupt(_):
        counts_before_commit.append(len(container.inbox.list_alerts()))
        raise KeyboardInterrupt

    unsubscribe = app_context.publisher.before_commit.listen(interrupt)
    with pytest.raises(KeyboardInterrupt):
        container.observation_writer.write_status("hall", EventType.OFFLINE, START)
    assert (counts_before_commit, container.inbox.list_alerts(), app_context.event_log.list_events()) == (
        [1],
        [],
        [],
    )
    unsubscribe()
    container.observation_writer.write_status("hall", EventType.OFFLINE, START)
    assert [alert.event for alert in container.inbox.list_alerts()] == app_context.event_log.list_events()


def test_erasing_a_time_or_an_object_erases_its_alerts(app_context, container, log, add_rule, collect_alerts):
    add_rule("cup", ARRIVAL)
    picture = EventWriter(app_context.database).add_picture("hall", START + 200, b"jpeg")
    cups = [log.put("cup", LEFT, at=0), log.put("cup", MIDDLE, at=100), log.put("cup", RIGHT, at=200, picture=picture)]
    assert len(collect_alerts()) == 3
    container.erasure.erase_range(START - 5, START + 5)
    container.enrollment_service.forget_object(cups[1])
    assert [(alert.event.object, alert.picture) for alert in container.inbox.list_alerts()] == [(cups[2], picture)]


def test_rule_that_cannot_fire_yet_has_a_warning(container, log):
    rules = container.alert_rules
    assert list(rules.list_warnings(RuleSpec("mugs", ANY_HANDLING, "door", "Hall"))) == []
    obj, zone, camera = rules.list_warnings(RuleSpec("gizmo", ANY_HANDLING, "dor", "hal"))
    assert "'gizmo'" in obj and "'dor'" in zone and "'hal'" in camera


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"subject": "x" * 1000}, "too long"),
        ({"kinds": frozenset()}, "at least one kind"),
        ({"value": "open"}, "no state called"),
        ({"condition": Condition.ABSENCE}, "by what time"),
        ({"condition": Condition.DURATION, "duration_s": 1e9}, "30 days"),
        ({"condition": Condition.DURATION, "duration_s": 60, "kinds": ANY_HANDLING}, "can time only"),
        ({"schedule": Schedule(start_minute=60, end_minute=60)}, "empty"),
    ],
)
def test_invalid_rule_is_rejected(container, changes, message):
    with pytest.raises(ArgusError, match=message):
        container.alert_rules.add_rule(replace(RuleSpec("cup", ARRIVAL), **changes))


def test_rule_count_is_bounded(add_rule):
    for number in range(MAX_RULE_COUNT):
        add_rule(f"thing {number}", ARRIVAL)
    with pytest.raises(ArgusError, match="Cancel one first"):
        add_rule("cup", ARRIVAL)
