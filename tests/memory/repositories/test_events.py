from itertools import product

import pytest

from memory.models import EventType, State
from memory.repositories.statistics import Dwell, StatisticsRepository
from tests.event_log_builder import LEFT, MIDDLE, RIGHT, START, EventLogBuilder


@pytest.fixture
def log_builder(app_context):
    hall, yard = EventLogBuilder(app_context, length=200), EventLogBuilder(app_context, "yard", length=200)
    hall.put("couch", MIDDLE, 0)
    hall.keys = hall.put("object", LEFT, 5, name="Car keys")
    hall.cup = hall.put("cup", RIGHT, 5)
    hall.move(hall.keys, RIGHT, 40)
    hall.log(hall.keys, EventType.HIDDEN, 45)
    hall.log(hall.keys, EventType.REVEALED, 50)
    hall.take(hall.keys, 60)
    hall.visit(30, 62)
    walker = yard.visit(10, box=LEFT)
    yard.move(walker, RIGHT, 14)
    yard.take(walker, 20)
    yard.log_outage(100, 150)
    return hall


def test_any_filter_combination_matches_a_full_scan(app_context, log_builder):
    all_events = app_context.event_log.list_events()
    choices = product(
        [None, "hall", "nowhere"],
        [(), (EventType.MOVED, EventType.OFFLINE)],
        [None, "right"],
        [None, ["person", "Car keys"], ["Car keys"], ["object", "Car keys"]],
        [None, log_builder.keys],
    )
    for source, kinds, zone, object_filter, obj in choices:
        filters = {"source": source, "kinds": kinds, "zone": zone, "object_filter": object_filter, "object_id": obj}
        expected = [
            event
            for event in all_events
            if source in (None, event.source)
            and event.kind in (kinds or list(EventType))
            and zone in (None, event.zone)
            and (object_filter is None or {event.name, event.label} & set(object_filter))
            and obj in (None, event.object)
            and event.time >= START + 6
        ]
        assert app_context.event_log.list_events(**filters, since=START + 6) == expected
        for limit in (1, 2):
            assert app_context.event_log.list_events(**filters, since=START + 6, limit=limit) == expected[:limit]
            assert (
                app_context.event_log.list_events(**filters, since=START + 6, limit=limit, newest_first=True)
                == expected[::-1][:limit]
            )


def test_events_follow_their_object_to_a_new_label_or_into_another(app_context, log_builder):
    app_context.database.execute("update objects set label = 'bowl' where id = ?", [log_builder.cup])
    assert [len(app_context.event_log.list_events(object_filter=[label])) for label in ("cup", "bowl")] == [0, 1]
    app_context.database.execute("update events set object = ? where object = ?", [log_builder.cup, log_builder.keys])
    assert [len(app_context.event_log.list_events(object_filter=[label])) for label in ("object", "bowl")] == [0, 6]


@pytest.mark.parametrize("newest_first", [False, True])
def test_pagination_handles_equal_timestamps(app_context, log_builder, newest_first):
    paged = []
    while page := app_context.event_log.list_events(
        after=paged[-1].id if paged else None, limit=1, newest_first=newest_first
    ):
        paged += page
    assert (
        paged
        == app_context.event_log.list_events(newest_first=newest_first)
        == list(app_context.event_log.iter_events(newest_first=newest_first))
    )


@pytest.mark.parametrize(
    ("search", "lines"),
    [
        ("KEY moved", ["Car keys moved from left to right"]),
        ("yard offline", ["yard went offline"]),
        ("cup at the right", ["cup appeared at right"]),
        ("c hidden", ["Car keys hidden at right"]),
        ("giraffe", []),
        ("%", []),
        ("'; drop table events; --", []),
    ],
)
def test_search_matches_word_prefixes(app_context, log_builder, search, lines):
    assert [event.text for event in app_context.event_log.list_events(search=search)] == lines


def test_object_state_is_reconstructed_as_of_a_timestamp(app_context, log_builder):
    def get_keys_state(second):
        found = app_context.event_log.get_object(log_builder.keys, START + second)
        return found and (found.state, found.zone, found.since - START)

    assert get_keys_state(4) is None
    assert get_keys_state(39) == (State.VISIBLE, "left", 5)
    assert get_keys_state(46) == (State.HIDDEN, "right", 45)
    assert get_keys_state(55) == (State.VISIBLE, "right", 40)
    assert get_keys_state(500) == (State.GONE, "right", 60)
    assert app_context.event_log.get_object(log_builder.cup, START + 500).state is State.UNWATCHED


def test_present_and_recent_objects_ignore_later_events(app_context, log_builder):
    assert [obj.label for obj in app_context.event_log.list_present_objects(START + 15)] == [
        "person",
        "cup",
        "object",
        "couch",
    ]
    assert [obj.label for obj in app_context.event_log.list_present_objects(START + 70)] == ["cup", "couch"]
    assert app_context.event_log.list_present_objects(START + 70, ["Car keys"]) == []
    assert [obj.source for obj in app_context.event_log.list_recent_objects(START + 25, ["person"])] == ["yard"]
    assert [obj.label for obj in app_context.event_log.list_recent_objects(START + 41, limit=2)] == ["object", "person"]


def test_taught_objects_come_first_and_furniture_last(app_context, log_builder):
    assert [obj.label for obj in app_context.event_log.browse_objects(START + 99)] == ["object", "cup", "couch"]
    assert [obj.label for obj in app_context.event_log.browse_objects(START + 99, offset=1, limit=1)] == ["cup"]
    assert [obj.source for obj in app_context.event_log.browse_objects(START + 99, search="Pers")] == ["hall", "yard"]


def test_activity_histogram_has_counts_and_unwatched_ranges(app_context, log_builder):
    [histogram] = StatisticsRepository(app_context.database).compute_activity(
        START - 100, START + 300, bins=4, source="yard"
    )
    assert histogram.counts == (0, 3, 2, 0)
    assert [(a - START, b - START) for a, b in histogram.unwatched] == [(-100, 0), (100, 150), (200, 300)]
    assert StatisticsRepository(app_context.database).list_unwatched_ranges("yard", START + 110, START + 120) == [
        (START + 110, START + 120)
    ]


def test_dwell_is_clipped_to_the_range(app_context, log_builder):
    assert StatisticsRepository(app_context.database).compute_dwell(START + 12, START + 40) == [
        Dwell("hall", "center", 1, 10),
        Dwell("yard", "left", 1, 2),
        Dwell("yard", "right", 1, 6),
    ]


def test_object_present_throughout_a_range_is_counted_but_has_no_arrival(app_context, log_builder):
    statistics, time_range = StatisticsRepository(app_context.database), (START + 35, START + 40)
    assert statistics.count_objects(["person"], *time_range) == 1
    assert statistics.count_objects(["person"], *time_range, kinds=[EventType.APPEARED]) == 0
    assert statistics.count_objects(["person"], 0, START + 99) == 2
    assert statistics.count_objects(["person"], 0, START + 99, zones=["left"]) == 1
    assert statistics.count_events(START + 6, START + 20) == {
        EventType.APPEARED: 1,
        EventType.MOVED: 1,
        EventType.DISAPPEARED: 1,
    }
