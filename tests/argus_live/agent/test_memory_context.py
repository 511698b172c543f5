from argus_live.agent.memory_context import MAX_BLOCK_CHARS, build_memory_block
from argus_live.tools.events import get_activity_summary, get_event_timeline, get_object_locations, search_memory
from tests.event_log_builder import LEFT, RIGHT, START, EventLogBuilder, make_box


def populate_crowded_log(app_context):
    """Keys that moved and disappeared long ago, then 300 other objects."""
    hall = EventLogBuilder(app_context)
    keys = hall.put("object", LEFT, 5, name="keys")
    hall.move(keys, RIGHT, 10)
    hall.take(keys, 20)
    with app_context.database.transaction():
        for number in range(300):
            hall.put("book", make_box(0.1 + number / 400, 0.2), 100 + number)
    return keys


def test_block_fits_its_size_limit_and_includes_the_queried_object(container, app_context):
    keys = populate_crowded_log(app_context)
    block = build_memory_block(container.app_context, START + 1000, "What colour were my keys?")
    assert len(block.text) <= MAX_BLOCK_CHARS
    assert block.objects[0].id == keys
    assert len([event for event in block.events if event.object == keys]) == 3
    listed = {line.split()[0] for line in block.text.splitlines() if line[0] in "OE" and line[1].isdigit()}
    assert listed == {f"O{obj.id}" for obj in block.objects} | {f"E{event.id}" for event in block.events}


def test_block_and_tools_exclude_events_after_as_of(container, app_context):
    populate_crowded_log(app_context)
    at = START + 15
    assert [event.time - START for event in build_memory_block(container.app_context, at, "What happened?").events] == [
        10,
        5,
    ]
    assert [event.time - START for event in get_event_timeline(container, at, "keys")] == [5, 10]
    assert [event.time - START for event in search_memory(container, at, "keys moved")] == [10]
    assert [location.object.box for location in get_object_locations(container, at, "my keys")] == [RIGHT]
    assert len(get_activity_summary(container, at).changes) == 2
