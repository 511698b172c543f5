"""From observations to objects and events."""

import tempfile
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.association.associator import ObjectAssociator
from memory.association.object_state import ObjectStateStore
from memory.database import Database
from memory.geometry import Box
from memory.labels import MOVERS
from memory.models import FOUND_BY_SEARCH, STATE_AFTER, EventType, State
from memory.observations import Presence, SceneChange, StaticChange
from memory.repositories.events import EventRepository
from memory.repositories.sources import SourceRepository
from tests.event_log_builder import LEFT, MIDDLE, RIGHT, START, make_box
from tests.observations import (
    check_scripted_presence,
    make_detection,
    make_empty_updates,
    make_handheld,
    make_scan_result,
    make_scripted_image,
    make_snapshot,
    make_standing_updates,
    make_static_change,
    make_track,
    make_track_update,
)

HAND = Box(0, 0, 0.3, 0.4)


@pytest.fixture
def observe(app_context):
    """Feeds observations in order of time, and returns each object's event types."""
    app_context.sources.add("hall", live=True, location="hall", started=START)
    associator = ObjectAssociator(app_context.database, "hall", check_scripted_presence)

    def feed(*observations, people=False):
        associator.observe(sorted([make_snapshot(), *observations], key=lambda item: item.time))
        events = sorted(
            (e for e in app_context.event_log.list_events() if (e.label == "person") == people), key=lambda e: e.object
        )
        return [" ".join(e.kind for e in object_events) for _, object_events in groupby(events, lambda e: e.object)]

    return feed


def test_carried_object_is_logged_as_one_move(observe):
    changes = (
        make_static_change(1, arrivals=[make_detection(0, LEFT)]),
        make_static_change(5, removals=[make_detection(0, LEFT)]),
        make_static_change(9, arrivals=[make_detection(0, RIGHT)]),
    )
    assert observe(*changes, *make_standing_updates(4, 11)) == ["appeared held moved"]


def test_object_carried_out_and_back_reappears(observe):
    changes = (
        make_static_change(1, arrivals=[make_detection(0, LEFT)]),
        make_static_change(5, removals=[make_detection(0, LEFT)]),
        make_static_change(20, arrivals=[make_detection(0, RIGHT)]),
    )
    assert observe(*changes, *make_standing_updates(4, 7), *make_empty_updates(7, 10)) == [
        "appeared held disappeared reappeared"
    ]


def test_unattended_removal_is_not_logged_as_held(observe):
    gone = make_static_change(5, removals=[make_detection(0, LEFT)], is_attended=False)
    assert observe(make_static_change(1, arrivals=[make_detection(0, LEFT)]), gone) == ["appeared disappeared"]


def test_arrival_observed_before_its_removal_is_one_move(observe):
    changes = (
        make_scan_result(0, make_detection(0, LEFT)),
        make_static_change(5, arrivals=[make_detection(0, RIGHT)]),
        make_static_change(7, removals=[make_detection(0, LEFT)]),
    )
    assert observe(*changes, make_track_update(4.5, covered=[LEFT])) == ["appeared moved"]


def test_similar_object_arriving_while_the_first_is_visible_is_distinct(observe):
    changes = (
        make_scan_result(0, make_detection(0, LEFT)),
        make_static_change(3, arrivals=[make_detection(0, RIGHT)]),
        make_static_change(9, removals=[make_detection(0, LEFT)]),
    )
    passing = make_track_update(7, covered=[MIDDLE]), make_track_update(8.5, covered=[LEFT])
    assert observe(*changes, *passing, *make_empty_updates(10, 13)) == ["appeared held disappeared", "appeared"]


def test_tentative_removal_counts_only_with_a_matching_arrival(observe):
    tentative_removals = make_static_change(
        3, removals=[make_detection(0, LEFT), make_detection(1, MIDDLE)], is_tentative=True
    )
    assert observe(tentative_removals, make_static_change(5, arrivals=[make_detection(0, RIGHT)])) == ["appeared moved"]


def test_tentative_arrival_counts_only_if_it_matches_a_carried_object(observe):
    def make_tentative_arrival(offset_s, found):
        return SceneChange(START + offset_s, (), (StaticChange(found, START + offset_s, is_tentative=True),), b"")

    moved = (
        make_static_change(1, arrivals=[make_detection(0, LEFT)]),
        make_tentative_arrival(26, make_detection(1, MIDDLE)),
        make_static_change(25, removals=[make_detection(0, LEFT)]),
        make_tentative_arrival(28, make_detection(0, RIGHT)),
    )
    assert observe(*moved, *make_standing_updates(24, 30)) == ["appeared held moved"]


def test_accepted_arrival_replaces_a_tentative_destination(observe, app_context):
    tentative = StaticChange(replace(make_detection(0, MIDDLE), confidence=0.4), START + 6, is_tentative=True)
    changes = (
        make_static_change(1, arrivals=[make_detection(0, LEFT)]),
        make_static_change(5, removals=[make_detection(0, LEFT)]),
        SceneChange(START + 6, (), (tentative,), b""),
        make_static_change(9, arrivals=[make_detection(0, RIGHT)]),
    )
    assert observe(*changes, *make_standing_updates(4, 11)) == ["appeared held moved"]
    assert app_context.event_log.list_events()[-1].box == RIGHT


def test_fragments_of_one_removal_are_one_object(observe):
    part, whole = Box(0.1, 0.5, 0.12, 0.53), Box(0.1, 0.45, 0.16, 0.55)
    changes = (
        make_static_change(5, removals=[make_detection(0, part, "object")]),
        make_static_change(5.5, removals=[make_detection(0, whole, "object")]),
        make_static_change(9, arrivals=[make_detection(0, RIGHT, "object")]),
    )
    assert observe(*changes, *make_standing_updates(4, 11)) == ["appeared held moved"]


def test_match_between_identical_objects_is_doubtful(observe, app_context):
    twins = make_detection(0, LEFT), make_detection(0, MIDDLE)
    observe(
        make_scan_result(0, *twins),
        make_static_change(3, removals=twins, is_attended=False),
        make_static_change(9, arrivals=[make_detection(0, RIGHT)]),
    )
    last = app_context.event_log.list_events()[-1]
    assert (last.kind, last.doubtful) == (EventType.REAPPEARED, True)


def test_object_last_seen_at_a_container_is_logged_inside_it(observe, app_context):
    bag, phone = make_detection(0, make_box(0.5, 0.5, 0.2), "backpack"), make_detection(1, LEFT, "cell phone")
    in_hand = make_handheld(6, make_detection(1, make_box(0.45, 0.42), "cell phone"))
    observe(
        make_scan_result(0, bag, phone),
        make_static_change(3, removals=[phone]),
        in_hand,
        *make_standing_updates(2, 8),
        *make_empty_updates(8, 11),
    )
    [gone] = [
        event
        for event in app_context.event_log.list_events()
        if event.label == "cell phone" and event.kind == "disappeared"
    ]
    assert app_context.event_log.get_object(gone.inside, START + 11).label == "backpack"


def test_brief_occlusion_logs_no_event(observe):
    assert observe(
        make_scan_result(0, make_detection(0, LEFT)), make_track_update(3, covered=[LEFT]), *make_empty_updates(3.8, 6)
    ) == ["appeared"]


def test_backdated_object_gets_its_past_occlusion_events(observe, app_context):
    observe(*make_standing_updates(5, 12, LEFT.expand(0.1)), *make_empty_updates(12, 14))
    found = ObjectStateStore(app_context.database, "hall").add_backdated(make_detection(0, LEFT), until=None)
    events = [(event.kind, round(event.time - START)) for event in app_context.event_log.list_events(object_id=found)]
    assert events == [("appeared", 0), ("hidden", 5), ("revealed", 12)]


def test_missed_removal_is_found_in_the_next_snapshot(observe, app_context):
    observations = make_scan_result(0, make_detection(0, LEFT), make_detection(1, RIGHT)), make_track_update(30)
    snapshot = make_snapshot(30, is_new_view=False, jpeg=make_scripted_image(LEFT, Presence.REMOVED))
    assert observe(snapshot, *observations) == ["appeared disappeared", "appeared"]
    assert app_context.event_log.list_events(kinds=[EventType.DISAPPEARED])[0].reason == "verification"


@pytest.mark.parametrize(
    ("presence", "expected_state"), [(Presence.REPLACED, State.UNWATCHED), (Presence.COVERED, State.VISIBLE)]
)
def test_doubtful_removal_logs_no_event(observe, app_context, presence, expected_state):
    snapshot = make_snapshot(30, is_new_view=False, jpeg=make_scripted_image(LEFT, presence))
    assert observe(make_scan_result(0, make_detection(0, LEFT)), snapshot, make_track_update(30)) == ["appeared"]
    app_context.sources.set_watched_until("hall", START + 40)
    assert app_context.event_log.get_object(1, START + 31).state is expected_state


def test_occluded_object_is_verified_once_it_is_in_view(observe):
    jpeg = make_scripted_image(LEFT, Presence.REMOVED)
    first = make_snapshot(30, is_new_view=False, jpeg=jpeg), make_track_update(30, covered=[LEFT])
    second = make_snapshot(31, is_new_view=False, jpeg=jpeg), make_track_update(31)
    assert observe(make_scan_result(0, make_detection(0, LEFT)), *first, *second) == ["appeared disappeared"]


def test_tentative_arrival_is_withdrawn_if_the_background_never_shows_it(observe):
    removal = make_static_change(5, removals=[make_detection(0, LEFT)])
    arrival = SceneChange(
        START + 7, (), (StaticChange(make_detection(0, RIGHT), START + 6, is_tentative=True),), b"leg"
    )
    covered = make_snapshot(7, is_new_view=False), make_track_update(7, covered=[RIGHT])
    uncovered = make_snapshot(12, is_new_view=False), make_track_update(12)
    assert observe(removal, arrival, *covered, *uncovered) == ["appeared held moved disappeared"]


def test_relit_background_is_not_compared_with_earlier_ones(observe):
    snapshot = replace(
        make_snapshot(30, is_new_view=False, jpeg=make_scripted_image(LEFT, Presence.REMOVED)), is_relit=True
    )
    assert observe(make_scan_result(0, make_detection(0, LEFT)), snapshot, make_track_update(30)) == ["appeared"]


def test_object_that_the_first_frame_lacks_is_not_backdated(app_context):
    app_context.sources.add("hall", live=True, location="hall", started=START)
    opening = replace(make_snapshot(), thumbnail=make_scripted_image(LEFT, Presence.REMOVED))
    removal = make_static_change(60, removals=[make_detection(0, LEFT)], is_attended=False)
    ObjectAssociator(app_context.database, "hall", check_scripted_presence).observe([opening, removal])
    events = [(event.kind, event.time - START, event.reason) for event in app_context.event_log.list_events()]
    assert events == [("appeared", 60, FOUND_BY_SEARCH), ("disappeared", 60, None)]


def test_object_that_returned_unobserved_is_not_duplicated(observe):
    removals = (make_static_change(time, removals=[make_detection(0, LEFT)], is_attended=False) for time in (10, 60))
    assert observe(*removals) == ["appeared disappeared reappeared disappeared"]


def test_move_that_settles_in_two_parts_is_one_move_of_a_visible_object(observe):
    part = Box(RIGHT.left, RIGHT.top, *RIGHT.center)
    changes = (
        make_static_change(1, arrivals=[make_detection(0, LEFT)]),
        make_static_change(5, removals=[make_detection(0, LEFT)]),
        make_static_change(9, arrivals=[make_detection(0, part)]),
        make_static_change(9.4, arrivals=[make_detection(1, RIGHT)]),
    )
    assert observe(*changes, *make_standing_updates(4, 11)) == ["appeared held moved"]


def test_returning_partial_track_resumes_its_visit(observe):
    reaches = [
        *make_standing_updates(1, 3, HAND, partial=True),
        *make_empty_updates(3, 5),
        *make_standing_updates(30, 32, HAND, 2, partial=True),
        *make_empty_updates(32, 34),
    ]
    assert observe(*reaches, people=True) == ["appeared disappeared reappeared disappeared"]


def test_people_are_not_matched_across_visits(observe):
    visits = [
        *make_standing_updates(1, 3),
        *make_empty_updates(3, 5),
        *make_standing_updates(30, 32, track=2),
        *make_empty_updates(32, 34),
    ]
    assert observe(*visits, people=True) == ["appeared disappeared"] * 2


def test_cuts_back_to_a_view_do_not_duplicate_its_furniture(observe):
    shots = [
        [
            make_snapshot(offset_s),
            make_scan_result(offset_s, make_detection(offset_s % 7, make_box(0.2 + offset_s / 100, 0.5), "chair")),
        ]
        for offset_s in range(1, 50, 5)
    ]
    assert observe(*(item for shot in shots for item in shot)) == ["appeared"]


boxes = st.builds(make_box, st.sampled_from([0.15, 0.2, 0.5, 0.85]), st.just(0.5), st.sampled_from([0.06, 0.25]))
detections = st.builds(make_detection, st.integers(0, 2), boxes, st.sampled_from(["object", "cup", "bowl"]))
detection_lists = st.lists(detections, max_size=2)
people = st.lists(st.tuples(st.integers(1, 3), boxes, st.booleans()), max_size=2, unique_by=lambda item: item[0])
steps = st.one_of(
    st.tuples(st.just("change"), detection_lists, detection_lists, st.booleans(), st.booleans()),
    st.tuples(st.just("activity"), people, st.lists(boxes, max_size=1)),
    st.tuples(st.just("shown"), detections),
    st.tuples(st.just("inventory"), detection_lists, st.booleans()),
    st.tuples(st.just("view"), st.booleans()),
    st.tuples(st.just("restart")),
)


def build_observation(offset_s, step):
    match step:
        case "change", taken, placed, unsure, attended:
            return make_static_change(
                offset_s - 0.8, removals=taken, arrivals=placed, is_tentative=unsure, is_attended=attended
            )
        case "activity", present, covered:
            return make_track_update(
                offset_s,
                *(make_track(track, box, offset_s, offset_s, partial=is_partial) for track, box, is_partial in present),
                covered=covered,
            )
        case "shown", held:
            return make_handheld(offset_s, held)
        case "inventory", found, steady:
            return make_scan_result(offset_s, *found, is_camera_stable=steady)
        case "view", new:
            return make_snapshot(offset_s, is_new_view=new)


VALID_TRANSITIONS = {
    State.VISIBLE: {EventType.MOVED, EventType.HELD, EventType.HIDDEN, EventType.DISAPPEARED, EventType.REAPPEARED},
    State.HIDDEN: {EventType.MOVED, EventType.HELD, EventType.REVEALED, EventType.DISAPPEARED, EventType.REAPPEARED},
    State.HELD: {
        EventType.APPEARED,
        EventType.MOVED,
        EventType.REVEALED,
        EventType.DISAPPEARED,
        EventType.REAPPEARED,
        EventType.HELD,
    },
    State.GONE: {EventType.REAPPEARED, EventType.HELD},
}


@pytest.mark.slow
@given(
    st.lists(
        st.tuples(st.sampled_from(["hall", "den"]), st.sampled_from([0.4, 2, 30]), steps), min_size=10, max_size=40
    )
)
def test_any_observations_give_valid_histories_that_match_the_stored_state(script):
    with tempfile.TemporaryDirectory() as directory:
        database, associators, offset_s = Database(Path(directory, "log.db")), {}, 1.0
        with database.transaction():
            for source in ("hall", "den"):
                SourceRepository(database).add(source, live=True, location=source, started=START)
                ObjectAssociator(database, source, check_scripted_presence).observe([make_snapshot()])
            for source, gap, step in script:
                offset_s += gap
                if step == ("restart",):
                    associators.pop(source, None)
                else:
                    associators.setdefault(source, ObjectAssociator(database, source, check_scripted_presence)).observe(
                        [build_observation(offset_s, step)]
                    )
        for row in database.fetch_all("select * from objects"):
            events = EventRepository(database).list_events(object_id=row["id"])
            assert events[0].kind in (EventType.APPEARED, EventType.HELD)
            assert all(after.kind in VALID_TRANSITIONS[STATE_AFTER[before.kind]] for before, after in pairwise(events))
            assert all(START <= event.time <= START + offset_s for event in events)
            last = events[-1]
            assert (row["state"], row["source"], row["changed"]) == (STATE_AFTER[last.kind], last.source, last.time)
            assert row["label"] not in MOVERS or len({event.source for event in events}) == 1
        for timestamp in (offset_s / 3, offset_s / 2, offset_s):
            found = [obj.id for obj in EventRepository(database).list_present_objects(START + timestamp)]
            assert len(found) == len(set(found))
        database.close()
