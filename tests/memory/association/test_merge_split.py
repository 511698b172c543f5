from itertools import pairwise

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memory.association.merge_split import have_cooccurred, list_presence_intervals, merge_histories, split_object
from memory.models import STATE_AFTER, EventType, State
from memory.observations import AppearanceDescriptor
from memory.repositories.event_writer import EventWriter
from tests.event_log_builder import LEFT, MIDDLE, RIGHT, START, EventLogBuilder

VALID_TRANSITIONS = {
    None: [EventType.APPEARED],
    State.VISIBLE: [EventType.MOVED, EventType.HELD, EventType.HIDDEN, EventType.DISAPPEARED],
    State.HELD: [EventType.MOVED, EventType.DISAPPEARED],
    State.HIDDEN: [EventType.REVEALED, EventType.MOVED, EventType.HELD, EventType.DISAPPEARED],
    State.GONE: [EventType.REAPPEARED],
}
BOXES = [LEFT, MIDDLE, RIGHT]
histories = st.lists(st.tuples(st.integers(1, 20), st.integers(0, 3), st.sampled_from(BOXES)), min_size=1, max_size=7)


def list_event_types(app_context, obj):
    return [event.kind for event in app_context.event_log.list_events(object_id=obj)]


def are_distinct(app_context, a, b):
    return have_cooccurred(
        list_presence_intervals(app_context.database, a), list_presence_intervals(app_context.database, b)
    )


def write_history(log_builder, history):
    (time, _, box), *rest = history
    obj, state = log_builder.put("object", box, time), State.VISIBLE
    for wait, choice, box in rest:
        time, kind = time + wait, VALID_TRANSITIONS[state][choice % len(VALID_TRANSITIONS[state])]
        log_builder.log(obj, kind, time, box if kind in (EventType.MOVED, EventType.REAPPEARED) else None)
        state = STATE_AFTER[kind]
    return obj


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(histories, histories)
def test_any_two_histories_merge_into_a_valid_history(app_context, first, second):
    log_builder = EventLogBuilder(app_context)
    target_id, other_id = write_history(log_builder, first), write_history(log_builder, second)
    merge_histories(app_context.database, target_id, other_id)

    events = app_context.event_log.list_events(object_id=target_id)
    assert app_context.event_log.get_object(other_id, START + 999) is None
    assert events[0].kind is EventType.APPEARED
    for before, after in pairwise(events):
        assert after.kind in VALID_TRANSITIONS[STATE_AFTER[before.kind]]
        assert after.box == before.box or after.kind in (EventType.MOVED, EventType.REAPPEARED)
    now = app_context.event_log.get_object(target_id, START + 999)
    assert (now.state, now.box) == (STATE_AFTER[events[-1].kind], events[-1].box)


def test_disappearance_and_later_appearance_merge_into_a_reappearance(app_context):
    log_builder = EventLogBuilder(app_context)
    first = log_builder.put("object", LEFT, 5)
    log_builder.take(first, 10)
    second = log_builder.put("cup", RIGHT, 20)
    assert not are_distinct(app_context, first, second)
    merge_histories(app_context.database, first, second)
    assert list_event_types(app_context, first) == [EventType.APPEARED, EventType.DISAPPEARED, EventType.REAPPEARED]
    assert app_context.event_log.get_object(first, START + 30).label == "cup"


def test_revealed_object_counts_as_present_during_its_occlusion(app_context):
    log_builder = EventLogBuilder(app_context)
    covered = log_builder.put("object", LEFT, 5)
    log_builder.log(covered, EventType.HIDDEN, 10)
    visitor = log_builder.put("object", RIGHT, 20)
    log_builder.take(visitor, 30)
    assert not are_distinct(app_context, covered, visitor)
    log_builder.log(covered, EventType.REVEALED, 40)
    assert are_distinct(app_context, covered, visitor)


def test_objects_in_consecutive_videos_do_not_cooccur(app_context):
    monday = EventLogBuilder(app_context, "monday", live=False, length=60).put("object", LEFT, 5)
    tuesday = EventLogBuilder(app_context, "tuesday", live=False, start=START + 86_400, length=60).put(
        "object", RIGHT, 5
    )
    assert not are_distinct(app_context, monday, tuesday)


def test_forced_split_moves_the_last_reappearance_to_a_new_object(app_context):
    log_builder = EventLogBuilder(app_context)
    obj = log_builder.put("object", LEFT, 5)
    log_builder.take(obj, 10)
    log_builder.bring_back(obj, RIGHT, 20)
    log_builder.move(obj, MIDDLE, 30)
    new_id = split_object(app_context.database, obj, force=True)
    assert list_event_types(app_context, obj) == [EventType.APPEARED, EventType.DISAPPEARED]
    assert list_event_types(app_context, new_id) == [EventType.APPEARED, EventType.MOVED]


def test_move_with_a_changed_appearance_splits_into_disappearance_and_appearance(app_context):
    log_builder = EventLogBuilder(app_context)
    obj = log_builder.put("object", LEFT, 5)
    log_builder.move(obj, RIGHT, 20)
    log_builder.move(obj, MIDDLE, 30)
    for time, vector in zip((5, 20, 30), np.eye(2, dtype=np.float32)[[0, 1, 1]], strict=True):
        EventWriter(app_context.database).add_descriptor(obj, START + time, AppearanceDescriptor(vector, vector, b""))
    new_id = split_object(app_context.database, obj, force=False)
    assert list_event_types(app_context, obj) == [EventType.APPEARED, EventType.DISAPPEARED]
    assert list_event_types(app_context, new_id) == [EventType.APPEARED, EventType.MOVED]
    assert split_object(app_context.database, new_id, force=False) == new_id
