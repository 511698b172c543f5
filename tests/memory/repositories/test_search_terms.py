import pytest

from memory.repositories.enrollments import EnrollmentRepository
from memory.repositories.states import StateExample, StateReading, StateRepository
from tests.event_log_builder import LEFT, MIDDLE, RIGHT, START, EventLogBuilder
from tests.names import enroll_name


@pytest.fixture(autouse=True)
def log(app_context):
    builder = EventLogBuilder(app_context)
    EnrollmentRepository(app_context.database).add_alias(enroll_name(app_context, "mug"), "beaker")
    builder.move(builder.put("cup", MIDDLE, 0, name="mug"), LEFT, 1)
    builder.put("object", RIGHT, 2)
    builder.put("box", RIGHT, 3)
    builder.visit(4)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("something", ["object appeared at right"]),
        ("moved from center", ["mug moved from center to left"]),
        ("beaker moving", ["mug moved from center to left"]),
        ("People", ["person appeared at center"]),
        ("boxes", ["box appeared at right"]),
    ],
)
def test_events_are_found_by_displayed_words_aliases_and_inflections(app_context, query, expected):
    assert [event.text for event in app_context.event_log.list_events(search=query)] == expected


@pytest.mark.parametrize("query", ["beaker", "my mug", "mug ", "MUGS", "cup on the left"])
def test_objects_are_found_by_any_of_their_names(app_context, query):
    assert [obj.name for obj in app_context.event_log.browse_objects(START + 9, search=query)] == ["mug"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("lamp", ["lamp appeared at left", "hall lamp changed to lit", "hall lamp changed to dark"]),
        ("hall lamps changed to dark", ["hall lamp changed to dark"]),
        ("lit", ["hall lamp changed to lit"]),
        ("lamp cup", []),
    ],
)
def test_search_matches_state_names_and_values(app_context, query, expected):
    log_builder, states = EventLogBuilder(app_context), StateRepository(app_context.database)
    log_builder.put("lamp", LEFT, at=1)
    log_builder.put("cup", LEFT, at=1)
    region_id = states.add_region("hall lamp", "hall", LEFT)
    for second, value in enumerate(("dark", "lit", "dark"), 2):
        states.add_example(region_id, StateExample(value, START + second, b""))
        states.append_reading(states.find_region("hall lamp"), StateReading(START + second, value))
    for limit in (None, 1):
        events = app_context.event_log.list_events(search=query, limit=limit)
        assert [event.text for event in events] == expected[:limit]
